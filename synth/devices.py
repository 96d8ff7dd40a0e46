"""The devices, and what each of their cells counts as."""

from dataclasses import dataclass

from ..model.errors import BadInput


@dataclass(frozen=True)
class Device:
    synthesis: str
    """The Yosys command."""
    dsp_options: tuple[str, str]
    """Its option to forbid DSP blocks, and to allow them."""
    lut_name: str
    block_ram_name: str
    cells: dict[str, tuple[str, int]]
    """For a pattern of cell types: the resource that one such cell uses, and how many of it."""


DEVICES = {
    "ice40up5k": Device(
        "synth_ice40",
        ("", "-dsp"),
        "LUT4",
        "4 kbit",
        {
            "SB_LUT4": ("lut", 1),
            "SB_DFF.*": ("ff", 1),
            "SB_CARRY": ("carry", 1),
            "SB_RAM40_4K.*": ("bram", 1),
            "SB_MAC16": ("dsp", 1),
        },
    ),
    "ecp5-25k": Device(
        "synth_ecp5",
        ("-nodsp", ""),
        "LUT4",
        "18 kbit",
        {
            "LUT4": ("lut", 1),
            "TRELLIS_FF": ("ff", 1),
            "CCU2C": ("carry", 1),
            "TRELLIS_DPR16X4": ("lut_ram", 1),
            "DP16KD|PDPW16KD": ("bram", 1),
            "MULT18X18D": ("dsp", 1),
        },
    ),
    "xc7a35t": Device(
        "synth_xilinx -family xc7 -flatten -noiopad -noclkbuf",
        ("-nodsp", ""),
        "LUT6",
        "18 kbit",
        {
            "LUT[1-6]|INV": ("lut", 1),
            "FD[RSCP]E": ("ff", 1),
            "CARRY4": ("carry", 1),
            r"RAM\d+[XM].*|SRLC?\d+E": ("lut_ram", 1),
            "RAMB18E1": ("bram", 1),
            "RAMB36E1": ("bram", 2),
            "DSP48E1": ("dsp", 1),
        },
    ),
}
DEFAULT_DEVICE = "ice40up5k"


def device_named(name: str) -> Device:
    if name not in DEVICES:
        raise BadInput(f"unknown device {name!r}: choose from {', '.join(DEVICES)}")
    return DEVICES[name]
