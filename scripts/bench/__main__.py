"""Run from a checkout: measures everything, and rewrites docs/figures.md and its plot."""

import logging
import math
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from ...model.files.atomic import write_file
from ...model.spec import load_spec
from ...verif.verilator import find_verilator
from ..jobs import Job, run_jobs
from ..report.plots import new_figure, plain_ticks, save
from ..report.rendering import TEMPLATES
from .plan import OVERSAMPLING, STREAM_SERIES, sections
from .throughput import throughput

KEPT = Path("build/bench")


def main(
    recordings: Annotated[
        Path, typer.Option(help="Holds tone/*.wav and iq/*.sigmf-meta, each with a .truth.csv.")
    ] = Path("../shared/recordings"),
) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hertzforge").setLevel(logging.INFO)
    mains = sorted(recordings.glob("tone/*.wav"))
    planned = sections(Path("examples"), recordings.resolve())
    results = iter(run_jobs([job for jobs in planned.values() for job in jobs.values()], KEPT))
    found = {title: {name: next(results) for name in jobs} for title, jobs in planned.items()}
    # Alone, since it is timed.
    [speeds] = run_jobs([Job(throughput, (load_spec(Path("examples/paper.toml")),))], KEPT, 1)

    _plot_streams(found, Path("docs/oversampling.png"))
    page = TEMPLATES.get_template("figures.md").render(
        found=found,
        speeds=speeds,
        smaller_peers=list(_smaller_peers(found)),
        recordings=[path.stem for path in mains],
        series=list(STREAM_SERIES),
        challenged=found["examples"] | found["promised"] | found["random"],
        verilator=find_verilator().version,
        machine=f"{os.cpu_count()} {platform.machine()} cores",
    )
    write_file(Path("docs/figures.md"), page)


def _smaller_peers(found: dict[str, Any]) -> Iterator[str]:
    for peer, theirs in found["peers"].items():
        size = re.search(r"FFT-\d+", peer)
        ours = found["paper"][f"{size[0] if size else 'MLP'}, speed"]["used"]
        devices = [
            their["device"]
            for their, our in zip(theirs, ours, strict=False)
            if (their["placed_cells"] or math.inf) < (our["placed_cells"] or math.inf)
        ]
        if devices:
            yield f"{peer} on {' and '.join(devices)}"


def _plot_streams(found: dict[str, Any], path: Path) -> None:
    figure, errors = new_figure(
        "oversampling", "error at 20 dB over the bound", width=10, columns=2
    )
    area = figure.axes[1]
    area.set_ylabel("LUT4 on iCE40")
    for title in STREAM_SERIES:
        built = {int(ratio): row for ratio, row in found[title].items() if "core" in row}
        errors.loglog(
            list(built),
            [row["errors"][0]["over_bound"] for row in built.values()],
            "o-",
            label=title,
        )
        area.semilogx(list(built), [row["used"][0]["lut"] for row in built.values()], "o-")
    plain_ticks(errors.yaxis)
    area.set_ylim(bottom=0)
    for axes in (errors, area):
        axes.set_xticks(OVERSAMPLING, [str(ratio) for ratio in OVERSAMPLING])
        axes.set_xticks([], minor=True)
    errors.legend(frameon=False)
    save(figure, path)


if __name__ == "__main__":
    typer.run(main)
