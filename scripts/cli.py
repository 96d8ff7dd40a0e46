"""The command line. Each command is a thin call into the function of the same name."""

import logging
import signal
import sys
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from .. import scripts
from ..hdl.instrument.sources import SOURCES
from ..model.errors import HertzforgeError
from ..model.recordings import USUAL_NAMES
from ..synth.boards import BOARDS
from ..synth.devices import DEFAULT_DEVICE, DEVICES
from . import printing
from .commands.demo import DEFAULT_FOLDER

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)

Built = Annotated[Path, Argument(metavar="DIR", help="A directory that build wrote.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Device = Annotated[str, Option(help=f"One of {', '.join(DEVICES)}.")]
OwnDevice = Annotated[
    str | None, Option(help=f"One of {', '.join(DEVICES)}. The spec's, or else the first.")
]
Jobs = Annotated[int | None, Option(min=1, help="Processes; one for each core if not given.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
]


def _output(help_text: str) -> Any:
    return Option("--output", "-o", help=help_text)


def _show(result: Any, as_json: bool, for_people: Callable[[Any], None]) -> None:
    (printing.print_json if as_json else for_people)(result)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hertzforge {version('hertzforge')}")
        raise typer.Exit


@app.callback()
def hertzforge(
    _: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn a few lines that describe a signal into a verified core that measures its frequency."""


@app.command()
def demo(
    output: Annotated[Path, _output("Where the cores and the report go.")] = DEFAULT_FOLDER,
    as_json: Json = False,
) -> None:
    """Build, verify and compare the paper's MLP and the FFT reference."""
    done = scripts.demo(output)
    _show(done, as_json, printing.print_demo)


@app.command()
def build(
    spec: Annotated[Path, Argument(help="A TOML file that describes the signal.")],
    output: Annotated[Path, _output("The directory to write.")],
    as_json: Json = False,
    suggest: Annotated[bool, Option(help="If it is refused, find a change that builds.")] = True,
) -> None:
    """Design a core, generate its Verilog, check it and measure its error."""
    try:
        core = scripts.build(spec, output, suggest)
    except HertzforgeError as error:
        if as_json:
            suggested = {"suggestion": error.suggestion} if error.suggestion else {}
            printing.print_json({"error": str(error)} | suggested)
        raise
    if as_json:
        printing.print_json(core.manifest)
    else:
        printing.print_core(core)


@app.command()
def run(
    directory: Built,
    file: Annotated[Path, Argument(help="A recording, or - for standard input.")],
    engine: Annotated[str, Option(help="model, or rtl for the Verilog.")] = "model",
    output: Annotated[Path | None, _output("Write the CSV here, not to stdout.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the results in this PNG or SVG.")] = None,
    corrected: Annotated[
        Path | None, Option(help="Save the corrected samples in this .cf32.")
    ] = None,
    rate: Annotated[float | None, Option(help="The file's sample rate, in Hz.")] = None,
    channel: Annotated[
        str | None, Option(help="A channel's name or number from 0, or a list such as 0,1,2.")
    ] = None,
    format: Annotated[str | None, Option(help=f"Such as {USUAL_NAMES}.")] = None,
    full_scale: Annotated[
        float | None, Option(help="The file's value that becomes the core's full scale.")
    ] = None,
    encoding: Annotated[str | None, Option(help="A table's, if not UTF-8: utf-16, say.")] = None,
    separator: Annotated[str | None, Option(help="A table's: a character, tab or space.")] = None,
    skip_rows: Annotated[int, Option(help="Lines to pass over at a table's start.")] = 0,
    as_json: Json = False,
) -> None:
    """Replay a recording through a core, and print its results as CSV."""
    track = scripts.run(
        directory,
        file,
        engine=engine,
        output=output,
        plot=plot,
        corrected=corrected,
        rate=rate,
        channel=channel,
        format=format,
        full_scale=full_scale,
        encoding=encoding,
        separator=separator,
        skip_rows=skip_rows,
    )
    if as_json:
        track.write_json(sys.stdout)
    elif output is None:
        track.write_csv(sys.stdout)


@app.command()
def verify(
    directory: Built,
    formal: Annotated[bool, Option("--formal", help="Prove the rules of the ports.")] = False,
    netlist: Annotated[
        bool, Option("--netlist", help="Run the vectors on the iCE40 netlist.")
    ] = False,
    simulator: Annotated[str, Option(help="verilator, or icarus.")] = "verilator",
    as_json: Json = False,
) -> None:
    """Check a core's Verilog, as it is now, against its golden model."""
    done = scripts.verify(directory, formal=formal, netlist=netlist, simulator=simulator)
    _show(done, as_json, printing.print_verification)


@app.command()
def synth(directory: Built, device: OwnDevice = None, as_json: Json = False) -> None:
    """Count what a core uses on a device and, for Lattice, find its Fmax."""
    _show(scripts.synth(directory, device), as_json, printing.print_synthesis)


@app.command()
def compare(
    directories: Annotated[list[Path], Argument(metavar="DIR...", help="Built cores.")],
    device: Device = DEFAULT_DEVICE,
    output: Annotated[Path | None, _output("Also write this HTML page.")] = None,
    as_json: Json = False,
) -> None:
    """Put cores side by side: error, area, latency and throughput."""
    _show(scripts.compare(directories, device, output), as_json, printing.print_comparison)


@app.command()
def explore(
    spec: Annotated[Path, Argument(help="A TOML file that describes the signal.")],
    output: Annotated[Path, _output("The directory to write, or to resume in.")],
    device: Device = DEFAULT_DEVICE,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Search methods and sizes for the front of error against area."""
    found = scripts.explore(spec, output, device, jobs, scheduler)
    _show(found, as_json, printing.print_exploration)


@app.command()
def bitstream(
    directory: Built,
    board: Annotated[str, Option(help=f"One of {', '.join(BOARDS)}.")],
    source: Annotated[
        str | None, Option(help=f"One of {', '.join(SOURCES)}; by default, what suits the core.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a tone core into a frequency meter that prints on a board's UART."""
    made = scripts.bitstream(directory, board, source)
    _show(made, as_json, lambda _: printing.print_bitstream(made, directory / board))


@app.command()
def study(
    kind: Annotated[str, Argument(metavar="tone|cfo", help="Which paper.")],
    output: Annotated[Path, _output("The directory to write, or to resume in.")],
    full: Annotated[
        bool, Option("--full", help="More trials; for cfo, the paper's budget.")
    ] = False,
    only: Annotated[list[str] | None, Option(help="One experiment. It may be repeated.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Run a paper's experiments, beside the bound and strong rivals."""
    done = scripts.study(kind, output, full=full, only=only or (), jobs=jobs, scheduler=scheduler)
    _show(done, as_json, printing.print_study)


def _interrupt(number: int, _: object) -> None:
    # Amaranth would warn of every half-built part.
    warnings.simplefilter("ignore")
    print("error: interrupted", file=sys.stderr)
    sys.exit(128 + number)


class _Progress(logging.StreamHandler):
    def format(self, record: logging.LogRecord) -> str:
        return "warning: " * (record.levelno >= logging.WARNING) + record.getMessage()


def main() -> None:
    progress = logging.getLogger("hertzforge")
    progress.addHandler(_Progress())
    progress.setLevel(logging.INFO)
    # Exiting by an exception lets drafts and scratch folders be removed.
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        app()
    except HertzforgeError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"error: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, PermissionError) else 1)
