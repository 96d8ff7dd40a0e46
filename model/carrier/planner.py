"""Choosing what a carrier's spec leaves out, and making its Design."""

import logging
import math

from ..checks.check import at_most, check
from ..checks.flags import FLAGS_FIELD
from ..core.accuracy import measure
from ..core.goals import MAX_RETRIES, rate_missed, samples_at_rate
from ..errors import BadInput, Remedy, rounded
from ..files.cache import cache_folder
from ..signals.carriers import Scene
from ..signals.seeds import Purpose, generator
from ..spec import (
    AskedCarrierSpec,
    AutocorrSpec,
    Goal,
    ResnetSpec,
    ResolvedCarrierSpec,
    ResolvedSpec,
    SpectralSpec,
)
from ..spec.asked import MAX_FRAMES
from .base import CentredDesign
from .corrector import Corrector
from .design import CarrierDesign
from .resnet.network import Leveller
from .resnet.quantise import quantise
from .resnet.recipes import GENERAL_SCENE, Recipe, in_the_field
from .resnet.shipped import load_shipped
from .resnet.weights import Trained
from .sizing import size_lags
from .spectral.sizing import design_spectral

log = logging.getLogger(__name__)

# The frame that the shipped network is trained on, and the shortest at which the lags take a
# sample on every clock.
USUAL_FRAME = 1024
# Two of the correlator's blocks, each of which sets the gain of the next.
SHORTEST_FRAME = 64
# Whole results are simulated, so this bounds the time and memory of a build.
MAX_SAMPLES = 1 << 20
# A trial must beat the goal by this factor, for the scatter between it and the final measurement.
TRIAL_MARGIN = 1.1
# The symbols' own luck leaves about this error in a usual frame, in cycles per sample. With no
# goal, a narrow band gets enough frames to bring that to this share of it.
FRAME_ERROR, USUAL_SHARE = 0.003, 1 / 20
# A network is slow to run and to simulate, so it gets no more frames than this unasked.
MAX_NETWORK_FRAMES = 16
# The longest weights and activations. The model relies on it to hold every sum exactly in a float.
NETWORK_BITS = 8
# Variants try word lengths around each method's default.
VARIANT_LAG_BITS, VARIANT_NETWORK_BITS = (3, 4, 5), (6, 8)
# Beside a network the lags only set flags, from short samples of this size.
GUARD_SIZE_BITS = 3
# Enough, starting from the shipped model.
OWN_MODEL_STEPS = 2500
# Below the shipped model's own learning rate, since this training only adjusts it.
OWN_MODEL_RATE = 0.003
# Keeps floating-point error from putting a range outside one that it equals.
RANGE_SLACK = 1e-9
# A network may differ from the lags by their margin and this many cycles per sample.
MAX_DISAGREEMENT = 0.02
# Dither costs area, and error in much noise. It is used where the bias is this many stated errors.
MAX_BIAS, BIAS_SAMPLES = 1.5, 1_000_000
MAX_CORRECTED = 1 << 15


def design_carrier(spec: AskedCarrierSpec) -> tuple[ResolvedCarrierSpec, CentredDesign]:
    """The spec with every choice made, and its Design."""
    check_spec(spec)
    if spec.core.method is None and spec.core.activation_bits:
        spec = spec.with_core(method="autocorr")
    resolved, design = _long_enough(spec.with_core(method=spec.core.method or "spectral"))
    if not spec.output.corrected:
        return resolved, design
    if design.samples_per_result > MAX_CORRECTED:
        raise BadInput(
            f"output.corrected holds each result's samples, and a result has "
            f"{design.samples_per_result}: the limit is {MAX_CORRECTED}",
            {"core.frames": MAX_CORRECTED // resolved.core.frame},
            {"goal.results_per_second": rounded(1.01 * spec.signal.sample_rate / MAX_CORRECTED)},
        )
    return resolved, design.changed(corrector=Corrector.for_bits(spec.input.bits))


def coarser_method(spec: ResolvedSpec) -> Remedy:
    """The lags need no line and few clocks. They pass filtered noise, so the user must ask."""
    return {"core.method": "autocorr"} if spec.core.method == "spectral" else {}


def _long_enough(spec: AskedCarrierSpec) -> tuple[ResolvedCarrierSpec, CentredDesign]:
    frame, frames, max_frames = _layout(spec)
    goal = spec.goal.planned_error_hz
    resolved, design = _designed(spec, frame, frames)
    for _ in range(MAX_RETRIES):
        if goal is None or frames >= max_frames:
            break
        # Another seed, so that the final measurement is not the one that chose the length.
        trial = resolved.changed(seed=spec.seed ^ 1)
        error_hz = measure(trial, design, spec.signal.snr_db[0]).rms_error_hz
        shortfall = TRIAL_MARGIN * error_hz / goal
        if shortfall <= 1:
            break
        frames = min(math.ceil(frames * shortfall**2), max_frames)
        resolved, design = _designed(spec, frame, frames)
    return resolved, design


def variants(spec: AskedCarrierSpec) -> list[AskedCarrierSpec]:
    """Every method, some at several word lengths, for the same observation."""
    check_spec(spec.with_core(method=None, activation_bits=None, weight_bits=None))
    frame, frames, _ = _layout(spec)
    spec = spec.with_core(frame=frame, frames=frames, weight_bits=None)
    spec = spec.model_copy(update={"goal": Goal()})
    lags = [spec.with_core(method="autocorr", activation_bits=bits) for bits in VARIANT_LAG_BITS]
    spectral = spec.with_core(method="spectral", activation_bits=None)
    if set(spec.output.fields) - {FLAGS_FIELD}:
        return [spectral]
    return [spectral, *lags] + [
        spec.with_core(method="resnet", weight_bits=bits, activation_bits=bits, optimize="area")
        for bits in VARIANT_NETWORK_BITS
    ]


def check_spec(spec: AskedCarrierSpec) -> None:
    """Refuse what the spec alone rules out. It takes no time."""
    core = spec.core
    if core.decimation not in (None, 1):
        raise BadInput(f"core.decimation = {core.decimation}: must be 1 for signal.kind = 'cfo'")
    if core.frame and (core.frame.bit_count() != 1 or core.frame < SHORTEST_FRAME):
        raise BadInput(
            f"core.frame = {core.frame}: must be a power of two from {SHORTEST_FRAME} to 4096 "
            "for signal.kind = 'cfo'"
        )
    if (samples := (core.frame or USUAL_FRAME) * (core.frames or 1)) > MAX_SAMPLES:
        raise BadInput(f"core.frame times core.frames is {samples}: the limit is {MAX_SAMPLES}")
    for key in ("weight_bits", "activation_bits"):
        if (getattr(core, key) or 0) > NETWORK_BITS:
            raise BadInput(
                f"core.{key} = {getattr(core, key)}: must be at most {NETWORK_BITS} for "
                "signal.kind = 'cfo'"
            )
    if core.method == "resnet" and core.optimize == "speed":
        raise BadInput(
            "core.optimize = 'speed' needs another method: an IQ-ResNet cannot take a sample "
            "on every clock"
        )
    _layout(spec)


def _layout(spec: AskedCarrierSpec) -> tuple[int, int, int]:
    """The frame, the frames to start from, and the most frames allowed."""
    core, rate = spec.core, spec.goal.results_per_second
    allowed = MAX_SAMPLES
    if rate:
        allowed = min(samples_at_rate(spec.signal.sample_rate, rate), allowed)
    fitting = 1 << max(allowed // (core.frames or 1), SHORTEST_FRAME).bit_length() - 1
    frame = core.frame or min(USUAL_FRAME, fitting)
    if (min_samples := frame * (core.frames or 1)) > allowed:
        raise rate_missed(spec.signal.sample_rate, allowed, min_samples)
    max_frames = core.frames or min(allowed // frame, MAX_FRAMES)
    if rate or core.frames:
        return frame, max_frames, max_frames
    if core.frame or spec.goal.planned_error_hz or core.method == "spectral":
        return frame, 1, max_frames
    low, high = spec.signal.relative_band
    wanted = math.ceil((FRAME_ERROR / (USUAL_SHARE * (high - low))) ** 2)
    return (
        frame,
        min(wanted, MAX_NETWORK_FRAMES if core.method == "resnet" else max_frames),
        max_frames,
    )


def _designed(
    spec: AskedCarrierSpec, frame: int, frames: int
) -> tuple[ResolvedCarrierSpec, CentredDesign]:
    if spec.core.method == "spectral":
        spectral = SpectralSpec.of(spec, frame=frame, frames=frames)
        return spectral, design_spectral(spectral)
    if spec.core.method == "resnet":
        network = ResnetSpec.of(spec, frame=frame, frames=frames)
        return network, _design_resnet(network)
    lags = AutocorrSpec.of(spec, frame=frame, frames=frames)
    design = size_lags(lags, lags.core.activation_bits - 1)
    if _is_biased(lags, design):
        design = size_lags(lags, lags.core.activation_bits - 1, dithers=True)
    return lags, design


def _is_biased(spec: AutocorrSpec, design: CarrierDesign) -> bool:
    """Whether a clean carrier at a simple fraction of the rate is well off what would be stated."""
    signal, (worst, best) = spec.signal, spec.signal.snr_db
    stated = measure(spec.changed(seed=spec.seed ^ 1), design, worst, samples=BIAS_SAMPLES)
    spacing = 2 ** round(math.log2(math.prod(signal.samples_per_symbol)) / 2)
    for multiple in (1, 2):
        hertz = multiple * signal.sample_rate / (4 * spacing)
        one = signal.changed(band=(hertz, hertz * (1 + 1e-9)), samples_per_symbol=(spacing,) * 2)
        found = measure(spec.changed(signal=one), design, best, samples=BIAS_SAMPLES)
        if (
            hertz < max(map(abs, signal.band))
            and found.rms_error_hz > MAX_BIAS * stated.rms_error_hz
        ):
            return True
    return False


def _design_resnet(spec: ResnetSpec) -> CarrierDesign:
    bits = spec.core.weight_bits, spec.core.activation_bits
    lags = size_lags(spec, GUARD_SIZE_BITS)
    # The gain is good to 3% at full scale, and reaches 4.
    leveller = Leveller(gain_bits=lags.centring.bits + 1, shift=lags.centring.bits - 1)
    network = quantise(
        trained_for(spec),
        generator(spec.seed, Purpose.SIZING),
        leveller,
        bits,
        lags.samples_per_result,
        lags.estimator.cordic.phase_bits,
    )
    disagreement = round(MAX_DISAGREEMENT * 2 * lags.estimator.half_turn)
    agrees = check("disagreement", at_most("disagreement", "margin", disagreement))
    return lags.changed(network=network).with_checks(agrees)


def trained_for(spec: AskedCarrierSpec | ResnetSpec) -> Trained:
    """The shipped model if it covers the spec, or else one trained from it."""
    scene, shipped = Scene.of(spec.signal), load_shipped()
    beyond = [
        key
        for key in ("band", "samples_per_symbol")
        if not _within(getattr(scene, key), getattr(GENERAL_SCENE, key))
    ]
    if not set(scene.modulations) <= set(GENERAL_SCENE.modulations):
        beyond.append("modulations")
    if not beyond:
        return shipped
    log.info("the shipped IQ-ResNet does not cover signal.%s: training one", beyond[0])
    recipe = Recipe(
        style="field",
        scene=in_the_field(scene),
        steps=OWN_MODEL_STEPS,
        seed=spec.seed,
        rate=OWN_MODEL_RATE,
    )
    # Only a build that trains should wait for torch.
    from .resnet.training.trainer import train

    return train(recipe, cache_folder() / "checkpoints", shipped)


def _within(inner: tuple[float, float], outer: tuple[float, float]) -> bool:
    return outer[0] - RANGE_SLACK <= inner[0] and inner[1] <= outer[1] + RANGE_SLACK
