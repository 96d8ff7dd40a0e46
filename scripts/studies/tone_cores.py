"""The tone study's jobs on integer cores. Errors are RMS over the band, in Hz."""

import math
from collections.abc import Sequence

from ...hdl.top.datapaths import size_of
from ...model.core.accuracy import Engine, misses_of
from ...model.core.design import Design
from ...model.kinds import design_core
from ...model.signals.bounds import cramer_rao
from ...model.signals.seeds import Purpose, generator
from ...model.signals.trials import Trials
from ...model.spec import AskedToneSpec, MlpSpec, ResolvedSpec, Spec
from ...model.tone.design import ToneDesign
from ...model.tone.fft.estimator import Fft
from ...model.tone.planner import design_tone
from ...model.tone.rivals import spectral_estimate
from ...synth.resources import count_resources
from ...verif.harness import compile_harness
from ..hardware import checked_hardware
from .experiment import Estimator, Point
from .tone_floats import SIGNAL, SNRS, our_network

SNR_DB = 20


def _error(
    x: float, spec: Spec, design: Design, snr_db: float, trials: int, engine: Engine | None = None
) -> Point:
    source = Trials(spec, spec.signal.narrowed(snr_db=snr_db))
    return Point.rms(x, misses_of(design, source, trials, engine)[0])


def error_of(x: float, spec: AskedToneSpec, trials: int) -> list[Point]:
    return [_error(x, *design_core(spec), SNR_DB, trials)]


def bounds(cases: Sequence[tuple[float, float, int]]) -> list[Point]:
    """For each x, SNR and count of samples."""
    return [Point.exact(x, cramer_rao(snr, n) * SIGNAL.sample_rate) for x, snr, n in cases]


def costs(asked: AskedToneSpec, trials: int) -> dict[str, list[Point]]:
    spec, design = design_core(asked, size_of)
    hardware, samples = checked_hardware(spec, design, True), design.samples_per_result
    used = count_resources(hardware.verilog, spec.name, "ice40up5k", route=False)
    error = _error(samples, spec, design, SNR_DB, trials)
    counts = {"lut": used.lut, "bram": used.bram, "clocks": hardware.timing.cycles_per_result}
    table = {key: [Point.exact(samples, count)] for key, count in counts.items()}
    return table | {"error": [error], "front": [error._replace(x=used.lut)]}


def multiplications(frames: Sequence[int], units: int | None) -> list[Point]:
    """Of a network with `units` in each layer, or of a real radix-2 FFT, less those by 1 and j."""
    return [
        Point.exact(n, units * (n + units + 1) if units else n * (math.log2(n) - 3) + 4)
        for n in frames
    ]


def _in_floats(spec: ResolvedSpec, core: object) -> Estimator:
    if isinstance(core, Fft):
        return lambda frames: spectral_estimate(frames, core.bins, core.window, core.interpolation)
    assert isinstance(spec, MlpSpec)
    return our_network(spec.core.frame, spec.core.hidden)


def three_arithmetics(asked: AskedToneSpec, trials: int) -> dict[str, list[Point]]:
    """Each meets the same tones."""
    spec, design = design_tone(asked)
    assert isinstance(design, ToneDesign)
    length, floating = design.samples_per_result, _in_floats(spec, design.estimator)
    table: dict[str, list[Point]] = {"float": [], "integer": [], "RTL": []}
    with compile_harness(checked_hardware(spec, design).verilog, spec, design) as harness:
        for snr_db in SNRS:
            source = Trials(spec, spec.signal.narrowed(snr_db=snr_db))
            [(truth, waves)] = source.batches(generator(0, Purpose.MEASURING), trials, length)
            misses = floating(waves) * SIGNAL.sample_rate - truth["frequency_hz"]
            table["float"].append(Point.rms(snr_db, misses))
            for key, engine in (("integer", None), ("RTL", harness.results)):
                table[key].append(_error(snr_db, spec, design, snr_db, trials, engine))
    return table
