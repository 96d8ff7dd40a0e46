"""The phase method's frames, its coarse search and its blocks."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import rms
from ...blocks.cic import CicDecimator
from ...errors import BadInput
from ...fixed.kernel import Kernel
from ...fixed.values import Value
from ...plan.cost import Size
from ...signals.seeds import Purpose, generator
from ...signals.tones import interference_gap
from ...spec import PhaseSpec
from ...spec.asked import MAX_DECAYING_FRAME, MAX_FRAMES, MAX_STEADY_FRAME
from ..checks.residuals import LINE_BLOCKS, MAX_GROUPS, MIN_LINE_FRAMES
from ..fft.estimator import MAIN_LOBE_BINS, Fft
from ..fft.sizing import WordLengths, fft_for
from ..fit.sine import SineFit
from ..sizing.fit import (
    HIGHEST_WITH_HARMONICS,
    MIN_HARMONIC_FRAME,
    FitShape,
    block_length,
    may_fit_harmonics,
    size_fit,
    spare_bits,
    with_enough_passes,
)
from ..sizing.footprint import (
    FFT_STEPS,
    FIT_STEPS,
    FIT_WORDS,
    HARMONIC_STEPS,
    Footprint,
)
from ..sizing.layout import SEARCH_SNR, Candidate, Layout, Planner, overlapping_period
from ..sizing.residuals import FEW_BLOCKS, blocks_for, sweep_shows, wants_noise
from ..sizing.trial import Trial, draw_trial
from .estimator import Phase
from .mixing import design_mixer, mixer_layout

# Only a layout for speed has a longer frame, and no search is longer.
MIN_FRAME, MAX_FRAME = 8, 1024
FRAMES_FOR_SPEED = 256, 384, 512, 640, 768, 1024, 1536
# The fit finds a tone from the band's centre if the band is under this many bins wide.
CAPTURE_BINS = 0.7
# With no search to lose the tone, a frame needs only this SNR for its phase to unwrap.
UNSEARCHED_FRAME_SNR = 50
# A transform is enough if it keeps the band this many bins from DC and Nyquist.
SEARCH_CLEARANCE_BINS = 2
# Frames of a longer result are tried with each of these counts of cycles clear of DC and Nyquist.
CLEARANCES = (3, 6, 12, 24)
# A layout's few samples left over may cost this much error, where a smaller core is the gain.
TOLERABLE_WASTE = 1.03
# The slope of fewer frames' phases than this is well short of the bound.
MIN_SLOPE_FRAMES = 3
# Where no layout is safe, frames within this share of the longest are the safest.
NEARLY_LONGEST = 0.8
# A larger fit is kept if it makes the error this much smaller.
MUST_GAIN = 1.1
SHAPE_TONES = 1000
# The fit finds a sweep of this many bins in a frame.
MAX_SWEEP_BINS = 3
# A ring-down's frame ends here: the fastest has long been gone, and the blocks are many.
MAX_TIME_CONSTANTS = 32
# Its search is near enough for a frame this many times as long.
MAX_SEARCH_RATIO = 16
# The bound for that search, in bins of the frame.
MAX_SEARCH_BINS = 0.035
# The search need only be good to about a tenth of a bin.
SEARCH_TWIDDLE_BITS, SEARCH_MAGNITUDE_STEPS, SEARCH_FRACTION_BITS = 6, 3, 5
# A frame no longer than this is searched whole at any pace, which then changes no result.
MAX_WHOLE_FRAME = 64
# A short search's error is about this many times its own bound. The fit captures a tone from a
# whole bin of the frame away, which is this many of those errors.
SEARCH_OVER_BOUND, CAPTURE_DEVIATIONS = 2, 6.5
# A search may be rougher than that by the first factor. Beyond the second it costs another pass.
MAX_STRAIN, STRAIN_FOR_A_PASS, ROUGH_PASSES = 1.7, 1.3, 3
# A fit of a sweep has three nodes, which lie closer together and so capture from further.
SWEEP_CAPTURE = 1.4
# Through the Hann window, a tone k bins away moves the search by its size / (this * k**3).
LEAKAGE = 0.15


class PhasePlanner(Planner):
    def check(self) -> None:
        if (frame := self.spec.core.frame) is not None and frame < MIN_FRAME:
            raise BadInput(f"core.frame = {frame}: the phase method needs at least {MIN_FRAME}")
        if frame and (search := self.spec.core.search or 0) > 2 * frame:
            raise BadInput(f"core.search = {search}: must be at most twice core.frame, {frame}")

    def is_asked_for(self) -> bool:
        return self.spec.core.search is not None

    def _ring_downs(self, longest: int) -> list[Layout]:
        """One frame, as long as is allowed, and as far decimated as wastes little."""
        layouts = []
        for decimation in self.decimations_near_the_greatest(longest // MIN_FRAME):
            longest_useful = MAX_TIME_CONSTANTS / (self.spec.signal.relative_decays[1] * decimation)
            frame = int(min(self.room(longest, decimation), MAX_DECAYING_FRAME, longest_useful))
            if frame >= MIN_FRAME:
                blocks = blocks_for(Layout(self.spec, frame, decimation, 1))
                layouts.append(
                    Layout(self.spec, frame - frame % block_length(frame, blocks), decimation, 1)
                )
        return [_leanest(layouts)] if layouts else []

    def worth_trying(self, longest: int, by_choice: bool) -> list[Layout]:
        if self.spec.core.frame:
            return sorted(self.layouts([], longest), key=_waste)[:1]
        if self.spec.signal.decay_s:
            return self._ring_downs(longest)
        layouts = list(self._fillings(longest, longest // MIN_FRAME))
        layouts = [one for one in layouts if one.sweep_bins <= MAX_SWEEP_BINS] or layouts
        single = [one for one in layouts if one.frames == 1]
        kinds = [single]
        for cycles in CLEARANCES:
            many = (one for one in layouts if one.frames >= MIN_LINE_FRAMES and _is_safe(one))
            clear = [one for one in many if one.clearance_bins >= cycles]
            kinds += [clear, [one for one in clear if one.hop and one.repeats == 1]]
        if not any(kinds):
            # The band starts too near DC for many frames, or the noise is too strong.
            safe = [one for one in layouts if one.frames >= MIN_SLOPE_FRAMES and _is_safe(one)]
            fewest = sorted({one.frames for one in safe})[: MIN_LINE_FRAMES - 1]
            kinds = [[one for one in safe if one.frames == count] for count in fewest]
        if not any(kinds):
            longest_frame = max((one.frame * one.decimation for one in layouts), default=0)
            kinds = [
                [
                    one
                    for one in layouts
                    if one.frame * one.decimation > longest_frame * NEARLY_LONGEST
                ]
            ]
        top = self.spec.signal.highest_hz / self.spec.signal.sample_rate
        roomy = min(longest // MIN_HARMONIC_FRAME, int(HIGHEST_WITH_HARMONICS / top))
        fitting = [one for one in self._fillings(longest, roomy) if may_fit_harmonics(one)]
        kinds.append([one for one in fitting if one.frames == 1])
        kinds.append(
            [
                one
                for one in fitting
                if one.frames >= MIN_LINE_FRAMES
                and _is_safe(one)
                and one.clearance_bins >= CLEARANCES[0]
            ]
        )
        return list(dict.fromkeys(map(_leanest, filter(None, kinds))))

    def for_speed(self, longest: int, usual: Iterable[Layout]) -> list[Layout]:
        """The same with a shorter search, and longer frames, which have more clocks to share.

        A mixer, where one can serve, is smaller than all of those.
        """
        if mixed := mixer_layout(self.spec, longest):
            return [mixed]
        layouts = list(usual)
        if not (self.spec.core.frame or self.spec.signal.decay_s):
            every = self._fillings(longest, longest // MIN_FRAME, MAX_STEADY_FRAME)
            safe = [
                one
                for one in every
                if one.sweep_bins <= MAX_SWEEP_BINS and (one.frames == 1 or _is_safe(one))
            ]
            for shortest in FRAMES_FOR_SPEED:
                if long := [one for one in safe if one.frame >= shortest]:
                    layouts.append(_leanest(long))
        return list(dict.fromkeys(replace(one, is_hurried=True) for one in layouts))

    def smaller(self, layout: Layout, size: Size) -> list[Layout]:
        may_press = size == Size.PARALLEL and layout.is_hurried and not layout.is_pressed
        return [replace(layout, is_pressed=True)] * may_press

    def _fillings(
        self, longest: int, max_decimation: int, max_frame: int = MAX_FRAME
    ) -> Iterator[Layout]:
        """For each decimation and count of frames, the longest frame that whole blocks fill."""
        asked = self.spec.core.frames
        for decimation in self.decimations_near_the_greatest(max_decimation):
            room = self.room(longest, decimation)
            counts = {
                *range(1, MAX_GROUPS),
                *(room // frame for frame in range(MIN_FRAME, max_frame + 1, FEW_BLOCKS)),
            }
            for frames in [asked] if asked else sorted(n for n in counts if 0 < n <= MAX_FRAMES):
                frame = min(room // frames, max_frame)
                if frame >= MIN_FRAME:
                    layout = Layout(self.spec, frame, decimation, frames)
                    frame -= frame % block_length(frame, blocks_for(layout))
                    if asked or frames > 1 or room <= max_frame * TOLERABLE_WASTE:
                        yield replace(layout, frame=frame)
            hop = (overlapping_period(self.spec) or 0) // decimation
            for frame in {hop // parts for parts in range(1, hop // MIN_FRAME + 1)}:
                if frame <= max_frame and 1 < room // frame <= MAX_FRAMES and not asked:
                    yield Layout(self.spec, frame, decimation, room // frame)

    def footprint(self, layout: Layout) -> Footprint:
        size, harmonics = _search_size(layout), may_fit_harmonics(layout)
        return Footprint(
            steps=FIT_STEPS + FFT_STEPS * bool(size) + HARMONIC_STEPS * harmonics,
            words=layout.frame + size * 5 // 4 + FIT_WORDS,
        )

    def _front(self, layout: Layout) -> tuple[PhaseSpec, CicDecimator]:
        size, decimator = _search_size(layout), layout.decimator()
        is_usual = size == _search_size(replace(layout, is_hurried=False)) and not (
            layout.is_hurried and size and layout.frame > MAX_WHOLE_FRAME
        )
        spec = PhaseSpec.of(self.spec, **layout.choices, **({} if is_usual else {"search": size}))
        return spec, decimator.changed(shift=-spare_bits(layout, decimator, spec.signal.snr_db[1]))

    def sketch(self, layout: Layout) -> Candidate:
        if layout.is_mixed:
            return design_mixer(layout)
        spec, decimator = self._front(layout)
        return Candidate(spec, decimator, _with_fewest_passes(spec, layout, decimator, 1, False))

    def design(self, layout: Layout) -> Candidate:
        if layout.is_mixed:
            return design_mixer(layout)
        (spec, decimator), signal = self._front(layout), self.spec.signal
        rng, is_lean = generator(spec.seed, Purpose.SIZING), spec.core.search is not None
        # From the smallest: plain blocks, tapered blocks, and each with the harmonics fitted.
        shapes = itertools.product(sorted({False, may_fit_harmonics(layout)}), (1, 2))
        trial = functools.cache(
            lambda instant: draw_trial(
                *(layout, decimator, generator(spec.seed, Purpose.SIZING)),
                *(signal.clear_snr_db, signal.level_dbfs[0], SHAPE_TONES),
                at_edges=True,
                twice_instant=instant,
            )
        )
        best, least = None, math.inf
        for with_harmonics, order in shapes:
            one = _with_fewest_passes(spec, layout, decimator, order, with_harmonics)
            one = one.changed(fit=_settled_fit(one, layout, decimator, is_lean, rng))
            drawn = trial(one.twice_centre if layout.sweeps else None)
            if MUST_GAIN * (error := rms(Trial(layout, decimator, one, *drawn).errors)) < least:
                best, least = one, error
        assert best is not None
        return Candidate(spec, decimator, best)

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        if frame is not None:
            return [{"frame": max(frame, MIN_FRAME)}, {"frame": min(2 * frame, MAX_FRAME)}]
        return [one.choices for one in self.worth_trying(longest, True)]


def _with_fewest_passes(
    spec: PhaseSpec, layout: Layout, decimator: CicDecimator, order: int, with_harmonics: bool
) -> Phase:
    snr_db, size = layout.spec.signal.snr_db[1], _search_size(layout)
    blocks = max(blocks_for(layout), LINE_BLOCKS * (order - 1))
    shape = FitShape(blocks, order, with_harmonics, sweep_shows(layout))
    fit = size_fit(layout, decimator, snr_db, shape._replace(is_lean=bool(spec.core.search)))
    search = coarse_search(layout, decimator, size) if size else None
    if search and spec.core.search and not search.is_complex:
        # A core that is short of clocks looks only below the peak.
        search = search.changed(sides=search.sides[:1])
    return Phase(
        frame=layout.frame,
        result_bits=fit.turn_bits,
        search=search,
        centre=round(sum(layout.band) / 2 * 2**fit.turn_bits),
        fit=fit,
    )


def _settled_fit(
    estimator: Phase,
    layout: Layout,
    decimator: CicDecimator,
    is_lean: bool,
    rng: np.random.Generator,
) -> SineFit:
    def coarse(k: Kernel) -> tuple[Value, int]:
        return estimator.coarse(k, decimator.span).frequency, estimator.result_bits

    signal = layout.spec.signal
    snr_db = (
        signal.clean_snr_db
        if is_lean and not (wants_noise(layout) or layout.sweeps)
        else signal.snr_db[1]
    )
    fit = with_enough_passes(
        estimator.fit, layout, decimator, snr_db, coarse, estimator.measure, rng, is_lean
    )
    size = _search_size(layout)
    is_rough = is_lean and size < layout.frame / 2 and _strain(layout, size) > STRAIN_FOR_A_PASS
    return fit.changed(passes=max(fit.passes, ROUGH_PASSES)) if is_rough else fit


def coarse_search(layout: Layout, decimator: CicDecimator, size: int) -> Fft:
    # A step of its answer stays the same share of the frame's own bin.
    finer = 0 if layout.time_constants else max((layout.frame // size).bit_length() - 1, 0)
    lengths = WordLengths(
        0, SEARCH_TWIDDLE_BITS, SEARCH_MAGNITUDE_STEPS, SEARCH_FRACTION_BITS + finer
    )
    return fft_for(replace(layout, frame=size, frames=1), decimator, lengths, "hann", "barycentric")


def _search_size(layout: Layout) -> int:
    """0 for none. Only a sequencer can run a transform that is longer than the frame."""
    if asked := getattr(layout.spec.core, "search", None):
        return asked
    if layout.width_bins <= CAPTURE_BINS:
        return 0
    size = min(1 << layout.frame.bit_length() - 1, MAX_FRAME)
    if layout.time_constants:
        return _ring_down_search_size(layout, size)
    if layout.is_hurried:
        sizes = (
            1 << bits for bits in range(3, size.bit_length() * (layout.frame > MAX_WHOLE_FRAME))
        )
        return next(
            (one for one in sizes if _is_enough(layout, one) and _is_fine(layout, one)), size
        )
    return size if _is_enough(layout, size) or size in (layout.frame, MAX_FRAME) else 2 * size


def _is_enough(layout: Layout, size: int) -> bool:
    """Whether a search of the frame's first samples finds the tone. A sweep has moved on."""
    within = replace(layout, frame=size)
    return (
        within.clearance_bins >= SEARCH_CLEARANCE_BINS
        and within.frame_snr >= SEARCH_SNR
        and layout.sweep_bins * (1 - size / layout.frame) <= CAPTURE_BINS / 2
    )


def _strain(layout: Layout, size: int) -> float:
    """How far noise may move a search of this size, as a share of what the fit captures."""
    within = replace(layout, frame=size, frames=1)
    error = SEARCH_OVER_BOUND * within.framing.bound(layout.spec.signal.snr_db[0])
    capture = SWEEP_CAPTURE if sweep_shows(layout) else 1
    return CAPTURE_DEVIATIONS * error * layout.decimation * layout.frame / capture


def _is_fine(layout: Layout, size: int) -> bool:
    """Whether neither noise, DC nor another tone takes it beyond what the fit captures."""
    signal = layout.spec.signal
    gap = interference_gap(signal) * size * layout.decimation
    leak = 10 ** (signal.interference_dbc / 20) * layout.frame / size
    return (
        _strain(layout, size) <= (MAX_STRAIN if layout.is_pressed else 1)
        and (not leak or (gap >= MAIN_LOBE_BINS and leak <= LEAKAGE * gap**3))
        and not layout.blind
    )


def _ring_down_search_size(layout: Layout, longest: int) -> int:
    """The shortest that serves. A longer one would hold less and less of the tone."""
    for size in (1 << bits for bits in range(3, longest.bit_length())):
        within = replace(layout, frame=size)
        # The Hann window hears the tone as it is halfway through.
        is_strong = within.frame_snr * math.exp(-within.time_constants) >= 2 * SEARCH_SNR
        is_clear = within.clearance_bins >= 2 * SEARCH_CLEARANCE_BINS
        scatter = within.framing.bound(layout.spec.signal.snr_db[0]) * layout.samples
        is_fine = size * MAX_SEARCH_RATIO >= layout.frame and scatter <= MAX_SEARCH_BINS
        is_fine = is_fine and within.blind <= 4 * layout.blind
        if (is_strong and is_clear and is_fine) or within.time_constants > 1.5:
            return size
    return longest


def _leanest(layouts: list[Layout]) -> Layout:
    tolerable = TOLERABLE_WASTE * min(map(_waste, layouts))
    return min((one for one in layouts if _waste(one) <= tolerable), key=_memory)


def _is_safe(layout: Layout) -> bool:
    size = min(_search_size(layout), layout.frame)
    if not size:
        return layout.frame_snr >= UNSEARCHED_FRAME_SNR
    return replace(layout, frame=size).frame_snr >= SEARCH_SNR


def _waste(layout: Layout) -> float:
    """More results than were asked for count against a layout too."""
    period = layout.hop and overlapping_period(layout.spec)
    surplus = period / (layout.hop * layout.decimation) if period and layout.hop else 1
    return layout.framing.bound(0) * surplus


def _memory(layout: Layout) -> int:
    return layout.frame + _search_size(layout)
