"""`study`: a paper's experiments, as figures, tables and one page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...model.errors import BadInput
from ...model.files.atomic import replacing, write_file
from ..arguments import checks_arguments
from ..jobs import KEPT, run_jobs
from ..output import PAGE_MARK, check_file_is_ours
from ..report.rendering import TEMPLATES, embedded

if TYPE_CHECKING:
    from ..studies.experiment import Estimator, Experiment
    from ..studies.figures import Row


@dataclass(frozen=True)
class Study:
    page: Path
    tables: dict[str, Path]
    """Each experiment's CSV. Its figure lies beside it."""


@checks_arguments
def study(
    kind: str,
    output: str | PathLike[str],
    *,
    full: bool = False,
    only: Sequence[str] | str = (),
    estimators: Mapping[str, Callable[..., Any]] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Run the experiments of the "tone" or "cfo" paper. Run again, it does only what is missing."""
    from ..report.plots import save
    from ..studies import cfo, tone
    from ..studies.figures import COLUMNS, draw, write_table

    studies = {"tone": tone.plan, "cfo": cfo.plan}
    if kind not in studies:
        raise BadInput(f"unknown study {kind!r}: choose from {', '.join(studies)}")
    planner = studies[kind]
    _check_names(planner(full, {}).experiments, estimators or {})
    plan, folder = planner(full, estimators or {}), Path(output)
    chosen = _chosen(plan.experiments, [only] if isinstance(only, str) else only)
    page, tables = folder / "index.html", {e.name: folder / f"{e.name}.csv" for e in chosen}
    check_file_is_ours(page, PAGE_MARK)
    for table in tables.values():
        check_file_is_ours(table, ",".join(COLUMNS).encode())
        check_file_is_ours(table.with_suffix(".png"), b"hertzforge")

    work = [job for e in chosen for p in e.panels for curve in p.curves for job in curve.jobs]
    answers, images = iter(run_jobs(work, folder / KEPT, jobs, scheduler)), {}
    for experiment, table in zip(chosen, tables.values(), strict=True):
        rows = _rows(experiment, answers)
        figure = draw(experiment, rows)
        with replacing(table) as draft:
            write_table(rows, draft)
        with replacing(table.with_suffix(".png")) as draft:
            save(figure, draft)
        images[experiment.name] = embedded(figure)
    template = TEMPLATES.get_template("study.html")
    write_file(page, template.render(plan=plan, experiments=chosen, images=images))
    return Study(page, tables)


def _check_names(experiments: list["Experiment"], estimators: Mapping[str, "Estimator"]) -> None:
    taken = {curve.label for e in experiments for panel in e.panels for curve in panel.curves}
    for name in taken & set(estimators):
        raise BadInput(f"the study already has an estimator named {name!r}: choose another name")


def _chosen(experiments: list["Experiment"], only: Sequence[str]) -> list["Experiment"]:
    names = [experiment.name for experiment in experiments]
    for name in set(only) - set(names):
        raise BadInput(f"unknown experiment {name!r}: choose from {', '.join(names)}")
    return [experiment for experiment in experiments if not only or experiment.name in only]


def _rows(experiment: "Experiment", answers: Iterator[Any]) -> list["Row"]:
    from ..studies.figures import Row

    return [
        Row(panel.title, curve.label, *point)
        for panel in experiment.panels
        for curve in panel.curves
        for _, answer in zip(curve.jobs, answers, strict=False)
        for point in (answer if curve.key is None else answer.get(curve.key, []))
    ]
