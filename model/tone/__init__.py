"""Cores that measure the frequency of one real tone."""
