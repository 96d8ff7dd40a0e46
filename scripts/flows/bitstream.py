"""`bitstream`: a built tone core as a frequency meter on a board."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ...hdl.instrument.plan import BAUD, Rates
from ...hdl.instrument.sources import SOURCES
from ...hdl.instrument.top import Instrument
from ...model.built import BuiltCore, FileName, open_core
from ...model.errors import BadInput, CheckFailed
from ...synth.bitstreams import bitstream_of, project_of
from ...synth.boards import board_named
from ..hardware import checked_hardware
from ..output import check_folder_is_usable, publish

log = logging.getLogger(__name__)

RECORD = "board.json"
# A real signal needs this much of the spec's band to be left in the band that the crystal gives.
LEAST_OVERLAP = 0.5


class Bitstream(BaseModel):
    """The contents of `board.json`."""

    board: str
    source: str
    file: FileName
    """The bitstream, or the script from which Vivado makes one."""
    clock_hz: float
    fmax_mhz: float | None
    sample_rate: float
    """As the crystal gives it. The printed hertz come from this."""
    band: tuple[float, float]
    test_tone_hz: float | None
    baud: int
    lines_per_second: float
    wiring: dict[str, str]
    files: list[FileName]


def bitstream(directory: str | PathLike[str], board: str, source: str | None = None) -> Bitstream:
    """Write the instrument to a folder named after the board, in `directory`."""
    target, core = board_named(board), open_core(Path(directory))
    if core.spec.signal.is_complex:
        raise BadInput(f"{core.spec.name} takes I/Q, and a board's sources feed only tone cores")
    rates = Rates(core.spec, core.design.samples_per_result, target.clock_hz)
    source = _checked_source(source, rates)
    core, top = _at_the_boards_clock(core, rates), f"{core.spec.name}_board"
    project = project_of(Instrument(core, SOURCES[source], rates), target, top)
    check_folder_is_usable(core.folder / board, [*project, RECORD], _written)
    files: dict[str, str | bytes] = dict(project)
    file, fmax_mhz = f"{top}.tcl", None
    if target.family:
        log.info("%s: placing and routing for %s", core.spec.name, board)
        file, packed, fmax_mhz = bitstream_of(project, target, top, core.spec.core.dsp)
        files[file] = packed
    made = Bitstream(
        board=board,
        source=source,
        file=file,
        clock_hz=rates.clock_hz,
        fmax_mhz=fmax_mhz,
        sample_rate=rates.sample_rate,
        band=rates.band,
        test_tone_hz=None if SOURCES[source].pins else rates.test_tone_hz,
        baud=BAUD,
        lines_per_second=rates.lines_per_second,
        wiring=dict(zip(target.pin_names, SOURCES[source].pins, strict=False)),
        files=list(files),
    )
    publish(core.folder / board, files | {RECORD: made.model_dump_json(indent=2) + "\n"}, _written)
    return made


def _written(folder: Path) -> set[str]:
    if not (folder / RECORD).is_file():
        return set()
    try:
        return {RECORD, *Bitstream.model_validate_json((folder / RECORD).read_bytes()).files}
    except ValidationError:
        raise BadInput(f"{folder / RECORD} is damaged, or is not hertzforge's") from None


def _checked_source(asked: str | None, rates: Rates) -> str:
    spec = rates.spec
    suited = [name for name, source in SOURCES.items() if spec.input.format in source.formats]
    usual = [
        n
        for n in suited
        if SOURCES[n].usual_rates[0] <= spec.input_rate <= SOURCES[n].usual_rates[1]
    ]
    name = usual[0] if asked is None else asked
    if name not in suited:
        raise BadInput(
            f"--source {name} cannot feed a core with input.format = {spec.input.format!r}: "
            f"choose from {', '.join(suited)}"
        )
    if name not in usual:
        log.warning("few devices for --source %s run at %.10g Hz", name, rates.input_rate)
    (low, high), (real_low, real_high) = spec.signal.band, rates.band
    overlap = (min(high, real_high) - max(low, real_low)) / (high - low)
    if rates.period < SOURCES[name].least_period or rates.clock_hz < 0.9 * spec.input_rate:
        raise CheckFailed(
            f"the board's {rates.clock_hz:.10g} Hz clock is too slow for --source {name} at "
            f"{spec.input_rate:.10g} Hz"
        )
    if SOURCES[name].pins and overlap < LEAST_OVERLAP:
        raise CheckFailed(
            f"the board's crystal gives {rates.sample_rate:.10g} samples a second, which moves the "
            f"band to {real_low:.6g} to {real_high:.6g} Hz. Build the core with that sample_rate"
        )
    return name


def _at_the_boards_clock(core: BuiltCore, rates: Rates) -> BuiltCore:
    """The core as it is if it keeps up. Otherwise its design in hardware that does."""
    spec, needed = core.spec, core.manifest.cycles_per_sample
    if needed == rates.period or (needed < rates.period and spec.input.format != "comparator"):
        return core
    log.info("%s: making its Verilog again, for %d clocks an input", spec.name, rates.period)
    port = spec.input.model_copy(update={"clock_hz": rates.period * spec.input_rate})
    choices = type(spec.core)(**spec.core.model_dump(exclude={"optimize"}))
    hardware = checked_hardware(
        spec.model_copy(update={"input": port, "core": choices}), core.design
    )
    return replace(core, spec=hardware.spec, verilog=hardware.verilog)
