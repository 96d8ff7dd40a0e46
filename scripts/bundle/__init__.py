"""What `build` writes around a core's Verilog."""
