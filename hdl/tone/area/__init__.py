"""Tone cores as programs for the sequencer."""
