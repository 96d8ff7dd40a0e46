"""Fitting and quantising networks. The only code that imports torch."""
