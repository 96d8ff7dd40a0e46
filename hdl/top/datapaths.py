"""The datapaths that a Design can have, and which of them are worth trying."""

import abc
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from amaranth.lib import wiring

from ...model.blocks.cic import CicDecimator
from ...model.carrier.design import CarrierDesign
from ...model.carrier.spectral.design import SpectralDesign
from ...model.carrier.spectral.pace import pace_for
from ...model.core.design import Design
from ...model.core.goals import USUAL_CLOCK_HZ
from ...model.fixed.integers import signed_bits
from ...model.signals.converter import sample_range
from ...model.spec import ResolvedSpec
from ...model.store.built import Datapath
from ...model.tone.design import ToneDesign
from ...model.tone.frames.windows import WindowedDesign
from ...model.tone.mixer.design import MixerDesign
from ..carrier.datapath import CarrierDatapath
from ..carrier.derotator import Derotator
from ..carrier.spectral.datapath import SpectralDatapath
from ..frames.gatherer import Gatherer
from ..frames.plan import Gathering
from ..tone.area.datapath import AreaDatapath, Queue
from ..tone.area.program import has_inbox
from ..tone.mixer import MixerDatapath
from ..tone.speed.datapath import can_be_pipelined, speed_datapath
from .core import Core

# No program for the sequencer is shorter than this for each decimated sample.
MIN_CLOCKS_PER_SAMPLE = 16
# What a shorter frame shows takes as much memory as its samples do.
MIN_KEPT_FRAME = 32

# Beyond its own samples, a carrier's result waits while this many more frames come.
FRAMES_IN_HAND, OVERLAPPED_FRAMES = 3, 7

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

    def corrector(self) -> Derotator | None:
        return None

    def core(self, datapath: Datapath, own_domain: bool = True) -> Core:
        return Core(self.design.interface, self.component(datapath), self.corrector(), own_domain)


class ToneDatapaths(Datapaths[WindowedDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        spec, design = self.spec, self.design
        clock, optimize = spec.input.clock_hz, spec.core.optimize
        usual = (clock or USUAL_CLOCK_HZ) / spec.transfer_rate * (1 + 1e-9)
        # A stream is often faster than the usual clock, and a bit on every clock is then enough.
        is_free = not (clock or design.decimator.on_stream)
        allowed = 1 if optimize == "speed" else math.inf if is_free else max(usual, not clock)
        has_pipeline = isinstance(design, ToneDesign) and can_be_pipelined(design)
        if (
            optimize == "area"
            or not has_pipeline
            or design.decimator.ratio >= MIN_CLOCKS_PER_SAMPLE
        ):
            yield "sequencer" if self._has_inbox else "buffered sequencer", allowed
            yield "unrolled sequencer", allowed
        if (may_pipeline or optimize == "speed") and has_pipeline:
            yield "pipeline", math.inf

    @property
    def _has_inbox(self) -> bool:
        return has_inbox(self.design) and not self.design.interface.is_gathered

    def component(self, datapath: Datapath) -> wiring.Component:
        if not self.design.interface.is_gathered:
            is_buffered = datapath == "buffered sequencer" or (
                datapath != "sequencer" and not self._has_inbox
            )
            return self._engine(self.design, datapath, "frame" if is_buffered else "sample")
        plan = self._gathering(datapath)
        return Gatherer(plan, self._engine(self.design.behind_its_decimator(), datapath, "none"))

    def _engine(self, design: WindowedDesign, datapath: Datapath, queue: Queue) -> wiring.Component:
        if datapath == "pipeline":
            assert isinstance(design, ToneDesign)
            return speed_datapath(design, self.spec.core.dsp)
        plan = self._gathering(datapath)
        fresh_frames = plan.jobs_per_result if queue == "none" and plan.has_headers else 0
        return AreaDatapath(design, queue, fresh_frames, datapath == "unrolled sequencer")

    def _gathering(self, datapath: Datapath) -> Gathering:
        design, port = self.design, self.design.input
        length, hop = design.window_length, design.hop or design.window_length
        whole = Gathering(
            port.channels, design.decimator, length, hop, port.packets, design.settling_results
        )
        can_share = datapath != "pipeline" and design.frames > 1 and not design.lead_in
        # The header's sign and channel must fit a sample.
        can_share &= (
            hop % design.frame == 0 and signed_bits(*design.decimator.span) > port.channel_bits
        )
        if not can_share or (design.hop is None and design.frame < MIN_KEPT_FRAME):
            return whole
        frame = design.frame
        return replace(
            whole, length=frame, step=frame, jobs_per_result=hop // frame, has_headers=True
        )

    def slack(self, datapath: Datapath) -> int:
        design = self.design
        if design.interface.is_gathered:
            return design.decimator.ratio * self._gathering(datapath).step * design.input.channels
        return design.decimator.ratio * design.frame


class MixerDatapaths(Datapaths[MixerDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        yield "mixer", math.inf

    def component(self, datapath: Datapath) -> wiring.Component:
        return MixerDatapath(self.design)

    def slack(self, datapath: Datapath) -> int:
        return 1


class CarrierDatapaths(Datapaths[CarrierDesign | SpectralDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[tuple[Datapath, float]]:
        names: dict[str, Datapath] = {"resnet": "convolver", "autocorr": "correlator"}
        yield names.get(self.design.method, "line search"), math.inf

    def component(self, datapath: Datapath) -> wiring.Component:
        design, port = self.design, self.design.input
        alone: wiring.Component
        if isinstance(design, SpectralDesign):
            alone = SpectralDatapath(design, pace_for(self.spec, design)[0])
        else:
            alone = CarrierDatapath(design)
        if port.channels == 1:
            return alone
        passing = CicDecimator(input_span=sample_range(self.spec.input), is_complex=True)
        length = design.samples_per_result
        return Gatherer(Gathering(port.channels, passing, length, length, port.packets, 0), alone)

    def corrector(self) -> Derotator | None:
        design, frames, is_slow = self.design, FRAMES_IN_HAND, False
        if design.corrector is None:
            return None
        if isinstance(design, SpectralDesign):
            is_slow = not pace_for(self.spec, design)[0].overlaps
            frames = frames if is_slow else OVERLAPPED_FRAMES
        length = design.samples_per_result
        return Derotator(design.corrector, length, length + frames * design.centring.frame, is_slow)

    def slack(self, datapath: Datapath) -> int:
        design = self.design
        if design.input.channels > 1:
            return design.input.channels * design.samples_per_result
        return design.samples_per_result if design.method == "autocorr" else design.centring.frame


def datapaths_of(spec: ResolvedSpec, design: Design) -> Datapaths[Any]:
    if isinstance(design, MixerDesign):
        return MixerDatapaths(spec, design)
    if isinstance(design, CarrierDesign | SpectralDesign):
        return CarrierDatapaths(spec, design)
    assert isinstance(design, WindowedDesign)
    return ToneDatapaths(spec, design)
