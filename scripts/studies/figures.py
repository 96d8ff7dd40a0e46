"""An experiment's measurements as a figure and as a table."""

import csv
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..report.plots import plain_ticks
from .experiment import Experiment

COLUMNS = ("panel", "series", "x", "value", "low", "high", "trials")
MAX_COLUMNS = 3
MARKERS = "osD^vP*X"


class Row(NamedTuple):
    panel: str
    series: str
    x: float
    value: float
    low: float
    high: float
    trials: int


def write_table(rows: Sequence[Row], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for row in rows:
            # A spreadsheet would run a name that starts as a formula does.
            name = "'" * row.series.startswith(tuple("=+-@\t\r")) + row.series
            writer.writerow(
                [row.panel, name, *(f"{number:.6g}" for number in row[2:6]), row.trials]
            )


def draw(experiment: Experiment, rows: Sequence[Row]) -> Figure:
    count = len(experiment.panels)
    columns = 2 if count == 4 else min(count, MAX_COLUMNS)
    lines = -(-count // columns)
    figure = Figure(
        figsize=(3.2 + max(3.3 * columns, 5.5), 0.5 + 3.7 * lines), layout="constrained"
    )
    styles, handles = _styles(experiment), {}
    alike: dict[str, Axes] = {}
    for number, panel in enumerate(experiment.panels, 1):
        axes = figure.add_subplot(lines, columns, number, sharey=alike.get(panel.y_label))
        alike.setdefault(panel.y_label, axes)
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label, title=panel.title)
        axes.set(xscale=("linear", "log")[panel.log_x], yscale=("linear", "log")[panel.log_y])
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        for label in dict.fromkeys(curve.label for curve in panel.curves):
            points = [row[2:6] for row in rows if (row.panel, row.series) == (panel.title, label)]
            if points:
                handles[label] = _draw_curve(axes, np.array(points), styles[label])
        if panel.log_x:
            plain_ticks(axes.xaxis)
        if not panel.log_y:
            axes.set_ylim(bottom=0)
    for axes in alike.values():
        low, high = axes.get_ylim()
        if axes.get_yscale() == "log" and high < 100 * low:
            plain_ticks(axes.yaxis)
    labels = sorted(handles, key=lambda label: "marker" not in styles[label])
    legend = figure.legend(
        [handles[label] for label in labels], labels, loc="outside right center", frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _styles(experiment: Experiment) -> dict[str, dict[str, Any]]:
    """A series looks the same in every panel."""
    curves = {curve.label: curve for panel in experiment.panels for curve in panel.curves}
    looks = zip(itertools.cycle(colormaps["tab10"](range(10))), itertools.cycle(MARKERS))
    dashes, styles = itertools.cycle(["--", ":", "-."]), {}
    for label, curve in curves.items():
        if curve.is_reference:
            styles[label] = {"color": "0.15", "linestyle": next(dashes), "zorder": 3}
        else:
            styles[label] = dict(zip(("color", "marker"), next(looks), strict=True))
    return styles


def _draw_curve(axes: Axes, points: np.ndarray, style: dict[str, Any]) -> Any:
    x, value, low, high = points.T
    # An interval that reaches zero would stretch a logarithmic axis without end.
    axes.fill_between(x, np.maximum(low, value / 5), high, color=style["color"], alpha=0.15, lw=0)
    return axes.plot(x, value, linewidth=1.2, markersize=4.5, fillstyle="none", **style)[0]
