"""A core as an instrument on a board: a source before it, and a UART after."""
