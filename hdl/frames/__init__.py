"""Many channels and overlapping windows, through one datapath that knows of neither."""
