"""A coarse search, and then a sine fit."""
