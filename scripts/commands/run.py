"""`run`: a recording replayed through a core."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ...model.arrays import Ints
from ...model.checks.flags import FLAG_BITS
from ...model.core.design import Replay, Results
from ...model.errors import BadInput
from ...model.files.atomic import replacing
from ...model.recordings import (
    Options,
    Recording,
    as_a_file,
    channel_samples,
    open_recording,
    read_array,
)
from ...model.store.built import BuiltCore, open_core
from ...model.store.track import CSV_HEADER, Track
from ...verif.harness import Trace, compile_harness
from ..arguments import checks_arguments
from ..output import check_file_is_ours, check_samples_are_ours, note_samples_as_ours

PLOT_SUFFIXES = (".png", ".svg")
NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


Blocks = Iterable[Sequence[Ints]]
"""Each has the same stretch of every channel."""
Batches = Generator[tuple[Results, Ints], None, None]
"""Results, and any corrected samples."""


def _by_model(core: BuiltCore, blocks: Blocks) -> Batches:
    design = core.design
    replays = [Replay(design) for _ in range(design.input.channels)]
    waiting = turned = np.zeros((0, 2), np.int64)
    for channels in blocks:
        words, flags = zip(*map(Replay.feed, replays, channels), strict=True)
        results = Results(
            np.hstack(words).reshape(-1, words[0].shape[1]), np.column_stack(flags).ravel()
        )
        if design.is_corrected:
            waiting = np.concatenate([waiting, channels[0]])
            turned = design.corrected(waiting, results)
            waiting = waiting[len(turned) :]
        yield results, turned


def _by_verilog(core: BuiltCore, blocks: Blocks) -> Batches:
    def without_channels(trace: Trace) -> tuple[Results, Ints]:
        results = trace.results._replace(flags=trace.results.flags % (1 << FLAG_BITS))
        return results, core.design.input.samples(trace.corrected)

    with (
        compile_harness(core.verilog, core.spec, core.design) as harness,
        harness.session() as session,
    ):
        fed = 0
        for channels in blocks:
            yield without_channels(session.feed(harness.words_in_turn(channels, fed)))
            fed += len(channels[0])
        due = fed // core.design.samples_per_result * core.design.input.channels
        yield without_channels(session.feed(np.zeros(0, np.int64), total_due=due))


ENGINES = {"model": _by_model, "rtl": _by_verilog}


@checks_arguments
def run(
    directory: str | PathLike[str],
    file: str | PathLike[str] | np.ndarray,
    *,
    engine: str = "model",
    output: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
    corrected: str | PathLike[str] | None = None,
    rate: float | None = None,
    channel: int | str | None = None,
    format: str | None = None,
    full_scale: float | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    skip_rows: int = 0,
) -> Track:
    """Replay a file, or an array with its `rate`, through the golden model or the Verilog."""
    if engine not in ENGINES:
        raise BadInput(f"unknown engine {engine!r}: choose from {', '.join(ENGINES)}")
    _check_destinations(output, plot)
    core = open_core(Path(directory))
    if corrected is not None:
        _check_corrected(
            core, Path(corrected), None if isinstance(file, np.ndarray) else file, output
        )
    separator = separator and NAMED_SEPARATORS.get(separator, separator)
    options = Options(
        rate,
        channel,
        format,
        full_scale,
        encoding,
        separator,
        skip_rows,
        core.spec.signal.is_complex,
    )
    count = core.spec.input.channels
    each = [replace(options, core_channel=(number, count)) for number in range(count)]
    with ExitStack() as stack:
        if isinstance(file, np.ndarray):
            recordings = [read_array(file, one) for one in each]
        else:
            path = stack.enter_context(as_a_file(Path(file), options))
            recordings = [open_recording(path, one) for one in each]
        track = _replayed(core, recordings, options, engine, Path(corrected) if corrected else None)

    if plot is not None:
        from ..report.plots import plot_track, save

        with replacing(Path(plot)) as draft:
            save(plot_track(track, f"{recordings[0].path.name} through {core.spec.name}"), draft)
    if output is not None:
        with replacing(Path(output)) as draft, draft.open("w", encoding="utf-8") as text:
            track.write_csv(text)
    return track


def _replayed(
    core: BuiltCore,
    recordings: list[Recording],
    options: Options,
    engine: str,
    corrected: Path | None,
) -> Track:
    blocks = channel_samples(recordings, options, core.spec)
    track, length = Track(core.design.interface), core.design.samples_per_result
    with ExitStack() as stack:
        draft = stack.enter_context(replacing(corrected)) if corrected else None
        saved = stack.enter_context(draft.open("wb")) if draft else None
        for results, turned in stack.enter_context(closing(ENGINES[engine](core, blocks))):
            track.append(results)
            if saved:
                saved.write((turned / 2 ** (core.spec.input.bits - 1)).astype("<f4").tobytes())
        if not len(track):
            raise BadInput(
                f"{recordings[0].path} is shorter than one result: it holds "
                f"{sum(map(len, recordings[0].blocks()))} samples, and a result takes "
                f"{length / core.spec.input_rate:.6g} s, which is {length} at the core's rate"
            )
    if corrected:
        note_samples_as_ours(corrected)
    return track


def _check_corrected(core: BuiltCore, path: Path, *others: str | PathLike[str] | None) -> None:
    if not core.design.is_corrected:
        raise BadInput(
            "--corrected needs a carrier core that was built with output.corrected = true"
        )
    if path.suffix.lower() != ".cf32":
        raise BadInput(f"--corrected {path}: the name must end in .cf32")
    if path.resolve() in [Path(other).resolve() for other in others if other]:
        raise BadInput(f"--corrected {path} is named twice: choose another name")
    check_samples_are_ours(path)


def _check_destinations(
    output: str | PathLike[str] | None, plot: str | PathLike[str] | None
) -> None:
    if output is not None:
        check_file_is_ours(Path(output), CSV_HEADER.encode())
    if plot is not None:
        if Path(plot).suffix.lower() not in PLOT_SUFFIXES:
            raise BadInput(f"--plot {plot}: the name must end in {' or '.join(PLOT_SUFFIXES)}")
        if output is not None and Path(output).resolve() == Path(plot).resolve():
            raise BadInput(f"{plot} is named for both the CSV and the plot")
        check_file_is_ours(Path(plot), b"hertzforge")
