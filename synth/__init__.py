"""Yosys, devices and resource reports."""
