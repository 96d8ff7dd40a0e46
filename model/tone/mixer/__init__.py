"""The phase method for a fast ADC."""
