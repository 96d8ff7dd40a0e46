"""The cocotb bench for any core. It knows the ports and `core.json`, and runs in the simulator."""

import json
import os
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge

from ...hdl.top.ports import ports_of
from ...model.errors import CheckFailed
from ...model.store.built import open_core
from .loop_scenarios import LoopScenarios
from .ports import clocks
from .stream_scenarios import StreamScenarios


@cocotb.test()
async def every_scenario(dut: Any) -> None:
    core = open_core(Path(os.environ["HERTZFORGE_BENCH_CORE"]))
    kind = LoopScenarios if core.design.input.loop_clocks else StreamScenarios
    # A four-state simulator shows X until every input has been driven.
    for port in ports_of(core.design.interface):
        if port.is_input:
            dut[port.name].value = int(port.name == "aresetn")
    await clocks(1)
    scenarios = kind(dut, core).all()
    await FallingEdge(dut.aclk)
    await FallingEdge(dut.aclk)
    passed, failure = {}, None
    for scenario in scenarios:
        title = scenario.__name__.replace("_", " ")
        try:
            passed[title] = await scenario()
        except CheckFailed as error:
            failure = f"{title}: {error}"
            break
    Path("outcome.json").write_text(json.dumps({"passed": passed, "failure": failure}), "utf-8")
    assert failure is None, failure
