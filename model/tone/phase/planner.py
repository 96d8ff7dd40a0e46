"""The phase method's frames, its coarse search and its blocks."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import rms
from ...blocks.cic import CicDecimator
from ...errors import BadInput
from ...fixed.kernel import Kernel
from ...fixed.values import Value
from ...signals.seeds import Purpose, generator
from ...spec import PhaseSpec
from ...spec.asked import MAX_DECAYING_FRAME, MAX_FRAMES, MAX_STEADY_FRAME
from ..checks.residuals import LINE_BLOCKS, MAX_GROUPS, MIN_LINE_FRAMES
from ..fft.estimator import Fft
from ..fft.sizing import WordLengths, fft_for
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
    FIT_LUTS,
    FIT_STEPS,
    FIT_WORDS,
    HARMONIC_LUTS,
    HARMONIC_STEPS,
    Footprint,
    fft_luts,
)
from ..sizing.layout import SAFE_FRAME_SNR, Candidate, Layout, Planner, overlapping_period
from ..sizing.residuals import FEW_BLOCKS, blocks_for, sweep_shows
from ..sizing.trial import Trial, draw_trial
from .estimator import Phase

MIN_FRAME, MAX_FRAME = 8, MAX_STEADY_FRAME
# The fit finds a tone from the band's centre if the band is under this many bins wide.
CAPTURE_BINS = 0.7
# With no search to lose the tone, a frame needs only this SNR for its phase to unwrap.
UNSEARCHED_FRAME_SNR = 50
# A transform is enough if it keeps the band this many bins from DC and Nyquist,
SEARCH_CLEARANCE_BINS = 2
# and gives this SNR over its length. The Hann window and a tone between bins take half of it.
SEARCH_SNR = 2 * SAFE_FRAME_SNR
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
# About how many clocks the sequencer takes for each decimated sample.
FIT_CLOCKS = 900


class PhasePlanner(Planner):
    def check(self) -> None:
        if (frame := self.spec.core.frame) is not None and frame < MIN_FRAME:
            raise BadInput(f"core.frame = {frame}: the phase method needs at least {MIN_FRAME}")

    def is_asked_for(self) -> bool:
        return False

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

    def _fillings(self, longest: int, max_decimation: int) -> Iterator[Layout]:
        """For each decimation and count of frames, the longest frame that whole blocks fill."""
        asked = self.spec.core.frames
        for decimation in self.decimations_near_the_greatest(max_decimation):
            room = self.room(longest, decimation)
            counts = {
                *range(1, MAX_GROUPS),
                *(room // frame for frame in range(MIN_FRAME, MAX_FRAME + 1, FEW_BLOCKS)),
            }
            for frames in [asked] if asked else sorted(n for n in counts if 0 < n <= MAX_FRAMES):
                frame = min(room // frames, MAX_FRAME)
                if frame >= MIN_FRAME:
                    layout = Layout(self.spec, frame, decimation, frames)
                    frame -= frame % block_length(frame, blocks_for(layout))
                    if asked or frames > 1 or room <= MAX_FRAME * TOLERABLE_WASTE:
                        yield replace(layout, frame=frame)
            hop = (overlapping_period(self.spec) or 0) // decimation
            for frame in {hop // parts for parts in range(1, hop // MIN_FRAME + 1)}:
                if frame <= MAX_FRAME and 1 < room // frame <= MAX_FRAMES and not asked:
                    yield Layout(self.spec, frame, decimation, room // frame)

    def footprint(self, layout: Layout) -> Footprint:
        size, harmonics = _search_size(layout), may_fit_harmonics(layout)
        return Footprint(
            steps=FIT_STEPS + FFT_STEPS * bool(size) + HARMONIC_STEPS * harmonics,
            words=layout.frame + size * 5 // 4 + FIT_WORDS,
            pipeline_luts=FIT_LUTS + fft_luts(size) + HARMONIC_LUTS * harmonics,
        )

    def design(self, layout: Layout) -> Candidate:
        spec, signal = PhaseSpec.of(self.spec, **layout.choices), self.spec.signal
        rng, decimator = generator(spec.seed, Purpose.SIZING), layout.decimator()
        decimator = decimator.changed(shift=-spare_bits(layout, decimator, signal.snr_db[1]))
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
            one = _estimator(layout, decimator, order, with_harmonics, rng)
            drawn = trial(one.twice_centre if layout.sweeps else None)
            if MUST_GAIN * (error := rms(Trial(layout, decimator, one, *drawn).errors)) < least:
                best, least = one, error
        assert best is not None
        return Candidate(spec, decimator, best)

    def variants(self, frame: int | None, longest: int) -> list[dict[str, Any]]:
        if frame is not None:
            return [{"frame": max(frame, MIN_FRAME)}, {"frame": min(2 * frame, MAX_FRAME)}]
        return [one.choices for one in self.worth_trying(longest, True)]


def _estimator(
    layout: Layout,
    decimator: CicDecimator,
    order: int,
    with_harmonics: bool,
    rng: np.random.Generator,
) -> Phase:
    snr_db, size = layout.spec.signal.snr_db[1], _search_size(layout)
    blocks = max(blocks_for(layout), LINE_BLOCKS * (order - 1))
    fit = size_fit(
        layout, decimator, snr_db, FitShape(blocks, order, with_harmonics, sweep_shows(layout))
    )
    estimator = Phase(
        frame=layout.frame,
        result_bits=fit.turn_bits,
        search=coarse_search(layout, decimator, size) if size else None,
        centre=round(sum(layout.band) / 2 * 2**fit.turn_bits),
        fit=fit,
    )

    def coarse(k: Kernel) -> tuple[Value, int]:
        return estimator.coarse(k, decimator.span).frequency, estimator.result_bits

    return estimator.changed(
        fit=with_enough_passes(fit, layout, decimator, snr_db, coarse, estimator.measure, rng)
    )


def coarse_search(layout: Layout, decimator: CicDecimator, size: int) -> Fft:
    lengths = WordLengths(0, SEARCH_TWIDDLE_BITS, SEARCH_MAGNITUDE_STEPS, SEARCH_FRACTION_BITS)
    return fft_for(replace(layout, frame=size, frames=1), decimator, lengths, "hann", "barycentric")


def _search_size(layout: Layout) -> int:
    """0 for none. A pipeline has no time for a transform that is longer than the frame."""
    if layout.width_bins <= CAPTURE_BINS:
        return 0
    size = min(1 << layout.frame.bit_length() - 1, MAX_FRAME)
    if layout.time_constants:
        return _ring_down_search_size(layout, size)
    within = replace(layout, frame=size)
    is_enough = within.clearance_bins >= SEARCH_CLEARANCE_BINS and within.frame_snr >= SEARCH_SNR
    # A search of the frame's start finds a sweep where it was then.
    is_enough &= layout.sweep_bins * (1 - size / layout.frame) <= CAPTURE_BINS / 2
    if is_enough or size == layout.frame or layout.may_be_pipelined(FIT_CLOCKS):
        return size
    return 2 * size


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
