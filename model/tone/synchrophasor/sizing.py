"""A synchrophasor core's filter, word lengths and limits."""

import math
from functools import reduce

import numpy as np

from ...arrays import Floats
from ...blocks.cic import CicDecimator
from ...checks.check import Limit, Term, at_least, at_most, band_checks, check
from ...checks.flags import Flag
from ...core.interface import InputLayout
from ...errors import BadInput
from ...fixed.cordic import Cordic
from ...fixed.kernel import Kernel
from ...fixed.numpy_backend import evaluate
from ...fixed.scaling import Scaling
from ...signals.converter import capture
from ...signals.seeds import Purpose, generator
from ...signals.trials import Trials
from ...spec import AskedToneSpec, PhaseSpec
from ...spec.sections import OutputKeys
from ..sizing.layout import Layout
from ..sizing.readouts import READOUTS, size_droop
from ..sizing.thresholds import LEVEL_MARGIN, RAIL
from .conformance import Bench
from .design import PhasorFilter, Smoothness, SynchrophasorDesign
from .standard import RAMP_HZ_PER_S, Standard

# With this many samples a cycle, the nearest harmonic that folds onto the fundamental is the 7th.
MIN_SAMPLES_PER_CYCLE, MAX_SAMPLES_PER_CYCLE = 8, 64
# The only order whose delay leaves each instant on a decimated sample.
CIC_ORDER = 2
# The weakest tone's amplitude has this many bits. Rounding is then below the noise.
AMPLITUDE_BITS, TAP_BITS, CORDIC_STEPS, RESULT_SPARE_BITS = 19, 16, 19, 1
# Class M's filter is a Kaiser-windowed sinc over this many reporting periods, with its cutoff at
# this many times the root of the fastest modulation. Both are shares of the reporting rate.
M_PERIODS, M_CUTOFF = 10, 0.74
# Kaiser's beta, for each unit of the gap from there to the interference at half that rate.
M_BETA = 20
NULL_BITS = 7
# Each limit is this far above the most that any allowed signal reached.
LIMIT_MARGIN, DEVIATION_MARGIN = 1.35, 1.04
TRIAL_TONES = 1500
# A result may lie this far beyond the band.
BAND_MARGIN_HZ = 0.1
SIZE_BITS = 10


def design_synchrophasor(asked: AskedToneSpec) -> tuple[PhaseSpec, SynchrophasorDesign]:
    standard = Standard.of(asked)
    rate, asked = asked.signal.sample_rate, _widened(asked, standard)
    hop = round(rate / standard.reporting_rate)
    whole = math.gcd(hop, round(rate / standard.nominal_hz))
    # Class P's short window has time for twice as many.
    most = rate / standard.nominal_hz / (MIN_SAMPLES_PER_CYCLE * (2 - standard.is_measurement))
    decimation = max(d for d in range(1, max(int(most), 1) + 1) if not whole % d)
    cycle, hop = round(rate / standard.nominal_hz / decimation), hop // decimation
    if not MIN_SAMPLES_PER_CYCLE <= cycle <= MAX_SAMPLES_PER_CYCLE:
        raise BadInput(
            f"signal.sample_rate gives {cycle * decimation} samples a cycle: goal.standard needs "
            f"a multiple of some number from {MIN_SAMPLES_PER_CYCLE} to {MAX_SAMPLES_PER_CYCLE}"
        )
    spacing = hop if standard.is_measurement else cycle
    lowpass = _class_m_filter(standard, hop) if standard.is_measurement else _class_p_filter(cycle)
    reach = len(lowpass) // 2 + spacing * standard.is_measurement
    # A result's last sample comes one short of a whole number of periods after its instant.
    ahead = -(-(reach + 1) // hop) * hop - 1
    lowpass = np.pad(lowpass, (0, ahead - reach))
    length = len(lowpass) + (_phasors(standard) - 1) * spacing
    spec = PhaseSpec.of(asked, method="phase", frame=length, decimation=decimation, frames=1)
    decimator = Layout.of(spec).decimator(
        order=CIC_ORDER if decimation * spec.input.transfers_per_sample > 1 else 1
    )
    weakest = spec.signal.amplitudes[0] * decimator.full_scale
    decimator = decimator.changed(shift=AMPLITUDE_BITS - math.ceil(math.log2(weakest)))
    centre = len(lowpass) - 1 - ahead + spacing * standard.is_measurement
    design = _design(spec, standard, decimator, lowpass, centre, spacing, hop)
    window = design.window.length
    if (spec.goal.window_s or math.inf) < window / spec.input_rate:
        raise BadInput(
            f"goal.window_s is too short: {standard.name} needs {window / spec.input_rate:.3g}",
            {"goal.window_s": None},
        )
    design = design.changed(settling_results=(window - 1) // design.samples_per_result)
    return spec, _with_limits(spec, design)


def check_standard(spec: AskedToneSpec) -> None:
    standard = Standard.of(spec)
    signal, chosen = spec.signal, set(spec.core.unusual()) - {"method", "optimize"}
    # A resolved spec names the layout that this module will find again.
    chosen -= {"frame", "decimation", "frames"} if spec.core.frames == 1 else set()
    given = {
        "signal.complex": signal.is_complex,
        "signal.decay_s": signal.decay_s,
        "input.packets": spec.input.packets,
        f"input.format = {spec.input.format!r}": spec.input.is_stream,
        f"core.method = {spec.core.method!r}": spec.core.method not in (None, "phase"),
        **{f"core.{key}": True for key in sorted(chosen)},
        **{
            f"the field {name}": name in spec.output.fields for name in ("uncertainty_hz", "snr_db")
        },
    }
    for what in (what for what, is_given in given.items() if is_given):
        raise BadInput(f"{what} cannot be had with goal.standard")
    whole = math.lcm(standard.nominal_hz, round(standard.reporting_rate))
    if signal.sample_rate % whole:
        raise BadInput(
            f"signal.sample_rate = {signal.sample_rate:.10g}: goal.standard needs a multiple of "
            f"{whole}, so that each cycle and each report has a whole number of samples"
        )


def _widened(spec: AskedToneSpec, standard: Standard) -> AskedToneSpec:
    signal, nominal = spec.signal, standard.nominal_hz
    reach = max(standard.range_hz, signal.band[1] - nominal)
    drift = max(signal.drift_hz_per_s or 0, RAMP_HZ_PER_S)
    return spec.changed(
        signal=signal.changed(band=(nominal - reach, nominal + reach), drift_hz_per_s=drift),
        output=OutputKeys(fields=tuple(dict.fromkeys([*spec.output.fields, *READOUTS]))),
        goal=spec.goal.changed(results_per_second=standard.reporting_rate),
    )


def _half_cycle(cycle: int, length: int) -> Floats:
    """A moving sum of about half a cycle, whose ends are trimmed to put a null at the image."""
    turning = np.cos(2 * math.tau / cycle * (np.arange(length) - (length - 1) / 2))
    end = -turning[1:-1].sum() / (2 * turning[0])
    return np.array([end, *np.ones(length - 2), end])


def _class_p_filter(cycle: int) -> Floats:
    """It has a null at each harmonic, and three at the image."""
    halves = (_half_cycle(cycle, length) for length in (cycle // 2 + 1, -(-cycle // 2)))
    return reduce(np.convolve, halves, np.ones(cycle))


def _differences(standard: Standard, spacing_s: float) -> list[tuple[tuple[int, ...], int]]:
    """Weights for the changes between phasors, and their fraction bits.

    Each is blind to a steady ramp. The longest also has nulls across the allowed modulations, and
    the others see the steps that it misses by its symmetry.
    """
    count, long = _phasors(standard) - 1, np.array([1.0, -1])
    nulls = count // 2 - 1
    # The zeros of a Chebyshev polynomial leave the least between them.
    for share in np.cos(np.pi * (np.arange(nulls) + 0.5) / (2 * nulls + 2)):
        turning = math.cos(math.tau * share * standard.modulation_hz * spacing_s)
        long = np.convolve(long, np.rint(np.array([1, -2 * turning, 1]) * 2**NULL_BITS))
    short = [
        (*[0] * start, 1, -2, 1, *[0] * (count - 3 - start)) for start in (count - 3, count - 4)
    ]
    return [*((weights, 0) for weights in short), (tuple(map(int, long)), nulls * NULL_BITS)]


def _phasors(standard: Standard) -> int:
    """Class M allows faster modulation, and needs more to tell a step from it."""
    return 7 if standard.is_measurement else 5


def _class_m_filter(standard: Standard, hop: int) -> Floats:
    passband = max(standard.modulation_hz / standard.reporting_rate, 0.1)
    time = np.arange(1 - M_PERIODS * hop // 2, M_PERIODS * hop // 2) / hop
    return (
        np.sinc(2 * M_CUTOFF * math.sqrt(passband) * time)
        * np.kaiser(len(time) + 2, M_BETA * (0.5 - passband))[1:-1]
    )


def _design(
    spec: PhaseSpec,
    standard: Standard,
    decimator: CicDecimator,
    lowpass: Floats,
    centre: int,
    spacing: int,
    hop: int,
) -> SynchrophasorDesign:
    """Only its band is checked so far. `centre` is the filter's, among its own taps."""
    rate, half, padding = (
        spec.signal.sample_rate,
        1 << TAP_BITS - 1,
        (_phasors(standard) - 1) * spacing,
    )
    nominal, time = standard.nominal_hz / rate, np.arange(len(lowpass)) - centre
    turning = np.exp(-1j * math.tau * nominal * decimator.decimation * time)
    taps = np.round(lowpass / lowpass.max() * (half - 1) * turning)
    cordic, length, table = (
        Cordic.with_phase(CORDIC_STEPS),
        len(lowpass) + padding,
        np.pad(taps, padding),
    )
    result_bits = (
        cordic.phase_bits + (spacing * decimator.decimation).bit_length() + RESULT_SPARE_BITS
    )
    band = np.add(spec.signal.band, (-BAND_MARGIN_HZ, BAND_MARGIN_HZ)) / rate

    def gain(frequency: Floats) -> Floats:
        decimated = decimator.frequency(frequency)
        waves = np.exp(1j * math.tau * np.outer(decimated, time))
        return np.abs(waves @ taps) / (4 * half) * decimator.gain(decimated)

    droop, left = size_droop(gain, tuple(band), result_bits)
    return SynchrophasorDesign(
        input=InputLayout.of(spec),
        fields=spec.output.fields,
        decimator=decimator,
        lead_in=0,
        hop=hop,
        standard=standard.name,
        length=length,
        instant=centre + padding - spacing * standard.is_measurement,
        filter=PhasorFilter(
            taps=tuple((part + half).astype(int).tolist() for part in (table.real, table.imag)),
            phasors=_phasors(standard),
            bits=TAP_BITS,
            spacing=spacing,
            cordic=cordic,
            radius=math.ceil(np.abs(taps).sum() / (2 * half) * decimator.full_scale) + 2 * length,
        ),
        looks_ahead=standard.is_measurement,
        nominal_advance=round(nominal * spacing * decimator.decimation % 1 * 2**cordic.phase_bits),
        result_bits=result_bits,
        nominal=round(nominal * 2**result_bits + 0.5),
        step_gain=Scaling.near(
            2 ** (result_bits - cordic.phase_bits - 1) / (spacing * decimator.decimation),
            cordic.phase_bits,
        ),
        droop=droop,
        amplitude_scale=left / (cordic.gain * decimator.full_scale),
        smoothness=tuple(
            Smoothness(weights=weights, shift=shift)
            for weights, shift in _differences(standard, spacing * decimator.decimation / rate)
        ),
        size_shift=max(AMPLITUDE_BITS - SIZE_BITS, 0),
        clip_level=int(
            RAIL * decimator.gain(np.array(nominal * decimator.decimation)) * decimator.span[1]
        ),
        checks=tuple(band_checks(*np.rint(band * 2**result_bits))),
    )


def _with_limits(spec: PhaseSpec, design: SynchrophasorDesign) -> SynchrophasorDesign:
    """Just beyond what the standard's sustained tests reach, and the spec's own tones."""
    bench, rng = Bench(spec, design.interface, Purpose.SIZING), generator(spec.seed, Purpose.SIZING)
    windows = [
        design.framed(bench.inputs(one, number)[0])[design.settling_results :]
        for some, _ in bench.sustained().values()
        for one in some
        for number in range(2)
    ]
    alone, signal = design.without_overlap(), spec.signal.narrowed(spec.signal.snr_db[0])
    length = alone.samples_per_result
    trials = Trials(spec, signal, at_limits=True, swell_window=length)
    for _, waves in trials.batches(rng, TRIAL_TONES, length, length - 1 - alone.window.delay):
        windows.append(alone.framed(capture(spec, waves, rng).ravel()))
    k = Kernel(frame=design.length)
    wanted = design.statistics(k, design.trajectory(k))
    found = dict(
        zip(
            wanted,
            evaluate(k, list(wanted.values()), {"samples": np.concatenate(windows)}),
            strict=True,
        )
    )

    def in_proportion(name: str, margin: float) -> Limit:
        ratio = margin * float((found[name] / found["length"]).max())
        return at_most(name, Term.ratio("length", ratio, DEVIATION_MARGIN * ratio))

    def fixed(name: str) -> Limit:
        return at_most(name, LIMIT_MARGIN * found[name].max())

    limits = [in_proportion("deviation", DEVIATION_MARGIN)]
    for number in range(len(design.smoothness)):
        limits += [fixed(f"turning {number}"), in_proportion(f"swelling {number}", LIMIT_MARGIN)]
    checks = (
        check("too weak", at_least("length", int(found["length"].min() / LEVEL_MARGIN))),
        *(check(limit.statistic, limit) for limit in limits),
        *design.checks,
        check("clipping", fixed("excess"), flag=Flag.CLIPPED),
    )
    return design.changed(checks=checks)
