"""`synth`: what a built core costs on a device."""

import logging
from os import PathLike
from pathlib import Path

from ...model.built import open_core
from ...synth.devices import DEFAULT_DEVICE, device_named
from ...synth.resources import Resources, count_resources

log = logging.getLogger(__name__)


def synth(directory: str | PathLike[str], device: str = DEFAULT_DEVICE) -> Resources:
    """Synthesise the core's Verilog with Yosys, and count its cells."""
    device_named(device)
    core = open_core(Path(directory))
    log.info("%s: synthesising for %s", core.spec.name, device)
    return count_resources(core.verilog(), core.spec.name, device, core.spec.core.dsp)
