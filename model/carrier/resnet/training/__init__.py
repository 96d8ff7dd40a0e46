"""Training the IQ-ResNet. It needs torch."""
