"""Tone cores as pipelines, at a sample every clock."""
