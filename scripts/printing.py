"""What each command prints for people, and for programs."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table

from ..model.core.goals import USUAL_CLOCK_HZ
from ..model.plan.cost import needed_clock_hz
from ..model.store.built import BuiltCore, Measured
from ..synth.boards import BOARDS
from ..synth.devices import DEVICES
from .bundle.datasheet import DATASHEET
from .bundle.files import CIRCUIT
from .commands.bitstream import Bitstream
from .commands.demo import Demo
from .commands.explore import Exploration
from .commands.study import Study
from .commands.verify import Verification
from .report.comparison import Comparison
from .report.rendering import with_prefix
from .report.synthesis import Synthesis

FAST_CLOCK_HZ = 48e6
MOSTLY_UNFLAGGED = 0.25


def print_json(value: Any) -> None:
    print(json.dumps(_finite(to_jsonable_python(value)), indent=2))


def _finite(value: Any) -> Any:
    """JSON has no -inf, which a spec uses for "none"."""
    return json.loads(json.dumps(value), parse_constant=lambda _: None)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for number, heading in enumerate(headings):
        table.add_column(heading, justify="right" if number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240
    console.print(table)


def _three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _once_clear_of_noise(curve: Sequence[Measured]) -> dict[str, str]:
    """A carrier's worst SNR may be one at which nearly every result is flagged."""
    first = next((point for point in curve if point.flagged <= MOSTLY_UNFLAGGED), curve[0])
    if first is curve[0] or first.unflagged_error_hz is None:
        return {}
    return {
        f"unflagged at {first.snr_db:g} dB": f"{1 - first.flagged:.1%}",
        "their RMS error, Hz": _three_digits(first.unflagged_error_hz),
    }


def _size(core: BuiltCore) -> dict[str, str]:
    stated = core.manifest
    name = core.spec.core.device or stated.smallest_device or list(stated.estimates)[-1]
    used, placed = stated.estimates[name], stated.resources.get(name)
    blocks = placed or used
    size = (
        f"{placed.placed_cells or placed.lut:,}"
        if placed
        else f"about {float(f'{used.cells:.2g}'):,.0f}"
    )
    size += f" cells, {blocks.bram} block RAM, {blocks.dsp} DSP"
    size += f", {blocks.spram} large RAM" * bool(blocks.spram)
    rows = {
        f"size on {name}": size,
        "smallest device that holds it": stated.smallest_device or "none",
    }
    return rows | (
        {"Fmax there, MHz": f"{placed.fmax_mhz:g}"} if placed and placed.fmax_mhz else {}
    )


def print_core(core: BuiltCore) -> None:
    stated, snr = core.manifest, core.spec.signal.snr_db[0]
    steady = core.spec.input_rate / stated.samples_per_result
    rows = {
        "estimator": stated.summary,
        "samples a result": stated.samples_per_result,
        "results a second": f"{core.spec.input.packets_per_second or steady:.6g}",
        f"RMS error at {snr:g} dB, Hz": _three_digits(stated.rms_error_hz),
        "Cramér–Rao bound, Hz": _three_digits(stated.bound_hz),
        "answering the centre, Hz": _three_digits(stated.band_centre_error_hz),
        "results flagged there": f"{stated.flagged_share:.1%}",
        **_once_clear_of_noise(stated.error_against_snr),
        **{
            f"RMS error of {name}": f"{error:.3g}"
            for name, error in stated.error_against_snr[0].field_errors.items()
        },
        **(
            {"most of a limit used": f"{max(m.used for m in stated.conformance):.0%}"}
            if stated.conformance
            else {}
        ),
        "datapath": stated.datapath,
        "latency, clocks": stated.latency_cycles,
        "slowest clock, Hz": f"{needed_clock_hz(core.spec, stated):.10g}",
        **_size(core),
    }
    if stated.resistor_ohms and stated.capacitor_farads:
        parts = with_prefix(stated.resistor_ohms, "ohm"), with_prefix(stated.capacitor_farads, "F")
        rows[f"R and C (see {CIRCUIT})"] = ", ".join(parts)
    print_table([stated.name, ""], rows.items())
    print(f"Wrote {core.folder / stated.verilog}; open {core.folder / DATASHEET}")
    if (
        stated.datapath.endswith("sequencer")
        and stated.cycles_per_sample > 1
        and not core.spec.input.clock_hz
        and needed_clock_hz(core.spec, stated) > FAST_CLOCK_HZ
    ):
        advice = "Give input.clock_hz, and build picks a datapath that keeps up."
        if core.spec.input.packets:
            seconds = stated.cycles_per_result / USUAL_CLOCK_HZ
            advice = (
                f"Packets may pause: at 12 MHz, each channel can have one every {seconds:.2g} s. "
                "Give input.packets_per_second, and build plans for that."
            )
        print(f"That is a fast clock. {advice}")


def print_verification(verification: Verification) -> None:
    print_table([verification.name, "results matched"], verification.scenarios.items())
    if verification.conformance:
        rows = (
            (
                f"{m.test}: {m.quantity}, {m.unit}",
                f"{m.worst:.3g}",
                f"{m.limit:.3g}",
                f"{m.used:.0%}",
            )
            for m in verification.conformance
        )
        print_table(["the standard's tests", "worst", "limit", "used"], rows)
    for proof in verification.proofs:
        print(f"{proof.rule.capitalize()}: {proof}.")
    print(verified_line(verification))


def verified_line(verification: Verification) -> str:
    tools = " and ".join(f"{name.title()} {each}" for name, each in verification.tools.items())
    results = sum(verification.scenarios.values())
    return f"{verification.name} is bit-exact in {results:,} results, under {tools}."


def print_synthesis(synthesis: Synthesis) -> None:
    print_table([synthesis.device, ""], synthesis.rows().items())
    print(f"Counted by Yosys {synthesis.tools['yosys']}.")
    if "nextpnr" in synthesis.tools:
        print(f"Placed by nextpnr {synthesis.tools['nextpnr']}, with a wrapper around the ports.")
    else:
        print("These are Yosys's counts and not Vivado's. There is no timing without Vivado.")
    for remark in synthesis.remarks():
        print(f"The core {remark}.")


def print_bitstream(made: Bitstream, folder: Path) -> None:
    rows = {
        "source": f"test tone of {made.test_tone_hz:.10g} Hz" if made.test_tone_hz else made.source,
        **made.wiring,
        "samples a second": f"{made.sample_rate:.10g}",
        "band, Hz": "{:.6g} to {:.6g}".format(*made.band),
        "clock, MHz": f"{made.clock_hz / 1e6:g}",
        "Fmax, MHz": made.fmax_mhz or "see Vivado's report",
        f"lines a second, at {made.baud} baud": f"{made.lines_per_second:.4g}",
    }
    print_table([made.board, ""], rows.items())
    print(f"In {folder}, run: {BOARDS[made.board].loader} {made.file}")


def print_exploration(found: Exploration) -> None:
    headings = [
        "spec",
        "estimator",
        "samples",
        "error, Hz",
        DEVICES[found.device].lut_name,
        "block RAM",
        "clocks a sample, from an ADC",
    ]
    rows = (
        [
            name,
            p.summary,
            p.samples_per_result,
            f"{p.rms_error_hz:.3g}",
            p.lut,
            p.bram,
            p.cycles_per_sample,
        ]
        for name, p in found.front.items()
    )
    print_table(headings, rows)
    print(f"{len(found.front)} of {len(found.points)} cores are on the front. See {found.plot}")


def print_comparison(comparison: Comparison) -> None:
    headings = [comparison.device, *(entry.label for entry in comparison.cores)]
    print_table(headings, ([title, *cells] for title, cells in comparison.table()))
    for line in comparison.verdict():
        print(line)


def print_study(done: Study) -> None:
    print(
        f"{len(done.tables)} figures and their tables are in {done.page.parent}; open {done.page}"
    )


def print_demo(demo: Demo) -> None:
    for verification in demo.verifications:
        print(verified_line(verification))
    print_comparison(demo.comparison)
    print(f"The cores and the report are in {demo.report.parent}; open {demo.report}")
