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
def synth(directory: str | PathLike[str], device: str = DEFAULT_DEVICE) -> Synthesis:
    """Synthesise the core and, for Lattice, place and route it. It must fit."""
    device_named(device)
    core = open_core(Path(directory))
    synthesis = synthesise(core, device)
    record_resources(core, synthesis)
    if synthesis.exhausted:
        raise CheckFailed(f"{core.spec.name} {synthesis.remarks()[0]}")
    return synthesis
