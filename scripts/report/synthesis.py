"""What a built core costs on a device, and the speeds that follow from its clock."""

import logging
from dataclasses import dataclass

from ...model.store.built import BuiltCore
from ...synth.devices import DEVICES, RESOURCES
from ...synth.resources import Resources, count_resources

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Synthesis(Resources):
    samples_per_second: float | None = None
    """Input transfers at Fmax, from a source that can wait."""
    adc_samples_per_second: float | None = None
    """The same from a source that cannot."""
    latency_ns: float | None = None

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
            [f"does not fit {self.device}: it needs {self.exhausted}"] if self.exhausted else []
        )
        if self.has_untimed_paths:
            remarks.append(
                "may be slower than its Fmax: nextpnr does not time paths inside DSP blocks"
            )
        return remarks


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1f}" if isinstance(value, float) and value < 1000 else f"{value:,.0f}"


def synthesise(core: BuiltCore, device: str) -> Synthesis:
    log.info("%s: synthesising for %s", core.spec.name, device)
    used = count_resources(core.verilog, core.spec.name, device, core.spec.core.dsp)
    if used.fmax_mhz is None:
        return Synthesis(**vars(used))
    stated, hertz = core.manifest, used.fmax_mhz * 1e6
    return Synthesis(
        **vars(used),
        samples_per_second=hertz * stated.samples_per_result / stated.cycles_per_result,
        adc_samples_per_second=hertz / stated.cycles_per_sample,
        latency_ns=1e9 * stated.latency_cycles / hertz,
    )
