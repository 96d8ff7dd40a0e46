"""`synth`: what a built core costs on a device."""

from os import PathLike
from pathlib import Path

from ...model.errors import CheckFailed
from ...model.store.built import open_core
from ...synth.devices import DEFAULT_DEVICE, device_named
from ..arguments import checks_arguments
from ..bundle.datasheet import record_resources
from ..report.synthesis import Synthesis, synthesise


@checks_arguments
def synth(directory: str | PathLike[str], device: str | None = None) -> Synthesis:
    """Synthesise the core and, for Lattice, place and route it. It must fit and meet its clock.

    The device is the spec's, if it names one.
    """
    device_named(device or DEFAULT_DEVICE)
    core = open_core(Path(directory))
    device = device or core.spec.core.device or DEFAULT_DEVICE
    synthesis = synthesise(core, device)
    record_resources(core, synthesis)
    if synthesis.exhausted:
        raise CheckFailed(f"{core.spec.name} {synthesis.remarks()[0]}")
    clock_hz = core.spec.input.clock_hz
    if clock_hz and synthesis.fmax_mhz and synthesis.fmax_mhz * 1e6 < clock_hz:
        raise CheckFailed(
            f"{core.spec.name} misses input.clock_hz on {device}: it reaches "
            f"{synthesis.fmax_mhz:g} MHz, and its clock is {clock_hz / 1e6:g} MHz. Build it with "
            f"core.device = {device!r}, or with a lower input.clock_hz"
        )
    return synthesis
