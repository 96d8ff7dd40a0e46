"""What each command prints for people, and for programs."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python
from rich import box
from rich.console import Console
from rich.table import Table

from ..model.built import BuiltCore
from ..synth.devices import DEVICES
from ..synth.resources import Resources
from .comparison import Comparison
from .flows.demo import Demo
from .flows.verify import Verification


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


def print_core(core: BuiltCore) -> None:
    stated, snr = core.manifest, core.spec.signal.snr_db[0]
    rows = {
        "estimator": stated.summary,
        "samples a result": stated.samples_per_result,
        "results a second": f"{core.spec.input_rate / stated.samples_per_result:.6g}",
        f"RMS error at {snr:g} dB, Hz": f"{stated.rms_error_hz:.3g}",
        "Cramér–Rao bound, Hz": f"{stated.bound_hz:.3g}",
        "answering the centre, Hz": f"{stated.band_centre_error_hz:.3g}",
        "latency, clocks": stated.latency_cycles,
        "slowest clock, Hz": f"{stated.cycles_per_sample * core.spec.input_rate:.10g}",
    }
    print_table([stated.name, ""], rows.items())
    print(f"Wrote {core.folder / stated.verilog}")


def print_verification(verification: Verification) -> None:
    print_table([verification.name, "results matched"], verification.scenarios.items())
    print(verified_line(verification))


def verified_line(verification: Verification) -> str:
    return (
        f"{verification.name} is bit-exact: {verification.samples} samples and the cocotb bench, "
        f"under Verilator {verification.tools['verilator']}."
    )


def print_resources(resources: Resources) -> None:
    device = DEVICES[resources.device]
    rows = {
        device.lut_name: resources.lut,
        "FF": resources.ff,
        "carry": resources.carry,
        "LUT-RAM": resources.lut_ram,
        f"block RAM, {device.block_ram_name}": resources.bram,
        "DSP": resources.dsp,
    }
    print_table([resources.device, "used"], rows.items())
    print(f"Counted by Yosys {resources.tools['yosys']}.")


def print_comparison(comparison: Comparison) -> None:
    headings = [comparison.device, *(entry.label for entry in comparison.cores)]
    print_table(headings, ([title, *cells] for title, cells in comparison.table()))
    for line in comparison.verdict():
        print(line)


def print_demo(demo: Demo) -> None:
    for verification in demo.verifications:
        print(verified_line(verification))
    print_comparison(demo.comparison)
    print(f"The cores and the report are in {demo.report.parent}; open {demo.report}")
