"""Training and rounding the MLP. It needs torch."""
