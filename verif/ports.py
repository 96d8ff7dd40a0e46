"""A core's ports inside cocotb: cocotbext-axi on both streams, and watchers of the protocol."""

import logging
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, ReadOnly, RisingEdge, Timer
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from ..model.arrays import Ints
from ..model.cores.design import Results
from ..model.errors import CheckFailed

PERIOD_STEPS = 10


def clocks(count: int) -> Timer:
    """Wait without waking Python on every edge."""
    return Timer(count * PERIOD_STEPS, "step")


def now() -> int:
    return int(get_sim_time("step")) // PERIOD_STEPS


class Ports:
    """Methods start and end at a falling edge, when the core's outputs have settled."""

    def __init__(self, dut: Any) -> None:
        self.dut = dut
        self.input_clocks: list[int] = []
        self.offer_clocks: list[int] = []
        self._faults: list[str] = []
        logging.getLogger("cocotb").setLevel(logging.ERROR)
        dut.aresetn.value = 1
        Clock(dut.aclk, PERIOD_STEPS, "step", impl="gpi").start(start_high=False)
        options = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.source = AxiStreamSource(AxiStreamBus(dut, "s_axis"), byte_lanes=1, **options)
        self.sink = AxiStreamSink(AxiStreamBus(dut, "m_axis"), byte_lanes=1, **options)
        cocotb.start_soon(self._watch_input())
        cocotb.start_soon(self._watch_output())

    async def reset(self) -> None:
        """One clock of reset."""
        dut = self.dut
        dut.aresetn.value = 0
        await ReadOnly()
        if dut.s_axis_tready.value or dut.m_axis_tvalid.value:
            raise CheckFailed("s_axis_tready or m_axis_tvalid is high in reset")
        await FallingEdge(dut.aclk)
        dut.aresetn.value = 1
        self.source.clear()
        self.sink.clear()
        self.input_clocks.clear()
        self.offer_clocks.clear()

    def send(self, words: Ints) -> None:
        self.source.send_nowait(words.tolist())

    async def send_unheeding(self, words: Ints, spacing: int) -> None:
        """Offer each word for one clock only, as an ADC does."""
        for index, word in enumerate(words.tolist()):
            self.dut.s_axis_tdata.value = word
            self.dut.s_axis_tvalid.value = 1
            await RisingEdge(self.dut.aclk)
            if not self.dut.s_axis_tready.value:
                raise CheckFailed(f"sample {index} was stalled at {spacing} clocks a sample")
            await FallingEdge(self.dut.aclk)
            self.dut.s_axis_tvalid.value = 0
            if spacing > 1:
                await clocks(spacing - 1)

    async def collect(self, count: int, patience: int, linger: int) -> Results:
        """Wait for `count` results, then `linger` clocks for any that should not come."""
        progress, since = (-1, -1), now()
        while self.sink.count() < count and now() - since <= patience:
            await clocks(patience // 256 + 1)
            if progress != (progress := (len(self.input_clocks), self.sink.count())):
                since = now()
        await clocks(linger)
        if self._faults:
            raise CheckFailed(self._faults[0])
        frames = [self.sink.recv_nowait(compact=False) for _ in range(self.sink.count())]
        words = np.array([frame.tdata[0] for frame in frames], np.uint32).view(np.int32)
        flags = np.array([frame.tuser[0] for frame in frames], np.int64)
        return Results(words.astype(np.int64), flags)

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

    async def _watch_output(self) -> None:
        dut = self.dut
        held = None
        while True:
            if held is None and not dut.m_axis_tvalid.value:
                await RisingEdge(dut.m_axis_tvalid)
            await RisingEdge(dut.aclk)
            offer = None
            if dut.m_axis_tvalid.value:
                offer = int(dut.m_axis_tdata.value), int(dut.m_axis_tuser.value)
                if not dut.m_axis_tlast.value:
                    self._faults.append("m_axis_tlast is low on a result")
                if held is None:
                    self.offer_clocks.append(now())
            if held not in (None, offer) and dut.aresetn.value:
                self._faults.append("a result changed or was withdrawn before it was taken")
            held = None if dut.m_axis_tready.value else offer
