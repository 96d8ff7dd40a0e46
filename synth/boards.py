"""The boards, and an instrument placed on one."""

from dataclasses import dataclass, field

from amaranth import Elaboratable, Module
from amaranth.build import Attrs, Pins, Platform, Resource, Subsignal
from amaranth.lib import io
from amaranth_boards import arty_a7, icebreaker, ulx3s

from ..hdl.instrument.top import Instrument
from ..model.errors import BadInput


@dataclass(frozen=True)
class Board:
    platform: type[Platform]
    family: str | None
    """nextpnr's name for it. None where only the vendor's tools make a bitstream."""
    part_options: tuple[str, ...]
    connector: str
    pins: tuple[str, str]
    """The source's input and output, on the first connector of that kind."""
    pin_names: tuple[str, str]
    """As the board's own print and manual name them."""
    standard: dict[str, str]
    loader: str
    """The command that loads the file put after it."""
    held_high: dict[str, str] = field(default_factory=dict)
    """Pins that must be driven high, by name."""

    @property
    def device(self) -> str:
        """The one that `synth` knows of its family."""
        return {"ice40": "ice40up5k", "ecp5": "ecp5-25k", None: "xc7a35t"}[self.family]

    @property
    def clock_hz(self) -> float:
        return float(self.platform().default_clk_frequency)


def _ulx3s(platform: type[Platform], size: str) -> Board:
    options = (f"--{size}", "--package", "CABGA381", "--speed", "6")
    standard, loader = {"IO_TYPE": "LVCMOS33"}, "openFPGALoader -b ulx3s"
    # Unless this is high, the board's ESP32 may load the FPGA again seconds later.
    high = {"wifi_gpio0": "L2"}
    return Board(
        platform, "ecp5", options, "gpio", ("0+", "1+"), ("GP0", "GP1"), standard, loader, high
    )


BOARDS = {
    "icebreaker": Board(
        icebreaker.ICEBreakerPlatform,
        "ice40",
        ("--up5k", "--package", "sg48"),
        "pmod",
        ("1", "2"),
        ("PMOD1A pin 1", "PMOD1A pin 2"),
        {"IO_STANDARD": "SB_LVCMOS"},
        "iceprog",
    ),
    "ulx3s": _ulx3s(ulx3s.ULX3S_12F_Platform, "12k"),
    "ulx3s-25f": _ulx3s(ulx3s.ULX3S_25F_Platform, "25k"),
    "ulx3s-45f": _ulx3s(ulx3s.ULX3S_45F_Platform, "45k"),
    "ulx3s-85f": _ulx3s(ulx3s.ULX3S_85F_Platform, "85k"),
    "arty-a7": Board(
        arty_a7.ArtyA7_35Platform,
        None,
        (),
        "pmod",
        ("1", "2"),
        ("JA pin 1", "JA pin 2"),
        {"IOSTANDARD": "LVCMOS33"},
        "vivado -mode batch -source",
    ),
}


def board_named(name: str) -> Board:
    if name not in BOARDS:
        raise BadInput(f"unknown board {name!r}: choose from {', '.join(BOARDS)}")
    return BOARDS[name]


class OnBoard(Elaboratable):
    def __init__(self, instrument: Instrument, board: Board) -> None:
        self._instrument, self._board = instrument, board

    def elaborate(self, platform: Platform) -> Module:
        m, board = Module(), self._board
        m.submodules.instrument = instrument = self._instrument
        m.submodules.tx = tx = io.Buffer("o", platform.request("uart", dir="-").tx)
        m.d.comb += tx.o.eq(instrument.uart)
        for name, pin in board.held_high.items():
            platform.add_resources([Resource(name, 0, Pins(pin, dir="o"), Attrs(**board.standard))])
            m.submodules[name] = held = io.Buffer("o", platform.request(name, dir="-"))
            m.d.comb += held.o.eq(1)
        if instrument.source.pins:
            pins = [
                Subsignal(way, Pins(pin, dir=way, conn=(board.connector, 0)))
                for way, pin in zip("io", board.pins, strict=True)
            ]
            platform.add_resources([Resource("source", 0, *pins, Attrs(**board.standard))])
            ports = platform.request("source", dir="-")
            m.submodules.pin_in = pin_in = io.Buffer("i", ports.i)
            m.submodules.pin_out = pin_out = io.Buffer("o", ports.o)
            m.d.comb += [instrument.pin_in.eq(pin_in.i), pin_out.o.eq(instrument.pin_out)]
        return m
