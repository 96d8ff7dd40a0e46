"""A core's ports inside cocotb: cocotbext-axi on the streams, and watchers of the protocol."""

import logging
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, ReadOnly, RisingEdge, Timer
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from ...model.arrays import Ints
from ...model.checks.flags import FLAG_BITS
from ...model.core.design import Results
from ...model.core.interface import TID_PLACE, TLAST, Interface
from ...model.errors import CheckFailed
from .sleeping_source import SleepingSource

PERIOD_STEPS = 10


def clocks(count: int) -> Timer:
    """Wait without waking Python on every edge."""
    return Timer(count * PERIOD_STEPS, "step")


def now() -> float:
    """In clocks."""
    return get_sim_time("step") / PERIOD_STEPS


class OutputPorts:
    """Clock, reset and results. Methods start and end at a falling edge, when all has settled."""

    def __init__(self, dut: Any, interface: Interface) -> None:
        self.dut, self._interface = dut, interface
        self.input_clocks: list[float] = []
        self.offer_clocks: list[float] = []
        self._faults: list[str] = []
        self._low_in_reset = ["m_axis_tvalid"]
        logging.getLogger("cocotb").setLevel(logging.ERROR)
        Clock(dut.aclk, PERIOD_STEPS, "step", impl="gpi").start(start_high=False)
        self.sink = self._attach(AxiStreamSink, "m_axis")
        cocotb.start_soon(self._watch_output("m_axis", self.offer_clocks))
        self.sinks = [self.sink]
        if interface.is_corrected:
            self._low_in_reset.append("m_iq_axis_tvalid")
            self.sinks.append(self._attach(AxiStreamSink, "m_iq_axis"))
            cocotb.start_soon(self._watch_output("m_iq_axis", []))

    def _attach(self, kind: type, prefix: str) -> Any:
        bus = AxiStreamBus(self.dut, prefix)
        return kind(bus, self.dut.aclk, self.dut.aresetn, reset_active_level=False, byte_lanes=1)

    async def reset(self) -> None:
        """One clock of reset."""
        self.dut.aresetn.value = 0
        await ReadOnly()
        for name in self._low_in_reset:
            if self.dut[name].value:
                raise CheckFailed(f"{name} is high in reset")
        await FallingEdge(self.dut.aclk)
        self.dut.aresetn.value = 1
        for sink in self.sinks:
            sink.clear()
        self.input_clocks.clear()
        self.offer_clocks.clear()

    async def wait_for(self, count: int, patience: int) -> None:
        """Until `count` results have come, or nothing has moved for `patience` clocks."""
        progress, since = (-1, -1), now()
        while self.sinks[-1].count() < count and now() - since <= patience:
            await clocks(patience // 256 + 1)
            if progress != (progress := (len(self.input_clocks), self.sink.count())):
                since = now()

    def take_results(self) -> Results:
        if self._faults:
            raise CheckFailed(self._faults[0])
        frames = [self.sink.recv_nowait(compact=False) for _ in range(self.sink.count())]
        words = self._interface.unpacked([frame.tdata[0] for frame in frames])
        flags = np.array([f.tuser[0] | sum(f.tid[:1]) << FLAG_BITS for f in frames], np.int64)
        return Results(words, flags)

    def take_corrected(self) -> Ints:
        """As `corrected_words` lays them out. Each frame ended with tlast."""
        sink, given = self.sinks[-1], [np.zeros(0, np.int64)]
        while sink is not self.sink and sink.count():
            frame = sink.recv_nowait(compact=False)
            given.append(np.array(frame.tdata) | np.array(frame.tuser) << TID_PLACE)
            given[-1][-1] |= TLAST
        return np.concatenate(given)

    async def _watch_output(self, bus: str, offer_clocks: list[float]) -> None:
        dut, held = self.dut, None
        valid, ready, last = (dut[f"{bus}_t{name}"] for name in ("valid", "ready", "last"))
        names = ["data", "user", "last"] + ["id"] * (self._interface.input.channels > 1)
        steady = [dut[f"{bus}_t{name}"] for name in names]
        while True:
            if held is None and not valid.value:
                await RisingEdge(valid)
            await RisingEdge(dut.aclk)
            offer = None
            if valid.value:
                offer = [int(port.value) for port in steady]
                if bus == "m_axis" and not last.value:
                    self._faults.append("m_axis_tlast is low on a result")
                if held is None:
                    offer_clocks.append(now())
            if held not in (None, offer) and dut.aresetn.value:
                what = "a result" if bus == "m_axis" else "a corrected sample"
                self._faults.append(f"{what} changed or was withdrawn before it was taken")
            held = None if ready.value else offer


class StreamPorts(OutputPorts):
    """The same, with `s_axis`."""

    def __init__(self, dut: Any, interface: Interface, is_slow: bool) -> None:
        super().__init__(dut, interface)
        self._low_in_reset.append("s_axis_tready")
        self.source = (
            SleepingSource(AxiStreamBus(dut, "s_axis"), dut.aclk)
            if is_slow
            else self._attach(AxiStreamSource, "s_axis")
        )
        cocotb.start_soon(self._watch_input())

    async def reset(self) -> None:
        self.source.clear()
        await super().reset()

    def send(self, words: Ints) -> None:
        """cocotbext-axi ends each frame with tlast, so what follows the last tlast is left out."""
        ends = np.flatnonzero(words & TLAST) + 1 if self._interface.input.packets else [len(words)]
        for frame in np.split(words, ends)[:-1]:
            channels = (frame >> TID_PLACE).tolist()
            self.source.send_nowait(AxiStreamFrame((frame % TLAST).tolist(), tid=channels))

    async def send_unheeding(self, words: Ints, spacing: int) -> None:
        """Offer each word for one clock only, as an ADC does."""
        dut, has_last = self.dut, hasattr(self.source.bus, "tlast")
        for index, word in enumerate(words.tolist()):
            dut.s_axis_tdata.value = word % TLAST
            dut.s_axis_tvalid.value = 1
            if has_last:
                dut.s_axis_tlast.value = bool(word & TLAST)
            if self._interface.input.channels > 1:
                dut.s_axis_tid.value = word >> TID_PLACE
            await RisingEdge(dut.aclk)
            if not dut.s_axis_tready.value:
                raise CheckFailed(f"sample {index} was stalled at {spacing} clocks a sample")
            await FallingEdge(dut.aclk)
            dut.s_axis_tvalid.value = 0
            if spacing > 1:
                await clocks(spacing - 1)

    async def _watch_input(self) -> None:
        valid, ready = self.dut.s_axis_tvalid, self.dut.s_axis_tready
        while True:
            await RisingEdge(self.dut.aclk)
            if not valid.value:
                await RisingEdge(valid)
            elif not ready.value:
                await RisingEdge(ready)
            else:
                self.input_clocks.append(now())
