"""Phasor measurement to IEC/IEEE 60255-118-1, classes P and M."""
