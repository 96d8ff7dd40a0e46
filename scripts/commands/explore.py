"""`explore`: many cores for one signal, and the front of error against area."""

import csv
import logging
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from ...hdl.top.datapaths import size_of
from ...model.errors import BadInput, CheckFailed, TooSlow
from ...model.files.atomic import replacing, write_file
from ...model.kinds import design_core, variants
from ...model.plan.cost import Size
from ...model.spec import AskedSpec, Spec, asked_spec, spec_to_toml
from ...synth.devices import DEFAULT_DEVICE, device_named
from ...synth.resources import count_resources
from ..arguments import checks_arguments
from ..hardware import checked_hardware
from ..jobs import KEPT, Job, run_jobs
from ..judging import judge
from ..output import check_file_is_ours
from ..report.pareto import Point, front_of

log = logging.getLogger(__name__)

SPEC_MARK = "# Written by hertzforge explore"
COLUMNS = [field.name for field in fields(Point) if field.name != "spec"]


@dataclass(frozen=True)
class Exploration:
    device: str
    points: list[Point]
    front: dict[str, Point]
    """By the name of each one's spec file."""
    refused: list[str]
    plot: Path


@checks_arguments
def explore(
    spec: Spec | dict[str, Any] | str | PathLike[str],
    output: str | PathLike[str],
    device: str = DEFAULT_DEVICE,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Exploration:
    """Build and synthesise many variants. Run again, it does only what is not yet in `output`."""
    from ..report.plots import plot_front, save

    device_named(device)
    asked = asked_spec(spec)
    folder = Path(output)
    plot, table = folder / "front.png", folder / "points.csv"
    check_file_is_ours(plot, b"hertzforge")
    check_file_is_ours(table, ",".join(COLUMNS).encode())

    work = [Job(try_variant, (variant, device)) for variant in variants(asked)]
    outcomes = [one for pair in run_jobs(work, folder / KEPT, jobs, scheduler) for one in pair]
    points = [Point(**outcome) for outcome in outcomes if isinstance(outcome, dict)]
    refused = [outcome for outcome in outcomes if isinstance(outcome, str)]
    for reason in dict.fromkeys(refused):
        log.info("left out: %s", reason)
    if not points:
        raise CheckFailed(
            f"no variant could be built: {refused[0] if refused else 'none fits the goal'}"
        )

    front = _write_specs(front_of(points), folder)
    with replacing(table) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(map(asdict, points))
    with replacing(plot) as draft:
        save(plot_front(points, list(front.values()), asked.signal, device), draft)
    return Exploration(device, points, front, refused, plot)


def try_variant(variant: AskedSpec, device: str) -> list[Point | str]:
    """A point for each architecture, or why there is none."""
    try:
        resolved, design = design_core(variant, size_of)
        accuracy = judge(resolved, design).ends[0]
    except (BadInput, CheckFailed) as refusal:
        return [str(refusal)]
    outcomes: list[Point | str] = []
    architectures: list[Literal["area", "speed"]] = ["area", "speed"]
    if resolved.core.optimize == "speed" != variant.core.optimize:
        architectures.remove("area")
    elif size_of(resolved.with_core(optimize="speed"), design) > _largest_for(device):
        # Finding that out would take minutes.
        architectures.remove("speed")
        outcomes.append(f"{design.summary()}: at full rate it is too large for {device}")
    for optimize in architectures:
        spec = resolved.with_core(optimize=optimize, device=None)
        try:
            hardware = checked_hardware(spec, design)
        except TooSlow as refusal:
            outcomes.append(f"{design.summary()}: {refusal}")
            continue
        used = count_resources(hardware.verilog, spec.name, device, spec.core.dsp, route=False)
        point = Point(
            design.method,
            optimize,
            design.summary(),
            variant.core.weight_bits,
            design.samples_per_result,
            accuracy.rms_error_hz,
            accuracy.bound_hz,
            *(used.lut, used.ff, used.bram, used.dsp),
            cycles_per_sample=hardware.timing.cycles_per_sample,
            latency_cycles=hardware.timing.latency_cycles,
            spec=spec_to_toml(spec),
        )
        outcomes.append(f"{design.summary()} needs {used.exhausted}" if used.exhausted else point)
    return outcomes


def _largest_for(device: str) -> Size:
    return Size.PARALLEL if device == DEFAULT_DEVICE else Size.UNFIT


def _write_specs(front: list[Point], folder: Path) -> dict[str, Point]:
    named = {f"{point.optimize}-{point.lut}-luts.toml": point for point in front}
    for name in named:
        check_file_is_ours(folder / name, SPEC_MARK.encode())
    for name, point in named.items():
        heading = f"{SPEC_MARK}: {point.summary}, {point.rms_error_hz:.3g} Hz"
        write_file(folder / name, f"{heading}\n{point.spec}")
    for earlier in folder.glob("*-luts.toml"):
        if earlier.name not in named and earlier.read_bytes().startswith(SPEC_MARK.encode()):
            earlier.unlink()
    return named
