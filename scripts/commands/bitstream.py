"""`bitstream`: a built tone core as a frequency meter on a board."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ...hdl.instrument.plan import BAUD, Rates
from ...hdl.instrument.sources import SOURCES
from ...hdl.instrument.top import Instrument
from ...model.errors import BadInput, CheckFailed
from ...model.files.digest import digest
from ...model.store.built import BuiltCore, FileName, open_core
from ...synth.bitstreams import bitstream_of, project_of
from ...synth.boards import BOARDS, Board, board_named
from ...synth.devices import DEVICES
from ...synth.estimates import fits
from ..arguments import checks_arguments
from ..hardware import checked_hardware
from ..output import check_folder_is_usable, publish

log = logging.getLogger(__name__)

RECORD = "board.json"
# A real signal needs this much of the spec's band to be left in the band that the crystal gives.
MIN_OVERLAP = 0.5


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
    core_digest: str
    """Of the built directory's Verilog, as it was then."""
    files: dict[FileName, str]


@checks_arguments
def bitstream(directory: str | PathLike[str], board: str, source: str | None = None) -> Bitstream:
    """Write the instrument to a folder named after the board, in `directory`."""
    target, core = board_named(board), open_core(Path(directory))
    if core.spec.signal.kind == "cfo":
        raise BadInput(
            f"{core.spec.name} is for a carrier, and a board's sources feed only tone cores"
        )
    rates = Rates(core.spec, core.design, target.clock_hz)
    source = _checked_source(source, rates)
    built, core, top = core, _at_the_boards_clock(core, rates, target), f"{core.spec.name}_board"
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
        core_digest=digest(built.verilog),
        files={name: digest(content) for name, content in files.items()},
    )
    publish(core.folder / board, files | {RECORD: made.model_dump_json(indent=2) + "\n"}, _written)
    return made


def warn_of_stale_boards(core: BuiltCore) -> None:
    for folder in (core.folder / board for board in BOARDS):
        with suppress(BadInput):
            if (made := _record(folder)) and made.core_digest != digest(core.verilog):
                log.warning("%s holds an earlier core: run bitstream again", folder)


def _record(folder: Path) -> Bitstream | None:
    if not (folder / RECORD).is_file():
        return None
    try:
        return Bitstream.model_validate_json((folder / RECORD).read_bytes())
    except ValidationError:
        raise BadInput(f"{folder / RECORD} is damaged, or is not hertzforge's") from None


def _written(folder: Path) -> Mapping[str, str | None]:
    return {RECORD: None, **made.files} if (made := _record(folder)) else {}


def _checked_source(asked: str | None, rates: Rates) -> str:
    spec = rates.spec
    suited = [name for name, source in SOURCES.items() if spec.input.format in source.formats]
    usual = [name for name in suited if SOURCES[name].is_usual_at(rates.input_rate)]
    name = usual[0] if asked is None else asked
    if name not in suited:
        raise BadInput(
            f"--source {name} cannot feed a core with input.format = {spec.input.format!r}: "
            f"choose from {', '.join(suited)}"
        )
    if rates.period in SOURCES[name].bad_periods or rates.clock_hz < 0.9 * spec.transfer_rate:
        raise CheckFailed(
            f"the board's {rates.clock_hz:.10g} Hz crystal cannot clock --source {name} at "
            f"{spec.input_rate:.10g} Hz: build the core for a lower rate"
        )
    (low, high), (real_low, real_high) = spec.signal.band, rates.band
    overlap = (min(high, real_high) - max(low, real_low)) / (high - low)
    if SOURCES[name].pins and overlap < MIN_OVERLAP:
        raise CheckFailed(
            f"the board's crystal gives {rates.sample_rate:.10g} samples a second, which moves the "
            f"band to {real_low:.6g} to {real_high:.6g} Hz. Build the core with that sample_rate"
        )
    if name not in usual:
        log.warning("few devices for --source %s run at %.10g Hz", name, rates.input_rate)
    return name


def _at_the_boards_clock(core: BuiltCore, rates: Rates, board: Board) -> BuiltCore:
    """The core as it is if it keeps up. Otherwise its design in hardware that does."""
    spec, needed, is_edited = core.spec, core.manifest.cycles_per_sample, core.verilog_was_edited()
    if needed == rates.period or (needed < rates.period and spec.input.format != "comparator"):
        if is_edited:
            log.info("%s was edited after the build; using it as it is", core.manifest.verilog)
        return core
    if is_edited:
        raise BadInput(
            f"{core.manifest.verilog} was edited, and this board's clock needs it made again: "
            f"build with input.clock_hz = {rates.period * spec.transfer_rate:.10g}, and edit that"
        )
    log.info("%s: making its Verilog again, for %d clocks an input", spec.name, rates.period)
    clocked = spec.with_input(clock_hz=rates.period * spec.transfer_rate).with_core(
        optimize="area", device=None
    )
    hardware = checked_hardware(clocked, core.design, may_pipeline=True, may_choose_dsp=True)
    if not fits(used := hardware.estimates[board.device], DEVICES[board.device]):
        raise CheckFailed(
            f"{spec.name} needs {needed} clocks an input, and the board's crystal gives "
            f"{rates.period}. A core that fast would take about {used.cells} cells, "
            f"{used.bram} block RAMs and {used.dsp} DSP blocks, which is too much for "
            f"{board.device}. Build it with input.clock_hz = {clocked.input.clock_hz:.10g} "
            f"and core.device = {board.device!r}"
        )
    return replace(core, spec=hardware.spec, design=hardware.design, verilog=hardware.verilog)
