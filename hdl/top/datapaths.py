"""The datapaths that a Design can have, and which of them are worth trying."""

import abc
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from amaranth.lib import stream, wiring

from ...model.blocks.cic import CicDecimator
from ...model.carrier.design import CarrierDesign
from ...model.carrier.spectral.design import SpectralDesign
from ...model.carrier.spectral.pace import pace_for
from ...model.core.design import Design
from ...model.fixed.integers import signed_bits
from ...model.plan.cost import Size, clocks_per_packet, clocks_per_transfer
from ...model.signals.converter import sample_range
from ...model.spec import ResolvedSpec
from ...model.store.built import Datapath
from ...model.tone.design import ToneDesign
from ...model.tone.fit.sine import MIXER_BITS
from ...model.tone.frames.windows import WindowedDesign
from ..carrier.datapath import CarrierDatapath
from ..carrier.derotator import Derotator
from ..carrier.spectral.datapath import SpectralDatapath
from ..engine.lanes import MAX_SLOTS, LaneEngine
from ..engine.plan import LanePlan, plan_lanes
from ..engine.streamed import StreamedEngine, StreamedPlan, plan_streamed
from ..frames.gatherer import Gatherer
from ..frames.plan import Gathering
from ..lib.queues import Fifo, Series
from ..pipeline.schedule import Fabric
from ..tone.area.datapath import AreaDatapath, Queue
from ..tone.area.program import has_inbox, write_program
from ..tone.front_end import unshifted_front_end
from ..tone.mixer import MixerDatapath
from ..tone.speed.datapath import can_be_pipelined, speed_datapath, ways_to_measure
from .core import Core

# No program for the sequencer is shorter than this for each decimated sample.
MIN_CLOCKS_PER_SAMPLE = 16
# A program's clocks are counted before it is packed, which may lengthen it by this factor.
PACKING, STREAMED_PACKING = 1.1, 1.05
# Above these clocks, a sequencer's ROM is made wider, to be decoded sooner.
FAST_CLOCK_HZ, FAST_ICE40_CLOCK_HZ = 60e6, 27e6
# Up to these, a streamed loop needs no registers but those around any DSP blocks.
SLOW_CLOCK_HZ = {False: 2e6, True: 12e6}
# A sequencer is not tried beside a streamed loop at a clock that it could not reach.
MAX_SEQUENCER_HZ = 80e6
# A network's pipeline is no larger than a streamed loop, up to so many units in a layer.
FEW_UNITS = 3
# What a shorter frame shows takes as much memory as its samples do.
MIN_KEPT_FRAME = 32
# A packet of up to so many samples is queued whole, if it fills under 1 / this of the time.
MAX_QUEUED_PACKET, SPARSE_PACKETS = 8192, 2
# A gatherer takes a transfer in this many clocks, and hands on a sample in about that many.
GATHERING_CLOCKS, COPYING_CLOCKS = 3, 2.1

# Beyond its own samples, a carrier's result waits while this many more frames come.
FRAMES_IN_HAND, OVERLAPPED_FRAMES = 3, 7

ItsDesign = TypeVar("ItsDesign", bound=Design)


@dataclass(frozen=True)
class Datapaths(abc.ABC, Generic[ItsDesign]):
    spec: ResolvedSpec
    design: ItsDesign

    @abc.abstractmethod
    def candidates(self, may_pipeline: bool) -> Iterator[Datapath]:
        """Those that may keep up, smallest first, or else the fastest.

        `may_pipeline` is false where the user asked for the least area.
        """

    @abc.abstractmethod
    def component(self, datapath: Datapath) -> wiring.Component:
        """Its `i` takes samples, and its `o` gives results."""

    @abc.abstractmethod
    def slack(self, datapath: Datapath) -> int:
        """How many input transfers it has room for while it is busy."""

    def lag(self, datapath: Datapath) -> int:
        """The most clocks that a frame may wait, beyond what it does in an idle core."""
        return 0

    def uses_dsp(self, datapath: Datapath) -> bool:
        """Whether `core.dsp` changes it."""
        return False

    @property
    def clocks_per_transfer(self) -> float:
        return clocks_per_transfer(self.spec)

    def corrector(self) -> Derotator | None:
        return None

    def core(self, datapath: Datapath) -> Core:
        return Core(self.design.interface, self.component(datapath), self.corrector())


class ToneDatapaths(Datapaths[WindowedDesign]):
    """The paces of one design, which all give the same results."""

    @property
    def clocks_per_transfer(self) -> float:
        return clocks_per_transfer(self.spec, self.design.decimator.on_stream)

    @cached_property
    def _is_gathered(self) -> bool:
        return self.design.input.channels > 1 or self.design.hop is not None

    @cached_property
    def _clocks(self) -> float:
        """For each result. A core that holds a whole packet may work through the pause."""
        clocks = self.clocks_per_transfer * self.design.samples_per_result
        holds_a_packet = self.design.frames == 1 or self._is_gathered or self._queues_a_packet
        return max(clocks, clocks_per_packet(self.spec) * holds_a_packet)

    @cached_property
    def _queues_a_packet(self) -> bool:
        """Of several frames, where a queue for all of them costs less than a faster engine."""
        length = self.design.samples_per_result
        steady = self.clocks_per_transfer * length
        if self.design.frames == 1 or self._is_gathered or length > MAX_QUEUED_PACKET:
            return False
        is_sparse = clocks_per_packet(self.spec) >= SPARSE_PACKETS * steady
        return is_sparse and PACKING * self._sequencer_clocks > steady

    @property
    def _pauses(self) -> bool:
        return self._clocks > self.clocks_per_transfer * self.design.samples_per_result

    def candidates(self, may_pipeline: bool) -> Iterator[Datapath]:
        sequencer: Datapath = "sequencer" if self._has_inbox else "buffered sequencer"
        offered = list[Datapath]()
        for datapath in (sequencer, "streamed loop", "lanes", "pipeline"):
            is_barred = datapath == "pipeline" and not may_pipeline
            if not is_barred and self._may_keep_up(datapath, margin=1 / PACKING):
                offered.append(datapath)
                yield datapath
        if not offered:
            yield "streamed loop" if self._streamed else sequencer

    def size(self) -> Size:
        if self._may_keep_up("sequencer", PACKING):
            return Size.SEQUENCER
        if self._may_keep_up("streamed loop", STREAMED_PACKING) and self._streamed:
            return Size.STREAMED_SEARCH if self._streamed.frames.measurer else Size.STREAMED
        if self._may_keep_up("lanes", 1) and (plan := self._lanes):
            is_parallel = plan.frames.measurer and plan.frames.measurer.is_parallel
            return (
                Size.PARALLEL if is_parallel else Size(Size.ONE_LANE + (plan.timetable.lanes > 1))
            )
        if self.spec.core.optimize == "area" or not self._may_keep_up("pipeline", 1):
            return Size.TOO_SLOW
        if self._has_passes:
            return Size.UNFIT
        hidden = getattr(self.spec.core, "hidden", None)
        is_small = hidden and (self.design.decimator.on_stream or max(hidden) <= FEW_UNITS)
        return Size.STREAMED if is_small else Size.PARALLEL

    def _may_keep_up(self, datapath: Datapath, margin: float) -> bool:
        design = self.design
        if self._is_gathered and not self._can_be_gathered:
            return False
        is_copied_in_time = (
            self._clocks >= COPYING_CLOCKS * design.window_length * self._is_gathered
        )
        if not (is_copied_in_time or datapath.endswith("sequencer")):
            return False
        if datapath == "pipeline":
            return can_be_pipelined(design)
        if datapath == "lanes":
            return self._lanes is not None
        if self._clocks < MIN_CLOCKS_PER_SAMPLE * design.frame and datapath != "streamed loop":
            return False
        if datapath == "streamed loop":
            clock_hz = self.spec.input.clock_hz or self.spec.transfer_rate
            plan = self._streamed if clock_hz <= MAX_SEQUENCER_HZ else None
            return bool(plan and margin * plan.clocks * design.frames <= self._clocks)
        return self._clocks == math.inf or margin * self._sequencer_clocks <= self._clocks

    @property
    def _can_be_gathered(self) -> bool:
        """One channel is decimated first."""
        design = self.design
        ratio = design.decimator.ratio if design.input.channels == 1 else 1
        return ratio * self.clocks_per_transfer >= GATHERING_CLOCKS

    @cached_property
    def _sequencer_clocks(self) -> float:
        return write_program(self._inner, self._fresh_frames("sequencer")).clocks

    @cached_property
    def _inner(self) -> WindowedDesign:
        return self.design.behind_its_decimator() if self._is_gathered else self.design

    @cached_property
    def _has_passes(self) -> bool:
        return bool(self.design.kernel().graph().carried)

    @cached_property
    def _streamed(self) -> StreamedPlan | None:
        """The smallest that keeps up, or else the fastest."""
        fabric, plan = self._fabric(is_ice40=True), None
        for frames in ways_to_measure(self._inner, fabric):
            if not (frames.measurer and frames.measurer.is_parallel):
                kernel = self._inner.kernel(rolled=True)
                plan = plan_streamed(kernel, frames, fabric, self._has_fast_clock)
                if STREAMED_PACKING * plan.clocks * self.design.frames <= self._clocks:
                    break
        return plan

    @cached_property
    def _lanes(self) -> LanePlan | None:
        """A parallel measurer with no fit behind it is smaller as one pipeline."""
        design, fabric = self._inner, self._fabric(is_ice40=False)
        for frames in ways_to_measure(design, fabric):
            is_parallel = frames.measurer and frames.measurer.is_parallel
            if not frames.assistant and (self._has_passes or not is_parallel):
                plan = plan_lanes(design.kernel(), frames, fabric, self._clocks / design.frames)
                if plan:
                    return plan
        return None

    def _fabric(self, is_ice40: bool) -> Fabric:
        """`is_ice40` is for a spec with no device. I/Q would take too many DSP blocks to mix."""
        core, is_complex = self.spec.core, self.design.decimator.is_complex
        is_ice40 = core.device == "ice40up5k" if core.device else is_ice40
        is_slow = (self.spec.input.clock_hz or math.inf) <= SLOW_CLOCK_HZ[core.dsp]
        return Fabric(
            core.dsp, MIXER_BITS + (is_complex or not self._has_passes), is_ice40, is_slow
        )

    @property
    def _has_fast_clock(self) -> bool:
        is_ice40 = self.spec.core.device == "ice40up5k"
        return (self.spec.input.clock_hz or 0) > (
            FAST_ICE40_CLOCK_HZ if is_ice40 else FAST_CLOCK_HZ
        )

    @property
    def _has_inbox(self) -> bool:
        return has_inbox(self.design) and not (self._is_gathered or self._pauses)

    def component(self, datapath: Datapath) -> wiring.Component:
        engine = self._engine(datapath)
        if self._queues_a_packet:
            queue = Fifo(engine.i.payload.shape(), self.design.samples_per_result)
            return Series(packet=queue, engine=engine)
        if not self._is_gathered:
            return engine
        return Gatherer(self._gathering(datapath), engine, self._jobs_in_hand(datapath))

    def _jobs_in_hand(self, datapath: Datapath) -> int:
        """An engine with a frame buffer takes the next job while it works."""
        if datapath == "lanes" and self._lanes:
            return self._lanes.rounds + MAX_SLOTS
        return MAX_SLOTS if datapath == "streamed loop" else 1

    def _engine(self, datapath: Datapath) -> wiring.Component:
        design = self._inner
        if datapath == "pipeline":
            return speed_datapath(design, self._fabric(is_ice40=True))
        if datapath in ("sequencer", "buffered sequencer"):
            queue: Queue = "sample" if datapath == "sequencer" else "frame"
            queue = "none" if self._is_gathered else queue
            return AreaDatapath(design, queue, self._fresh_frames(datapath), self._has_fast_clock)
        front = unshifted_front_end(design)[0]
        words = stream.Signature(front.o.payload.shape())
        if datapath == "lanes":
            assert self._lanes
            return Series(front=front, lanes=LaneEngine(self._lanes, words))
        assert self._streamed
        return Series(front=front, engine=StreamedEngine(self._streamed, words))

    def _fresh_frames(self, datapath: Datapath) -> int:
        if not self._is_gathered:
            return 0
        plan = self._gathering(datapath)
        return plan.jobs_per_result * plan.has_headers

    def _gathering(self, datapath: Datapath) -> Gathering:
        design, port = self.design, self.design.input
        length, hop = design.window_length, design.hop or design.window_length
        whole = Gathering(
            port.channels, design.decimator, length, hop, port.packets, design.settling_results
        )
        can_share = datapath.endswith("sequencer") and design.frames > 1 and not design.lead_in
        # The header's sign and channel must fit a sample.
        can_share &= (
            hop % design.frame == 0 and signed_bits(*design.decimator.span) > port.channel_bits
        )
        is_short = design.frame < MIN_KEPT_FRAME or self._pauses
        if not can_share or (design.hop is None and is_short):
            return whole
        frame = design.frame
        return replace(
            whole, length=frame, step=frame, jobs_per_result=hop // frame, has_headers=True
        )

    def slack(self, datapath: Datapath) -> int:
        design = self.design
        if self._queues_a_packet:
            return design.samples_per_result
        if self._is_gathered:
            return design.decimator.ratio * self._gathering(datapath).step * design.input.channels
        return design.decimator.ratio * (design.frame + design.lead_in * (design.frames == 1))

    def lag(self, datapath: Datapath) -> int:
        return self._lanes.timetable.interval if datapath == "lanes" and self._lanes else 0

    def uses_dsp(self, datapath: Datapath) -> bool:
        return not datapath.endswith("sequencer")


class MixerDatapaths(Datapaths[ToneDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[Datapath]:
        yield "mixer"

    def component(self, datapath: Datapath) -> wiring.Component:
        return MixerDatapath(self.design)

    def slack(self, datapath: Datapath) -> int:
        return 1


class CarrierDatapaths(Datapaths[CarrierDesign | SpectralDesign]):
    def candidates(self, may_pipeline: bool) -> Iterator[Datapath]:
        names: dict[str, Datapath] = {"resnet": "convolver", "autocorr": "correlator"}
        yield names.get(self.design.method, "line search")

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
    if isinstance(design, ToneDesign) and design.estimator.is_mixed:
        return MixerDatapaths(spec, design)
    if isinstance(design, CarrierDesign | SpectralDesign):
        return CarrierDatapaths(spec, design)
    assert isinstance(design, WindowedDesign)
    return ToneDatapaths(spec, design)


def size_of(spec: ResolvedSpec, design: Design) -> Size:
    """The `Costing` of real hardware."""
    datapaths = datapaths_of(spec, design)
    return datapaths.size() if isinstance(datapaths, ToneDatapaths) else Size.STREAMED
