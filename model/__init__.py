"""Specs, signals, bounds, training and the integer golden models."""
