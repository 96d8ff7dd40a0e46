"""Teaching a spectral core which of its findings come from signals that only look like its own.

Fading, a preamble or another modulation can each give a fine line, or two clusters, in the wrong
place. They are played to the core. Where a finding is wrong often enough to learn from, it gets a
check on the weighted sum of statistics that best parts its wrong results from its right ones.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...arrays import Floats, Ints
from ...checks.check import check
from ...checks.discriminant import discriminant
from ...core.goals import WRONG_ERRORS
from ...fixed.kernel import Kernel
from ...fixed.numpy_backend import evaluate
from ...signals.carriers import BATCH_SAMPLES, Scene, at_the_input
from ...signals.converter import digitise
from ...spec import SpectralSpec
from ..faults import FADING, FAULTS, Fault, changed
from .design import SpectralDesign
from .recipes import FREQUENCY_KEYED, recipes_for

# Frames of each listed modulation, of most faults, and of those that all the modulations share.
GOOD_FRAMES, FAULT_FRAMES, FRAMES = 1400, 600, {FADING: 6000, "a repeated preamble": 2000}
# Longer frames than this are fewer.
USUAL_FRAME = 1024
# Below this SNR, few faults give a finding at all. The trials go this far above the scene's best.
FAULT_SNR_DB, CLEANER_DB = 8, 10
# Unshaped pulses have a flatter envelope than the spec's, and must pass too.
GOOD = changed(square=0.2)

PREAMBLE, ONE_TONE = ("a repeated preamble",), ("lopsided FSK", "very slow 4FSK")
REPEATS = PREAMBLE + ONE_TONE
ECHOES = FADING, "two carriers", "π/4-QPSK"
OFFSET = "offset QPSK"
OTHERS = "4FSK", "FM", "a chirp", "GMSK", OFFSET


class LookAlike(NamedTuple):
    name: str
    faults: tuple[str, ...]
    statistics: str
    """With {n} for the number of its own power."""
    share: float
    """Of its finding's false alarms."""
    side: int = 0
    """1 or -1 if it is only for the faults whose envelope is rougher, or smoother, than usual."""


OF_TONES = (
    LookAlike("lopsided tones", REPEATS, "imbalance gap", 0.2),
    LookAlike("blurred tones", OTHERS, "dispersion gap envelope counted imbalance", 0.5),
    LookAlike(
        "an uneven envelope", (*ECHOES, OFFSET), "envelope coherence skew gap dispersion", 0.3
    ),
)
TONE_ALARMS = 0.05
_ANY = "peak_{n} envelope coherence "
OF_A_SQUARE = (
    LookAlike("one of FSK's tones", (*ONE_TONE, FADING), _ANY + "rival_0 floor_0", 0.3, -1),
    LookAlike("one of many lines", PREAMBLE, _ANY + "rival_0 floor_0", 0.4),
    LookAlike("a side line", ECHOES, _ANY + "skew rival_0", 0.3),
)
OF_A_HIGHER_POWER = (
    LookAlike("one of many lines", REPEATS, _ANY + "rival_{n} peak_0 floor_0", 0.2),
    LookAlike("a smooth fade", ECHOES, _ANY + "skew narrowness floor_0 peak_{last}", 0.45, -1),
    LookAlike("a rough fade", ECHOES, _ANY + "skew narrowness peak_0 distance_{n}", 0.35, 1),
)


class _Played(NamedTuple):
    words: dict[str, Ints]
    """The verdict's, for each frame."""
    offsets: Floats
    """Rows for the first and the last carrier that it holds."""
    kinds: NDArray[np.str_]
    """Each frame's fault, or else its modulation."""


def with_look_alikes_flagged(
    spec: SpectralSpec, design: SpectralDesign, scene: Scene, rng: Generator
) -> SpectralDesign:
    played, recipes = _played(spec, design, scene, rng), recipes_for(spec.signal)
    if design.tone_reader:
        for one in OF_TONES:
            design = _taught(design, played, "tones", FREQUENCY_KEYED, one, TONE_ALARMS)
    for n, recipe in enumerate(recipes):
        # A square's line outlasts fading, so its checks must let that pass too.
        passing = recipe.modulations + (FADING,) * (recipe.order == 2)
        for one in OF_A_SQUARE if recipe.order == 2 else OF_A_HIGHER_POWER:
            one = one._replace(statistics=one.statistics.format(n=n, last=len(recipes) - 1))
            design = _taught(design, played, f"line {n}", passing, one, recipe.false_alarms)
    return design


def _taught(
    design: SpectralDesign,
    played: _Played,
    place: str,
    passing: tuple[str, ...],
    one: LookAlike,
    false_alarms: float,
) -> SpectralDesign:
    names = one.statistics.split()
    found, is_chosen, is_wrong = _findings(design, place, [*names, "envelope"], played)
    is_good = is_chosen & ~is_wrong & np.isin(played.kinds, passing)
    is_wrong &= is_chosen & np.isin(played.kinds, one.faults)
    if is_good.any():
        is_wrong &= one.side * (found["envelope"] - np.median(found["envelope"][is_good])) >= 0
    good, wrong = ({name: found[name][rows] for name in names} for rows in (is_good, is_wrong))
    limit = discriminant(good, wrong, one.share * false_alarms)
    return design.with_checks(check(one.name, limit, place=place)) if limit else design


def _played(spec: SpectralSpec, design: SpectralDesign, scene: Scene, rng: Generator) -> _Played:
    frame, (worst, best) = design.centring.frame, scene.snr_db
    clear = replace(scene, snr_db=(min(max(worst, FAULT_SNR_DB), best), best + CLEANER_DB))
    plays = [
        (name, GOOD, replace(some, modulations=(name,)), GOOD_FRAMES // 2)
        for name in scene.modulations
        for some in (scene, clear)
    ]
    plays += [
        (name, fault, clear, FRAMES.get(name, FAULT_FRAMES)) for name, fault in FAULTS.items()
    ]
    counts = [frames * USUAL_FRAME // max(frame, USUAL_FRAME) for *_, frames in plays]
    rows = max(BATCH_SAMPLES // frame, 1)
    words, offsets = zip(
        *(
            _measured(spec, design, fault, some, min(rows, count - done), rng)
            for (_, fault, some, _), count in zip(plays, counts, strict=True)
            for done in range(0, count, rows)
        ),
        strict=True,
    )
    joined = {name: np.concatenate([one[name] for one in words]) for name in design.word_spans}
    return _Played(joined, np.hstack(offsets), np.repeat([play[0] for play in plays], counts))


def _measured(
    spec: SpectralSpec,
    design: SpectralDesign,
    fault: Fault,
    scene: Scene,
    count: int,
    rng: Generator,
) -> tuple[dict[str, Ints], Floats]:
    waves, offsets = fault(rng, scene, count, design.centring.frame)
    inputs = digitise(at_the_input(spec.signal, rng, waves).ravel(), spec.input.bits)
    return design.measure(inputs), offsets[[0, -1]]


def _findings(
    design: SpectralDesign, place: str, names: list[str], played: _Played
) -> tuple[dict[str, Ints], Ints, Ints]:
    """The statistics, whether the finding at `place` is the result, and whether that is wrong."""
    k = Kernel(frame=1)
    statistics = design.statistics({n: k.input(n, span) for n, span in design.word_spans.items()})
    doubts = design.doubts(statistics)
    wanted = [*design.of_a_frame(statistics), *doubts.values(), *(statistics[n] for n in names)]
    doubt, frequency, uncertainty, *rest = map(np.ravel, evaluate(k, wanted, played.words))
    is_first = np.argmax(np.array(rest[: len(doubts)]) < 0, axis=0) == list(doubts).index(place)
    miss = np.abs(frequency - played.offsets * 2**design.result_bits).min(axis=0)
    found = dict(zip(names, rest[len(doubts) :], strict=True))
    is_chosen = is_first & (doubt < 0) & (played.words["no_signal"] == 0)
    return found, is_chosen, miss > WRONG_ERRORS * (uncertainty + 1)
