"""Signal-processing blocks that tones and carriers share."""
