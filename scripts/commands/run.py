"""`run`: a recording replayed through a core."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ...model.arrays import Ints
from ...model.core.design import Replay, Results
from ...model.core.flags import FLAG_BITS
from ...model.errors import BadInput
from ...model.files.atomic import replacing
from ...model.recordings import Options, channel_samples, open_recording
from ...model.store.built import BuiltCore, open_core
from ...model.store.track import CSV_HEADER, Track
from ...verif.harness import Trace, compile_harness
from ..output import check_file_is_ours

PLOT_SUFFIXES = (".png", ".svg")


Blocks = Iterable[Sequence[Ints]]
"""Each has the same stretch of every channel."""


def _by_model(core: BuiltCore, blocks: Blocks) -> Generator[Results, None, None]:
    replays = [Replay(core.design) for _ in range(core.design.input.channels)]
    for channels in blocks:
        words, flags = zip(*map(Replay.feed, replays, channels), strict=True)
        yield Results(
            np.hstack(words).reshape(-1, words[0].shape[1]), np.column_stack(flags).ravel()
        )


def _by_verilog(core: BuiltCore, blocks: Blocks) -> Generator[Results, None, None]:
    def without_channels(trace: Trace) -> Results:
        return trace.results._replace(flags=trace.results.flags % (1 << FLAG_BITS))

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


def run(
    directory: str | PathLike[str],
    file: str | PathLike[str],
    *,
    engine: str = "model",
    output: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
    rate: float | None = None,
    channel: int | str | None = None,
    format: str | None = None,
    full_scale: float | None = None,
) -> Track:
    """Replay `file` through the golden model or the Verilog, and perhaps write a CSV or a plot."""
    if engine not in ENGINES:
        raise BadInput(f"unknown engine {engine!r}: choose from {', '.join(ENGINES)}")
    _check_destinations(output, plot)
    core = open_core(Path(directory))
    options = Options(rate, channel, format, full_scale, core.spec.signal.is_complex)
    count = core.spec.input.channels
    recordings = [
        open_recording(Path(file), replace(options, core_channel=(n, count))) for n in range(count)
    ]
    blocks = channel_samples(recordings, options, core.spec)

    track, length = Track(core.design.interface), core.design.samples_per_result
    with closing(ENGINES[engine](core, blocks)) as batches:
        for results in batches:
            track.append(results)
    if not len(track):
        raise BadInput(
            f"{file} is shorter than one result: it holds {recordings[0].length} samples, and a "
            f"result takes {length / core.spec.input_rate:.6g} s, which is {length} at the "
            "core's rate"
        )

    if plot is not None:
        from ..report.plots import plot_track, save

        with replacing(Path(plot)) as draft:
            save(plot_track(track, f"{Path(file).name} through {core.spec.name}"), draft)
    if output is not None:
        with replacing(Path(output)) as draft, draft.open("w", encoding="utf-8") as text:
            track.write_csv(text)
    return track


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
