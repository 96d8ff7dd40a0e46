"""Integer arithmetic as hardware does it, and kernels written in it."""
