"""The datapaths that a Design can have, and which of them are worth trying."""

import abc
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from amaranth.lib import wiring

from ...model.carrier.design import CarrierDesign
from ...model.core.design import Design
from ...model.spec import ResolvedSpec
from ...model.store.built import Datapath
from ...model.tone.design import ToneDesign
from ...model.tone.mixer.design import MixerDesign
from ...model.tone.phase.estimator import Phase
from ..carrier.datapath import CarrierDatapath
from ..tone.area.datapath import AreaDatapath
from ..tone.mixer import MixerDatapath
from ..tone.speed.datapath import speed_datapath

# The crystal of the slowest common boards, for a spec that names no clock.
USUAL_CLOCK_HZ = 12e6
# A core that would leave its input waiting for longer gets a buffer at any clock.
LONGEST_STALL = 4096
# No frame this long is done within that stall.
ALWAYS_BUFFERED_FRAME = 64
# No program for the sequencer is shorter than this for each decimated sample.
MIN_CLOCKS_PER_SAMPLE = 16

ItsDesign = TypeVar("ItsDesign", bound=Design)


@dataclass(frozen=True)
class Datapaths(abc.ABC, Generic[ItsDesign]):
    spec: ResolvedSpec
    design: ItsDesign

    @abc.abstractmethod
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        """Smallest first, each with the most clocks a sample at which it will do.

        `may_pipeline` is false where the user asked for the least area.
        """

    @abc.abstractmethod
    def component(self, datapath: Datapath) -> wiring.Component:
        """Its `i` takes samples, and its `o` gives results."""

    @abc.abstractmethod
    def slack(self, datapath: Datapath) -> int:
        """How many input transfers it has room for while it is busy."""


class ToneDatapaths(Datapaths[ToneDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        spec, design = self.spec, self.design
        clock, optimize = spec.input.clock_hz, spec.core.optimize
        every_clock = optimize == "speed" or (design.decimator.on_stream and clock is None)
        allowed = 1 if every_clock else (clock or USUAL_CLOCK_HZ) / spec.input_rate * (1 + 1e-9)
        is_padded = isinstance(design.estimator, Phase) and design.estimator.is_padded
        if optimize == "area" or is_padded or design.decimator.ratio >= MIN_CLOCKS_PER_SAMPLE:
            if not every_clock and design.estimator.frame < ALWAYS_BUFFERED_FRAME:
                yield "sequencer", max(min(allowed, LONGEST_STALL), 1)
            yield "buffered sequencer", allowed if clock or every_clock else math.inf
        if (may_pipeline or optimize == "speed") and not is_padded:
            yield "pipeline", math.inf

    def component(self, datapath: Datapath) -> wiring.Component:
        if datapath == "pipeline":
            return speed_datapath(self.design, self.spec.core.dsp)
        return AreaDatapath(self.design, buffered=datapath != "sequencer")

    def slack(self, datapath: Datapath) -> int:
        frame = 1 if datapath == "sequencer" else self.design.estimator.frame
        return self.design.decimator.ratio * frame


class MixerDatapaths(Datapaths[MixerDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        yield "mixer", math.inf

    def component(self, datapath: Datapath) -> wiring.Component:
        return MixerDatapath(self.design)

    def slack(self, datapath: Datapath) -> int:
        return 1


class CarrierDatapaths(Datapaths[CarrierDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        yield "convolver" if self.design.network else "correlator", math.inf

    def component(self, datapath: Datapath) -> wiring.Component:
        return CarrierDatapath(self.design)

    def slack(self, datapath: Datapath) -> int:
        return self.design.centring.frame if self.design.network else self.design.samples_per_result


def datapaths_of(spec: ResolvedSpec, design: Design) -> Datapaths[Any]:
    if isinstance(design, MixerDesign):
        return MixerDatapaths(spec, design)
    if isinstance(design, CarrierDesign):
        return CarrierDatapaths(spec, design)
    assert isinstance(design, ToneDesign)
    return ToneDatapaths(spec, design)
