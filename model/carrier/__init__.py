"""Cores that measure a modulated carrier's offset."""
