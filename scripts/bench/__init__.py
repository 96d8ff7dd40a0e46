"""The measurements behind docs/figures.md. `make bench` runs them."""
