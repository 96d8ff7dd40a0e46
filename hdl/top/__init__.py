"""A datapath behind its AXI4-Stream ports, and the Verilog of the whole."""
