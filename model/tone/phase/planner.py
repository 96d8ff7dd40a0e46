"""The phase method's frames, its coarse search and its blocks."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import rms
from ...errors import BadInput
from ...fixed.kernel import Kernel
from ...fixed.values import Value
from ...signals.seeds import Purpose, generator
from ...spec import PhaseSpec
from ...spec.asked import MAX_FRAMES
from ..decimator import CicDecimator
from ..fft.estimator import Fft
from ..fft.sizing import WordLengths, fft_for
from ..fit_sizing import (
    HIGHEST_WITH_HARMONICS,
    MIN_HARMONIC_FRAME,
    block_length,
    may_fit_harmonics,
    size_fit,
    spare_bits,
    with_enough_passes,
)
from ..footprint import (
    FFT_STEPS,
    FIT_LUTS,
    FIT_STEPS,
    FIT_WORDS,
    HARMONIC_LUTS,
    HARMONIC_STEPS,
    Footprint,
    fft_luts,
)
from ..layout import SAFE_FRAME_SNR, Candidate, Layout, Planner
from ..residual_sizing import FEW_BLOCKS, blocks_for
from ..residuals import LINE_BLOCKS, MAX_GROUPS, MIN_LINE_FRAMES
from ..trial import Trial, draw_trial
from .estimator import Phase

MIN_FRAME, MAX_FRAME = 8, 1024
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

    def worth_trying(self, longest: int, by_choice: bool) -> list[Layout]:
        if self.spec.core.frame:
            return sorted(self.layouts([], longest), key=_waste)[:1]
        layouts = list(self._fillings(longest, longest // MIN_FRAME))
        single = [one for one in layouts if one.frames == 1]
        kinds = [single]
        for cycles in CLEARANCES:
            many = (one for one in layouts if one.frames >= MIN_LINE_FRAMES and _is_safe(one))
            kinds.append([one for one in many if one.clearance_bins >= cycles])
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
        roomy = min(
            longest // MIN_HARMONIC_FRAME,
            int(HIGHEST_WITH_HARMONICS / self.spec.signal.relative_band[1]),
        )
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
        chosen = []
        for some in filter(None, kinds):
            tolerable = TOLERABLE_WASTE * min(map(_waste, some))
            chosen.append(min((one for one in some if _waste(one) <= tolerable), key=_memory))
        return list(dict.fromkeys(chosen))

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
        drawn = draw_trial(
            layout,
            decimator,
            rng,
            signal.clear_snr_db,
            signal.level_dbfs[0],
            SHAPE_TONES,
            at_edges=True,
        )
        best, least = None, math.inf
        for with_harmonics, order in shapes:
            one = _estimator(layout, decimator, order, with_harmonics, rng)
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
    fit = size_fit(layout, decimator, snr_db, blocks, order, with_harmonics)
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
    size = 1 << layout.frame.bit_length() - 1
    within = replace(layout, frame=size)
    is_enough = within.clearance_bins >= SEARCH_CLEARANCE_BINS and within.frame_snr >= SEARCH_SNR
    if is_enough or size == layout.frame or layout.may_be_pipelined(FIT_CLOCKS):
        return size
    return 2 * size


def _is_safe(layout: Layout) -> bool:
    size = min(_search_size(layout), layout.frame)
    if not size:
        return layout.frame_snr >= UNSEARCHED_FRAME_SNR
    return replace(layout, frame=size).frame_snr >= SEARCH_SNR


def _waste(layout: Layout) -> float:
    return layout.framing.bound(0)


def _memory(layout: Layout) -> int:
    return layout.frame + _search_size(layout)
