"""The cocotb bench."""
