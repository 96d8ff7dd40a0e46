"""A source for slow cores. cocotbext-axi's wakes Python on every clock that it is stalled."""

from collections import deque
from typing import Any

import cocotb
from cocotb.triggers import Event, RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamFrame


class SleepingSource:
    """As much of `AxiStreamSource` as the bench uses."""

    def __init__(self, bus: AxiStreamBus, clock: Any) -> None:
        self.bus, self._clock, self._is_paused = bus, clock, False
        self._transfers: deque[dict[str, int]] = deque()
        self._has_news = Event()
        for name in ("tdata", "tlast", "tid", "tvalid"):
            self._drive(name, 0)
        self._task = cocotb.start_soon(self._run())

    @property
    def pause(self) -> bool:
        return self._is_paused

    @pause.setter
    def pause(self, is_paused: bool) -> None:
        self._is_paused = is_paused
        self._has_news.set()

    def send_nowait(self, frame: AxiStreamFrame) -> None:
        for number, (data, channel) in enumerate(zip(frame.tdata, frame.tid, strict=True), 1):
            self._transfers.append(
                {"tdata": data, "tid": channel, "tlast": number == len(frame.tdata)}
            )
        self._has_news.set()

    def clear(self) -> None:
        self._task.cancel()
        self._transfers.clear()
        self._drive("tvalid", 0)
        self._task = cocotb.start_soon(self._run())

    def _drive(self, name: str, value: int) -> None:
        if hasattr(self.bus, name):
            getattr(self.bus, name).value = value

    async def _run(self) -> None:
        while True:
            await self._has_news.wait()
            await RisingEdge(self._clock)
            while self._transfers and not self._is_paused:
                for name, value in (self._transfers.popleft() | {"tvalid": 1}).items():
                    self._drive(name, value)
                await RisingEdge(self._clock)
                while not self.bus.tready.value:
                    await RisingEdge(self.bus.tready)
                    await RisingEdge(self._clock)
                self._drive("tvalid", 0)
            self._has_news.clear()
