"""From an estimator to a whole Design."""

from ..blocks.cic import CicDecimator
from ..core.interface import InputLayout
from ..signals.seeds import Purpose, generator
from ..spec import ResolvedToneSpec
from .design import ToneDesign
from .fft.estimator import Fft
from .frames.estimator import Estimator
from .mixer import Mixer
from .mlp.estimator import Mlp
from .phase.estimator import Phase
from .phase.mixing import mixer_readouts, snapshot_search
from .sizing.combiner import size_combiner
from .sizing.layout import Layout
from .sizing.readouts import READOUTS, size_readouts
from .sizing.thresholds import instruments_for, nominal_checks, size_checks


def complete(
    spec: ResolvedToneSpec, decimator: CicDecimator, estimator: Estimator, may_fit: bool = True
) -> ToneDesign:
    """The estimator with a combiner and checks sized for it.

    `may_fit` is false for a coarse search, whose results something else will check.
    """
    layout = Layout.of(spec, estimator.is_mixed)
    combiner = size_combiner(layout, estimator)
    rng = generator(spec.seed, Purpose.SIZING)
    settles = decimator.history > layout.lead_in or spec.input.format == "comparator"
    search = complete(*snapshot_search(layout), may_fit=False) if layout.is_mixed else None
    assert isinstance(estimator, Mlp | Fft | Phase | Mixer)
    instruments = instruments_for(layout, decimator, estimator, rng, may_fit)
    checks, noise_scale = size_checks(layout, decimator, estimator, combiner, instruments, rng)
    design = ToneDesign(
        input=InputLayout.of(spec),
        decimator=decimator,
        estimator=estimator,
        combiner=combiner,
        instruments=instruments,
        checks=checks,
        blind_zone=layout.blind,
        fields=spec.output.fields,
        noise_scale=noise_scale,
        lead_in=layout.lead_in,
        settling_results=int(settles or layout.is_mixed),
        search=search,
        hop=layout.hop,
        sweeps=bool(layout.sweeps),
    )
    if design.hop:
        early = (design.window.length - 1) // design.samples_per_result
        design = design.changed(settling_results=early + (spec.input.format == "comparator"))
    if not layout.wants(*READOUTS):
        return design
    if isinstance(estimator, Mixer):
        return design.changed(readouts=mixer_readouts(layout, estimator, combiner))
    delay = design.window.delay
    return design.changed(
        readouts=size_readouts(layout, decimator, estimator, combiner, design.fit, delay)
    )


def drafted(spec: ResolvedToneSpec, decimator: CicDecimator, estimator: Estimator) -> ToneDesign:
    """With its checks' arithmetic and none of their trials. It is only for counting clocks."""
    layout = Layout.of(spec, estimator.is_mixed)
    combiner = size_combiner(layout, estimator)
    instruments = instruments_for(layout, decimator, estimator, None)
    assert isinstance(estimator, Mlp | Fft | Phase | Mixer)
    return ToneDesign(
        input=InputLayout.of(spec),
        decimator=decimator,
        estimator=estimator,
        combiner=combiner,
        instruments=instruments,
        checks=nominal_checks(layout, decimator, estimator, combiner, instruments),
        lead_in=layout.lead_in,
        hop=layout.hop,
    )
