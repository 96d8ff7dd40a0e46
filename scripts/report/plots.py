"""The figures."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter, StrMethodFormatter

from ...model.signals.bounds import band_centre_error
from ...model.spec import Signal
from ...model.store.built import Manifest
from ...model.store.track import Track
from ...synth.devices import DEVICES
from .comparison import Comparison
from .pareto import Point

MAX_POINTS = 20_000


def new_figure(
    x_label: str, y_label: str, width: float = 9, columns: int = 1, height: float = 4.4
) -> tuple[Figure, Axes]:
    """A figure, and the first of its axes."""
    figure = Figure(figsize=(width, height), layout="constrained")
    for column in range(columns):
        axes = figure.add_subplot(1, columns, column + 1, xlabel=x_label, ylabel=y_label)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, figure.axes[0]


def save(figure: Figure, target: Path | BinaryIO) -> None:
    is_png = isinstance(target, Path) and target.suffix.lower() == ".png"
    metadata = {"Software": "hertzforge"} if is_png else {"Creator": "hertzforge", "Date": None}
    with rc_context({"svg.hashsalt": "hertzforge"}):
        figure.savefig(target, format="png" if is_png else "svg", dpi=130, metadata=metadata)


MAX_LABELS = 10


def plot_track(track: Track, title: str) -> Figure:
    figure, axes = new_figure("time, s", "frequency, Hz")
    rows = _thinned(track)
    flagged = rows["flags"] != 0
    good = np.where(flagged, np.nan, rows["frequency_hz"])
    for channel in range(track.channels):
        own = rows["channel"] == channel if track.channels > 1 else slice(None)
        label = (
            f"channel {channel}" if 1 < track.channels <= MAX_LABELS else "result" * (not channel)
        )
        axes.plot(rows["time_s"][own], good[own], ".-", linewidth=0.7, markersize=2, label=label)
    if "uncertainty_hz" in track.columns:
        bars = rows[~flagged]
        style: dict[str, Any] = {
            "fmt": "none",
            "elinewidth": 0.7,
            "alpha": 0.5,
            "label": "standard error",
        }
        axes.errorbar(bars["time_s"], bars["frequency_hz"], bars["uncertainty_hz"], **style)
    if flagged.any():
        bad = rows[flagged]
        hertz = bad["frequency_hz"]
        if "uncertainty_hz" in track.columns and not flagged.all():
            # A wild result would shrink the bars to nothing, so it is drawn at their edge.
            hertz = np.clip(hertz, *axes.get_ylim())
        axes.plot(
            bad["time_s"],
            hertz,
            "x",
            color="C3" if track.channels == 1 else "k",
            ms=4,
            label="flagged",
        )
    if len(axes.get_legend_handles_labels()[0]) > 1:
        axes.legend()
    axes.ticklabel_format(useOffset=False)
    axes.set_title(title, parse_math=False)
    return figure


def _thinned(track: Track) -> np.ndarray:
    """Of a long track, each stretch's lowest and highest result and its most flagged one."""
    if len(track) <= MAX_POINTS:
        return track.rows()
    kept = []
    for block in track.blocks(3 * len(track) // MAX_POINTS * track.channels):
        for own in (block[channel :: track.channels] for channel in range(track.channels)):
            hertz = own["frequency_hz"]
            kept.append(own[np.unique([hertz.argmin(), hertz.argmax(), own["flags"].argmax()])])
    return np.concatenate(kept)


def plot_error_against_snr(comparison: Comparison) -> Figure:
    figure, axes = new_figure("SNR, dB", "RMS error, Hz")
    for number, entry in enumerate(comparison.cores):
        snr = [point.snr_db for point in entry.curve]
        errors = [point.rms_error_hz for point in entry.curve]
        bounds = [point.bound_hz for point in entry.curve]
        axes.semilogy(snr, errors, "o-", color=f"C{number}", ms=4, label=entry.label)
        axes.semilogy(snr, bounds, "--", color=f"C{number}", lw=1, label=f"bound for {entry.label}")
    _centre_lines([entry.core.band_centre_error_hz for entry in comparison.cores], axes)
    lows, highs = zip(*(entry.signal.snr_db for entry in comparison.cores), strict=True)
    if max(lows) < min(highs):
        axes.axvspan(max(lows), min(highs), color="0.94", zorder=0, label="SNR within the spec")
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_stated_error(stated: Manifest) -> Figure:
    figure, axes = new_figure("SNR, dB", "RMS error, Hz", height=3.2)
    points = stated.error_against_snr
    snr = [point.snr_db for point in points]
    axes.semilogy(snr, [point.rms_error_hz for point in points], "o-", ms=4, label="this core")
    axes.semilogy(snr, [point.bound_hz for point in points], "_--", c="0.3", lw=1, label="bound")
    _centre_lines([stated.band_centre_error_hz], axes)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_across_the_band(stated: Manifest) -> Figure:
    figure, errors = new_figure(
        "frequency, Hz", "RMS error with no flag, Hz", columns=2, height=3.2
    )
    flags = figure.axes[1]
    flags.set_ylabel("flagged, %")
    series = [(stated.error_against_snr[0].snr_db, stated.error_against_frequency)]
    if stated.clear_snr_db not in (None, series[0][0]):
        series.append((stated.clear_snr_db or 0, stated.clear_error_against_frequency))
    for number, (snr_db, parts) in enumerate(series):
        edges = [parts[0].low_hz, *(part.high_hz for part in parts)]
        style: dict[str, Any] = {
            "baseline": None,
            "color": f"C{number}",
            "linewidth": 1.5,
            "clip_on": False,
        }
        errors.stairs([part.rms_error_hz for part in parts], edges, label=f"{snr_db:g} dB", **style)
        flags.stairs([100 * part.flagged for part in parts], edges, **style)
    errors.axhline(stated.rms_error_hz, color="0.3", linestyle=":", label="stated")
    errors.set_ylim(0, 1.1 * errors.get_ylim()[1])
    flags.set_ylim(0, max(flags.get_ylim()[1], 1))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_error_against_area(comparison: Comparison) -> Figure:
    area = f"{DEVICES[comparison.device].lut_name} on {comparison.device}"
    figure, axes = new_figure(area, f"RMS error at {comparison.snr_db:g} dB, Hz")
    for number, entry in enumerate(comparison.cores):
        lut, colour = entry.resources.lut, f"C{number}"
        label = f"{entry.label}, {entry.resources.bram} block RAM"
        errors = entry.accuracy.rms_error_hz, entry.accuracy.bound_hz
        axes.semilogy([lut, lut], errors, "_--", color=colour, lw=1, ms=12)
        axes.semilogy(lut, errors[0], "o", color=colour, ms=8, label=label)
    axes.plot([], [], "_", color="0.3", ms=12, label="each core's bound")
    _centre_lines([entry.core.band_centre_error_hz for entry in comparison.cores], axes)
    axes.set_xlim(0, 1.2 * max(entry.resources.lut for entry in comparison.cores))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plot_front(points: list[Point], front: list[Point], signal: Signal, device: str) -> Figure:
    area = f"{DEVICES[device].lut_name} on {device}"
    figure, axes = new_figure(area, f"RMS error at {signal.snr_db[0]:g} dB, Hz")
    methods = list(dict.fromkeys(point.method for point in points))
    for optimize, marker in (("area", "o"), ("speed", "^")):
        for number, method in enumerate(methods):
            some = [p for p in points if (p.optimize, p.method) == (optimize, method)]
            style = {"color": f"C{number}", "label": f"{method}, {optimize}"}
            axes.loglog([p.lut for p in some], [p.rms_error_hz for p in some], marker, **style)
        edge = [p for p in front if p.optimize == optimize]
        label = "the fronts" if optimize == "area" else None
        axes.step(
            [p.lut for p in edge],
            [p.rms_error_hz for p in edge],
            "0.2",
            where="post",
            lw=1,
            label=label,
        )
    axes.plot(
        [p.lut for p in front],
        [p.bound_hz for p in front],
        "_",
        color="0.3",
        ms=10,
        label="bound, for the fronts",
    )
    _centre_lines([band_centre_error(signal.band)], axes)
    plain_ticks(axes.xaxis)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def plain_ticks(axis: Axis) -> None:
    """On a logarithmic axis."""
    low, high = axis.get_view_interval()
    dense = (1, 1.5, 2, 3, 5, 7) if high < 20 * low else (1, 2, 5) if high < 1000 * low else (1,)
    axis.set_major_locator(AutoLocator() if high < 3 * low else LogLocator(subs=dense))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def _centre_lines(errors: list[float], axes: Axes) -> None:
    for number, error in enumerate(set(errors)):
        label = None if number else "answering the band's centre"
        axes.axhline(error, color="0.3", linestyle=":", label=label)
    plain_ticks(axes.yaxis)
