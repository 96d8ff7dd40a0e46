"""What a built core costs on a device, and the speeds that follow from its clock."""

import logging
import re
from dataclasses import dataclass

from ...model.plan.cost import needed_clock_hz
from ...model.spec import ResolvedSpec
from ...model.store.built import BuiltCore, Timing
from ...synth.devices import DEVICES, RESOURCES
from ...synth.resources import Resources, count_resources

log = logging.getLogger(__name__)

# With so many clocks a sample, or a frame no longer than this, there is little more to save.
MANY_CLOCKS, SHORT_FRAME = 64, 64


@dataclass(frozen=True)
class Synthesis(Resources):
    samples_per_second: float | None = None
    """Input transfers at Fmax, from a source that can wait."""
    adc_samples_per_second: float | None = None
    """The same from a source that cannot. Where packets have pauses, it is that within a packet."""
    latency_ns: float | None = None
    advice: str | None = None
    """What would help a core that does not fit."""
    needed_hz: float = 0
    """To keep up with a source that cannot wait."""

    def rows(self) -> dict[str, str]:
        """For a table."""
        device = DEVICES[self.device]
        rows = {
            device.title(resource): str(getattr(self, resource))
            for resource in RESOURCES
            if resource != "spram" or self.spram
        }
        if device.router:
            speeds = {
                "placed logic cells": self.placed_cells,
                "Fmax, MHz": self.fmax_mhz,
                "samples a second": self.samples_per_second,
                "samples a second, from an ADC": self.adc_samples_per_second,
                "latency, ns": self.latency_ns,
            }
            rows |= {title: _figure(value) for title, value in speeds.items()}
        return rows

    def remarks(self) -> list[str]:
        remarks = (
            [f"does not fit {self.device}: it needs {self.exhausted}. {self.advice}"]
            if self.exhausted
            else []
        )
        if self.fmax_mhz and self.fmax_mhz * 1e6 < self.needed_hz:
            remarks.append(
                f"cannot keep up with an ADC on {self.device}: that needs "
                f"{self.needed_hz / 1e6:g} MHz"
            )
        if self.has_untimed_paths:
            remarks.append(
                "may be slower than its Fmax: nextpnr does not time the multiplier of a DSP block "
                "whose registers lie beside it, which takes up to 9 ns"
            )
        return remarks


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) and value < 1000 else f"{value:,.0f}"


def advice_to_fit(
    spec: ResolvedSpec, datapath: str, timing: Timing, device: str, exhausted: str
) -> str:
    """Only what this core has room to change."""
    lacks_memory, multiplies = bool(re.search("RAM|DP16KD", exhausted)), ("pipeline", "lanes")
    is_parallel = (
        datapath in (*multiplies, "line search") and timing.cycles_per_sample < MANY_CLOCKS
    )
    larger = [
        name
        for name, one in DEVICES.items()
        if one.capacity["bram"] > DEVICES[device].capacity["bram"]
    ]
    ways = {
        "leave out core.optimize, and " * (spec.core.optimize == "speed")
        + "give a faster input.clock_hz": is_parallel,
        "set core.dsp = true": datapath in multiplies and not (spec.core.dsp or lacks_memory),
        "set core.dsp = false": spec.core.dsp and bool(re.search("DSP|MULT", exhausted)),
        "use core.method = 'spectral'": spec.core.method == "resnet",
        "use fewer input.channels": lacks_memory and spec.input.channels > 1,
        "leave out output.corrected": spec.output.corrected,
        "list fewer signal.modulations": spec.core.method == "spectral"
        and len(getattr(spec.signal, "modulations", ())) > 1,
        "use a shorter core.frame": spec.core.frame > SHORT_FRAME,
        "use fewer output.fields": bool(spec.output.fields) and not spec.goal.standard,
        f"take a larger device{', such as ' + larger[0] if larger else ''}": True,
    }
    return "What would help: " + "; ".join(way for way, helps in ways.items() if helps)


def synthesise(core: BuiltCore, device: str) -> Synthesis:
    log.info("%s: synthesising for %s", core.spec.name, device)
    used = count_resources(core.verilog, core.spec.name, device, core.spec.core.dsp)
    stated = core.manifest
    if used.fmax_mhz is None:
        return Synthesis(
            **vars(used),
            advice=used.exhausted
            and advice_to_fit(core.spec, stated.datapath, stated, device, used.exhausted),
        )
    hertz, port = used.fmax_mhz * 1e6, core.spec.input
    may_pause = port.packets and not port.packets_per_second
    return Synthesis(
        **vars(used),
        samples_per_second=hertz * stated.samples_per_result / stated.cycles_per_result,
        adc_samples_per_second=hertz / (stated.cycles_in_a_packet or stated.cycles_per_sample),
        latency_ns=1e9 * stated.latency_cycles / hertz,
        needed_hz=0 if may_pause else needed_clock_hz(core.spec, stated),
    )
