"""Cores side by side: the figures, their table, and the verdict."""

from collections.abc import Callable
from dataclasses import dataclass

from ...model.core.accuracy import Accuracy
from ...model.spec import Signal
from ...model.store.built import Manifest
from ...synth.devices import DEVICES
from .synthesis import Synthesis

# Errors within this ratio cannot be told apart by a few thousand trials.
TIE = 1.03


@dataclass(frozen=True)
class Entry:
    label: str
    core: Manifest
    signal: Signal
    observation_s: float
    accuracy: Accuracy
    """At the comparison's SNR."""
    curve: list[Accuracy]
    resources: Synthesis


@dataclass(frozen=True)
class Comparison:
    device: str
    snr_db: float
    cores: list[Entry]
    tools: dict[str, str]

    def table(self) -> list[tuple[str, list[str]]]:
        """A heading and a value for each core, on each row."""
        rows: dict[str, Callable[[Entry], object]] = {
            "estimator": lambda e: e.core.summary,
            "samples a result": lambda e: e.core.samples_per_result,
            f"RMS error at {self.snr_db:g} dB, Hz": lambda e: f"{e.accuracy.rms_error_hz:.3g}",
            "Cramér–Rao bound, Hz": lambda e: f"{e.accuracy.bound_hz:.3g}",
            "error over the bound": lambda e: f"{e.accuracy.over_bound:.2f}",
            "results flagged": lambda e: f"{e.accuracy.flagged:.1%}",
            "answering the centre, Hz": lambda e: f"{e.core.band_centre_error_hz:.3g}",
            "latency, clocks": lambda e: e.core.latency_cycles,
            "clocks a result": lambda e: e.core.cycles_per_result,
            "clocks a sample, from an ADC": lambda e: e.core.cycles_per_sample,
        }
        table = [(title, [str(cell(e)) for e in self.cores]) for title, cell in rows.items()]
        used = [entry.resources.rows() for entry in self.cores]
        return table + [(title, [each[title] for each in used]) for title in used[0]]

    def verdict(self) -> list[str]:
        remarks = [f"{e.label} {text}." for e in self.cores for text in e.resources.remarks()]
        if len(self.cores) < 2:
            return remarks
        lut = DEVICES[self.device].lut_name
        lines = [
            f"Least error at {self.snr_db:g} dB: "
            f"{self._lowest(lambda e: e.accuracy.rms_error_hz, TIE)}.",
            f"Nearest its own bound: {self._lowest(lambda e: e.accuracy.over_bound, TIE)}.",
            f"Fewest {lut}: {self._lowest(lambda e: e.resources.lut)}.",
            f"Shortest latency: {self._lowest(lambda e: e.core.latency_cycles)}.",
        ]
        if len({e.signal.band for e in self.cores}) == 1:
            lines[1:1] = self._other_winners()
        if len({e.signal for e in self.cores}) > 1:
            lines.append("The specs differ, and each core was measured on its own signal.")
        if len({e.observation_s for e in self.cores}) > 1:
            lines.append("The cores observe for different times, so their bounds differ.")
        return lines + remarks

    def _other_winners(self) -> list[str]:
        winners: dict[str, list[str]] = {}
        usual = self._lowest(lambda e: e.accuracy.rms_error_hz, TIE)
        for index, point in enumerate(self.cores[0].curve):
            errors = {e.label: e.curve[index].rms_error_hz for e in self.cores}
            if (winner := _lowest_of(errors, TIE)) != usual:
                winners.setdefault(winner, []).append(f"{point.snr_db:g}")
        return [f"Least error at {', '.join(at)} dB: {who}." for who, at in winners.items()]

    def _lowest(self, figure: Callable[[Entry], float], tie: float = 1) -> str:
        return _lowest_of({e.label: figure(e) for e in self.cores}, tie)


def _lowest_of(figures: dict[str, float], tie: float) -> str:
    best = min(figures.values())
    return " and ".join(label for label, figure in figures.items() if figure <= best * tie)
