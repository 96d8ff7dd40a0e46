"""The carrier's offset from the spectral line of a power of the signal."""
