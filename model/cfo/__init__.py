"""Blind estimation of a modulated carrier's offset."""
