"""Test signals, and what theory says about them."""
