"""The FFT reference."""
