"""The cocotb bench and the fast Verilator harness."""
