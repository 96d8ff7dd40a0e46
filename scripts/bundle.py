"""The files of a built directory."""

import json

from ..model import built
from ..model.accuracy import Accuracy
from ..model.built import Manifest
from ..model.cores.design import Design
from ..model.signals.bounds import band_centre_error
from ..model.spec import Spec, spec_to_toml
from .hardware import Hardware
from .rendering import TEMPLATES, with_prefix

CIRCUIT = "circuit.txt"


def file_names(spec: Spec) -> list[str]:
    """All but the manifest."""
    circuit = [CIRCUIT] if spec.input.format == "comparator" else []
    return [f"{spec.name}.v", built.SPEC, built.DESIGN, *circuit]


def bundle(
    design: Design, hardware: Hardware, accuracy: Accuracy
) -> tuple[Manifest, dict[str, str]]:
    spec = hardware.spec
    files = {
        f"{spec.name}.v": hardware.verilog,
        built.SPEC: spec_to_toml(spec),
        built.DESIGN: design.model_dump_json() + "\n",
    }
    if spec.input.format == "comparator":
        files[CIRCUIT] = _circuit(spec)
    manifest = Manifest(
        format=built.FORMAT,
        name=spec.name,
        method=design.method,
        summary=design.summary(),
        sample_rate=spec.signal.sample_rate,
        verilog=f"{spec.name}.v",
        input_width=spec.input_width,
        samples_per_result=design.samples_per_result,
        settling_results=design.settling_results,
        datapath=hardware.datapath,
        rms_error_hz=accuracy.rms_error_hz,
        flagged_share=accuracy.flagged,
        bound_hz=accuracy.bound_hz,
        band_centre_error_hz=band_centre_error(spec.signal.band),
        resistor_ohms=spec.input.resistor_ohms,
        capacitor_farads=spec.input.capacitor_farads,
        files={name: built.digest(text) for name, text in files.items()},
        **hardware.timing.model_dump(),
    )
    described = {"format": 0, "name": ""} | manifest.model_dump(exclude_none=True)
    return manifest, files | {built.MANIFEST: json.dumps(described, indent=2) + "\n"}


def _circuit(spec: Spec) -> str:
    weakest, strongest = (f"{1.65 * share:.3g} V" for share in spec.signal.amplitudes)
    return TEMPLATES.get_template(CIRCUIT).render(
        name=spec.name,
        resistor=with_prefix(spec.input.resistor_ohms or 0, "ohm"),
        capacitor=with_prefix(spec.input.capacitor_farads or 0, "F"),
        clock=with_prefix(spec.input.clock_hz or 0, "Hz"),
        rate=with_prefix(spec.input_rate, "Hz"),
        period=with_prefix(1 / spec.input_rate, "s"),
        weakest=weakest,
        strongest=strongest,
    )
