"""The carrier paper's network."""
