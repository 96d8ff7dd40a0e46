"""Running the standard's tests on a core, and how much of each limit it uses."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Ints
from ...core.accuracy import Engine
from ...core.interface import Interface
from ...errors import CheckFailed, Remedy
from ...fixed.frozen import Frozen
from ...signals.converter import capture
from ...signals.seeds import Purpose, generator
from ...signals.tones import HEADROOM, white_noise
from ...spec import Spec
from . import signals
from .signals import Signal
from .standard import LEVELS, PHASE_STEP, STEP, Limits, Standard

QUANTITIES = (
    ("total vector error", "%", 100),
    ("frequency error", "mHz", 1000),
    ("rate error", "Hz/s", 1),
)
# The top of the range of levels stays this far below full scale.
MAX_LEVEL = 1.2 * HEADROOM


class Margin(Frozen):
    test: str
    quantity: str
    unit: str
    worst: float
    limit: float

    @property
    def used(self) -> float:
        return self.worst / self.limit


class Reports(NamedTuple):
    """One signal's results, beside the truth."""

    time: Floats
    phasor: Floats
    """Relative to the nominal frequency, the rated amplitude and the signal's phase at rest."""
    errors: Floats
    """A row for each of `Limits`."""
    flags: Ints


class Bench:
    """Plays signals at the spec's worst SNR and DC, rated at each end of its levels in turn."""

    def __init__(self, spec: Spec, interface: Interface, purpose: Purpose) -> None:
        self.standard, self._spec, self._interface = Standard.of(spec), spec, interface
        self._rng = generator(spec.seed, purpose)

    def sustained(self) -> dict[str, tuple[list[Signal], Limits]]:
        """The tests that have no step, during which no result may be flagged."""
        standard, rate = self.standard, self._spec.signal.sample_rate
        tests = {
            "steady": (signals.steady(standard), standard.steady),
            "harmonics": (signals.harmonics(standard, rate), standard.with_a_harmonic),
            "modulation": (signals.modulated(standard), standard.modulated),
            "ramp": (signals.ramps(standard), standard.ramping),
        }
        if standard.is_measurement:
            tests["interference"] = signals.interfered_with(standard), standard.interfered_with
        return {name: (list(some), limits) for name, (some, limits) in tests.items()}

    def inputs(self, signal: Signal, number: int) -> tuple[Ints, Floats, complex]:
        """Its transfers, the judged results' instants, and its phasor at rest."""
        spec, interface, rng = self._spec, self._interface, self._rng
        early = interface.settling_results
        results = early + math.floor(signal.seconds * interface.results_per_second + 1e-9) + 1
        instants = interface.instants(np.arange(early, results))
        time = (np.arange(results * interface.hop) - instants[0]) / interface.input.rate
        rated = min(spec.signal.amplitudes[number % 2], MAX_LEVEL / LEVELS[1] - spec.signal.dc)
        phase, other_phase = rng.uniform(0, math.tau, 2)
        angle = math.tau * self.standard.nominal_hz * time + signal.motion(time)[0] + phase
        wave = signal.size(time) * np.cos(angle)
        wave += signal.other[1] * np.cos(math.tau * signal.other[0] * time + other_phase)
        oversampling = interface.input.transfers_per_sample
        noise = white_noise(rng, 1, len(time) // oversampling, oversampling)
        wave = rated * (wave + math.sqrt(0.5 * 10 ** (-spec.signal.snr_db[0] / 10)) * noise)
        samples = capture(spec, wave + rng.choice([-1, 1]) * spec.signal.dc, rng)[0]
        return samples, (instants - instants[0]) / interface.input.rate, rated * np.exp(1j * phase)

    def play(self, engine: Engine, some: Sequence[Signal]) -> Iterator[Reports]:
        interface, played = self._interface, [self.inputs(one, n) for n, one in enumerate(some)]
        if not played:
            return
        words, flags = engine(np.concatenate([samples for samples, _, _ in played]))
        values = dict(
            zip((f.name for f in interface.fields), interface.values(words).T, strict=True)
        )
        ends = np.cumsum([len(samples) // interface.hop for samples, _, _ in played])
        for signal, (_, time, at_rest), end in zip(some, played, ends, strict=True):
            found = {name: column[end - len(time) : end] for name, column in values.items()}
            turned = found["phase_rad"] - math.tau * self.standard.nominal_hz * time
            phasor = found["amplitude"] * np.exp(1j * turned) / at_rest
            angle, offset, rate = signal.motion(time)
            errors = [
                phasor / (signal.size(time) * np.exp(1j * angle)) - 1,
                found["frequency_hz"] - self.standard.nominal_hz - offset,
                found["rate_hz_per_s"] - rate,
            ]
            yield Reports(time, phasor, np.abs(errors), flags[end - len(time) : end])


def conformance(spec: Spec, interface: Interface, engine: Engine) -> list[Margin]:
    """Raises `CheckFailed` at a miss."""
    bench, margins = Bench(spec, interface, Purpose.MEASURING), []
    for test, (some, limits) in bench.sustained().items():
        if reports := list(bench.play(engine, some)):
            worst = np.hstack([each.errors for each in reports]).max(axis=1)
            margins += [
                Margin(
                    test=test, quantity=quantity, unit=unit, worst=scale * w, limit=scale * limit
                )
                for (quantity, unit, scale), w, limit in zip(QUANTITIES, worst, limits, strict=True)
                if limit
            ]
            require_within_limits(bench.standard, margins)
            if flagged := sum(np.count_nonzero(each.flags) for each in reports):
                raise CheckFailed(
                    f"{bench.standard.name} is missed: its {test} test has {flagged} flags"
                )
    for test, sizes in (("amplitude step", (STEP, 0)), ("phase step", (0, PHASE_STEP))):
        both = [
            _step_response(bench, engine, interface, sign * np.array(sizes)) for sign in (1, -1)
        ]
        margins += _step_margins(test, bench.standard, np.max(both, axis=0))
    require_within_limits(bench.standard, margins)
    return margins


def latency_margin(spec: Spec, interface: Interface, working_s: float) -> Margin:
    """From a result's instant until it leaves the core."""
    standard, seconds = Standard.of(spec), interface.delay / interface.input.rate + working_s
    limit = standard.periods / standard.reporting_rate
    margin = Margin(
        test="reporting", quantity="latency", unit="ms", worst=1e3 * seconds, limit=1e3 * limit
    )
    require_within_limits(standard, [margin])
    return margin


def require_within_limits(standard: Standard, margins: Iterable[Margin]) -> None:
    worst = max(margins, key=lambda margin: margin.used)
    if worst.used > 1:
        remedies: list[Remedy] = [
            {"signal.snr_db": None, "signal.level_dbfs": None, "input.bits": None}
        ]
        if worst.unit == "ms":
            remedies = [{"input.clock_hz": None}, {"goal.results_per_second": None}]
        raise CheckFailed(
            f"{standard.name} is missed: in the {worst.test} test, the {worst.quantity} is "
            f"{worst.worst:.3g} {worst.unit}, and the limit is {worst.limit:.3g}",
            *remedies,
        )


def _step_response(bench: Bench, engine: Engine, interface: Interface, sizes: Floats) -> Floats:
    """Each error's seconds beyond its limit, the delay and the overshoot."""
    standard, period = bench.standard, 1 / bench.standard.reporting_rate
    reach = max(interface.delay, interface.window - interface.delay) / interface.input.rate
    some = list(signals.steps(standard, tuple(sizes), math.ceil(reach / period + 1) * period))
    reports = list(bench.play(engine, some))
    time = np.concatenate([r.time - one.step[0] for r, one in zip(reports, some, strict=True)])
    order = np.argsort(time)
    time, phasor = time[order], np.concatenate([each.phasor for each in reports])[order]
    errors = np.hstack([each.errors for each in reports])[:, order]
    beyond = [time[row > limit] for row, limit in zip(errors, standard.steady, strict=True)]
    # Each end of the response lies somewhere before the next moment that was tried.
    seconds = [np.ptp(each) + period / signals.STEP_MOMENTS if len(each) else 0 for each in beyond]
    share = (np.abs(phasor) - 1) / sizes[0] if sizes[0] else np.angle(phasor) / sizes[1]
    halfway = np.interp(0.5, np.maximum.accumulate(share), time)
    return np.array([*seconds, abs(halfway), max(share.max() - 1, -share.min())])


def _step_margins(test: str, standard: Standard, worst: Floats) -> list[Margin]:
    rows = [(f"response time of the {name}", "ms", 1e3) for name, _, _ in QUANTITIES]
    rows += [("delay", "ms", 1e3), ("overshoot", "%", 100)]
    limits = [*standard.response_s, standard.step_delay_s, standard.overshoot]
    return [
        Margin(test=test, quantity=quantity, unit=unit, worst=scale * value, limit=scale * limit)
        for (quantity, unit, scale), value, limit in zip(rows, worst, limits, strict=True)
        if limit
    ]
