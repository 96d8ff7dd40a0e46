"""The devices, and what each of their cells counts as."""

from dataclasses import dataclass
from pathlib import Path

from ..hdl.tools import run_yosys
from ..model.errors import BadInput, ToolError

RESOURCES = ("lut", "ff", "carry", "lut_ram", "bram", "dsp", "spram")

# An ECP5's block RAM takes over half of 10 ns to answer, and with its default weights the placer
# leaves the logic that reads it many rows away. These gain about 4% on a sequencer.
NEAR_BLOCK_RAM = "--placer-heap-timingweight", "40", "--placer-heap-critexp", "4"


@dataclass(frozen=True)
class Router:
    program: str
    options: tuple[str, ...]
    logic_cell: str
    target_mhz: int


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
    capacity: dict[str, int]
    router: Router | None
    """None where no open tool gives timing that can be trusted."""
    max_hz: float
    """No core with a program runs faster on it."""
    prices: dict[str, float]
    """In cells, of a bit of each kind of logic: see `estimates.py`."""
    multiplier_bits: tuple[int, int] = (18, 18)
    min_product_bits: int = 0
    """A shorter product is made in logic."""
    block_ram_widths: tuple[int, ...] = (1, 2, 4, 9, 18, 36)
    """Of a block of 18 kbit. Empty for the iCE40's, which `hdl/lib/memories.py` knows."""
    min_block_bits: int = 1100
    """A smaller RAM is made of LUTs."""

    def synthesise(self, reading: str, top: str, dsp: bool, writing: str, folder: Path) -> None:
        """`reading` is Yosys commands. `writing` is options for synthesis, and more commands."""
        script = f"{reading}; {self.synthesis} {self.dsp_options[dsp]} -top {top}"
        try:
            run_yosys(f"{script} {writing}", folder)
        except ToolError:
            # ABC dies without a word on a few netlists. With the flip-flops, it gets another one.
            run_yosys(f"{script} -dff {writing}", folder)

    def title(self, resource: str) -> str:
        titles = (
            self.lut_name,
            "FF",
            "carry",
            "LUT-RAM",
            f"block RAM ({self.block_ram_name})",
            "DSP",
            "single-port RAM (256 kbit)",
        )
        return titles[RESOURCES.index(resource)]


DEVICES = {
    "ice40up5k": Device(
        # Left to itself, Yosys takes the large RAM only for what 32 block RAMs cannot hold.
        'setattr -set ram_style "huge" m:*_single_port*; synth_ice40 -spram',
        ("", "-dsp"),
        "LUT4",
        "4 kbit",
        {
            "SB_LUT4": ("lut", 1),
            "SB_DFF.*": ("ff", 1),
            "SB_CARRY": ("carry", 1),
            "SB_RAM40_4K.*": ("bram", 1),
            "SB_MAC16": ("dsp", 1),
            "SB_SPRAM256KA": ("spram", 1),
        },
        {"lut": 5280, "ff": 5280, "bram": 30, "dsp": 8, "spram": 4},
        Router("nextpnr_ice40", ("--up5k", "--package", "sg48"), "ICESTORM_LC", 60),
        max_hz=60e6,
        prices={
            "port": 1.41,
            "lone": 0.92,
            "sum": 0.74,
            "mux": 0.72,
            "table": 0.94,
            "gate": 1.11,
            "test": 0.5,
        },
        multiplier_bits=(16, 16),
        min_product_bits=11,
        block_ram_widths=(),
        min_block_bits=80,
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
        {"lut": 24288, "ff": 24288, "bram": 56, "dsp": 28},
        Router(
            "nextpnr_ecp5",
            ("--25k", "--package", "CABGA381", "--speed", "6", *NEAR_BLOCK_RAM),
            "TRELLIS_COMB",
            150,
        ),
        max_hz=200e6,
        prices={
            "port": 0.96,
            "lone": 0.04,
            "sum": 1.4,
            "mux": 0.68,
            "table": 1.25,
            "gate": 0.46,
            "ram": 2.86,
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
        {"lut": 20800, "ff": 41600, "bram": 100, "dsp": 90},
        None,
        max_hz=300e6,
        prices={"port": 0.16, "sum": 0.92, "mux": 0.52, "table": 0.43, "gate": 0.31, "ram": 0.78},
        multiplier_bits=(18, 25),
        min_product_bits=9,
    ),
}
DEFAULT_DEVICE = "ice40up5k"


def device_named(name: str) -> Device:
    if name not in DEVICES:
        raise BadInput(f"unknown device {name!r}: choose from {', '.join(DEVICES)}")
    return DEVICES[name]
