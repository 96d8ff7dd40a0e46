"""Amaranth components, and a Design turned into Verilog."""
