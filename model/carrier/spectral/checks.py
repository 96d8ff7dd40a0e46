"""The checks of a spectral core, at the limits that follow from its spec."""

import math

from ...checks.check import Check, Limit, Term, at_least, at_most, band_checks, check
from ...checks.flags import Flag
from ...fixed.scaling import Scaling
from ...spec import CarrierSignal
from ..sizing import CLIPPED_SHARE
from .design import SpectralDesign
from .polar import LEVELS_PER_OCTAVE
from .recipes import recipes_for
from .tuner import COUNT_BITS, NARROWNESS_BITS
from .verdict import ADVANCE_BITS, FLOOR_BITS

# A frame's level may be this far under the weakest.
LEVEL_MARGIN_DB = 9
# A count of samples is far from a half, or near it, by so many of the deviations that noise gives.
FAR_DEVIATIONS, NEAR_DEVIATIONS = 5, 3
# Lag 1 of white noise exceeds this many of its deviations in one frame of a thousand.
NOISE_DEVIATIONS = 2.7
# FSK's tones are at least this many symbol rates apart, and each is seen in this share of a frame.
MIN_INDEX, MIN_TONE_SHARE = 0.25, 1 / 16
# A square's line may be this many times as far from where it is expected as the others. Fading
# moves the coarse estimate, so one that is this far over the floor may be anywhere.
SQUARE_TOLERANCE, SURE_OVER_FLOOR = 1.5, 9
# A second peak that is so far over the floor is a line too.
TWIN_OVER_FLOOR = 3.5


def checks_for(signal: CarrierSignal, design: SpectralDesign, coarse_error: float) -> list[Check]:
    checks, unit = _of_the_tuner(signal, design), 2**design.result_bits
    if design.tone_reader:
        checks += _of_the_tones(signal, design)
    if design.line_reader:
        checks += _of_the_lines(signal, design)
    step = unit * (coarse_error if design.tone_reader else 1 / design.centring.frame)
    checks += [check("frames differ", at_most("step", step - 1), place="frames")] * (
        design.frames > 1
    )
    low, high = (edge * unit for edge in signal.relative_band)
    extra = design.extra_bits
    return checks + band_checks(math.floor(low) << extra, math.ceil(high) << extra, "margin")


def _times(statistic: str, gain: float, bits: int) -> Term:
    scaling = Scaling.near(gain, bits)
    return Term(weights={statistic: scaling.factor}, shift=scaling.shift)


def _of_the_tuner(signal: CarrierSignal, design: SpectralDesign) -> list[Check]:
    tuner, counted = design.tuner, 2**COUNT_BITS
    weakest = signal.amplitudes[0] * 2 ** (design.centring.bits - 2) * 10 ** (-LEVEL_MARGIN_DB / 20)
    noise = math.ceil(NOISE_DEVIATIONS * tuner.whole / math.sqrt(tuner.frame))
    first = Term(weights={"first lag": 5}, shift=2)
    deviation = counted / 2 / math.sqrt(tuner.frame)

    def broken(far: str, near: str) -> tuple[Limit, Limit]:
        """A live carrier at zero has a phase, which seldom leaves either count near a half."""
        share = Term(weights={far: 1}, shift=3)
        return at_most(far, FAR_DEVIATIONS * deviation), at_least(
            near, share, NEAR_DEVIATIONS * deviation
        )

    checks = [
        check("too weak", at_least("level", max(int(LEVELS_PER_OCTAVE * math.log2(weakest)), 1))),
        check("white noise", at_least("first lag", noise)),
        # Noise on a dead rail is unrelated to the live one. On a doubled rail it favours neither.
        check("a dead rail", *broken("uneven rails", "linked rails")),
        check("a doubled rail", *broken("linked rails", "uneven rails")),
        check("clipping", at_most("clipped", CLIPPED_SHARE * counted), flag=Flag.CLIPPED),
        # A mirrored spectrum has two peaks, which shorten lag 1 and can turn the last round.
        check("two peaks", at_most("last lag", first), flag=Flag.COARSE),
    ]
    if tuner.lags.lags[-1] < signal.samples_per_symbol[0]:
        quarter = tuner.estimator.half_turn // 2
        checks.append(check("lags disagree", at_most("lag miss", quarter), flag=Flag.COARSE))
    return [one.changed(place="tuner") for one in checks]


def _of_the_tones(signal: CarrierSignal, design: SpectralDesign) -> list[Check]:
    """FSK is known by a constant envelope and two clusters that lie apart."""
    min_gap = int(MIN_INDEX / signal.samples_per_symbol[1] * (2 * design.lag << ADVANCE_BITS))
    limits = {
        "envelope": at_most("ripple", -1),
        "one tone": at_least("fewer", int(MIN_TONE_SHARE * design.centring.frame) + 1),
        "tones too near": at_least("gap", min_gap + 1),
    }
    return [check(name, limit, place="tones") for name, limit in limits.items()]


def _of_the_lines(signal: CarrierSignal, design: SpectralDesign) -> list[Check]:
    """A line must stand out of the whole scan, and out of its own surroundings.

    That is a constant false alarm rate (CFAR) test. Filtered noise has a broad peak where a carrier
    has a line, and so an excess.

    It must also lie near the coarse estimate. The fourth power of pi/4-QPSK is that of QPSK an
    eighth of the symbol rate away, and only that can tell the two apart.
    """
    # Only a constant envelope may have lags that no listed PSK or QAM has.
    checks = [check("implausible", at_most("implausible", 0), at_most("ripple", -1), place="lines")]
    if "cw" not in signal.modulations:
        # Rectangular pulses have a constant envelope too, but their lags fall. This is halfway.
        slowest, lag = signal.samples_per_symbol[1], design.tuner.lags.lags[-1]
        most = 2**NARROWNESS_BITS * (1 + (slowest - lag) / (slowest - 1)) / 2
        bare = at_most("narrowness", min(int(most), 2**NARROWNESS_BITS - 2)), at_least("ripple", 0)
        checks.append(check("no symbols", *bare, place="lines"))
    recipes = recipes_for(signal)
    for n, recipe in enumerate(recipes):
        floor = _times(f"floor_{n}", recipe.over_floor / 2**FLOOR_BITS, 5)
        excess = _times(f"excess_{n}", recipe.over_excess / 2**FLOOR_BITS, 3)
        reach = recipe.order * (SQUARE_TOLERANCE if recipe.order == 2 else 1)
        limits = {
            "no line": at_least(f"peak_{n}", floor, excess, 1),
            "a rival line": at_least(f"peak_{n}", _times(f"rival_{n}", recipe.over_rival, 4), 1),
        }
        distant = [at_most(f"distance_{n}", _times("tolerance", reach, 3), -1)]
        if recipe.order == 2:
            distant.append(
                at_least(f"peak_{n}", _times(f"floor_{n}", SURE_OVER_FLOOR / 2**FLOOR_BITS, 4))
            )
        checks.append(check("a distant line", *distant, place=f"line {n}"))
        if n and recipes[n - 1].order == recipe.order:
            # The test before this one hears two lines of the same power better.
            twin = _times(f"floor_{n - 1}", TWIN_OVER_FLOOR / 2**FLOOR_BITS, 4)
            limits["twin lines"] = at_most(f"rival_{n - 1}", twin, -1)
        checks += [check(name, limit, place=f"line {n}") for name, limit in limits.items()]
    return checks
