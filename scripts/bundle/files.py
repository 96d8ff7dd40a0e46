"""The files of a built directory."""

from collections.abc import Sequence

from ...hdl.top.ports import ports_of
from ...model.c_model.source import c_names, to_c
from ...model.core.accuracy import Accuracy
from ...model.core.design import Design
from ...model.files.templates import templates_beside
from ...model.signals.bounds import band_centre_error
from ...model.spec import Spec, spec_to_toml
from ...model.store import built
from ...model.store.built import Manifest, Measured, Used, stated_interface
from ...model.store.migrations import FORMAT
from ...model.tone.synchrophasor.conformance import latency_margin
from ...verif.testbench import testbench_of
from ..hardware import Hardware
from ..judging import Verdict
from ..report.rendering import with_prefix
from .datasheet import DATASHEET, datasheet_of
from .diagram import blocks_of

CIRCUIT = "circuit.txt"


def _from_templates(spec: Spec) -> dict[str, str]:
    """The template of each file."""
    named = {f"{spec.name}.{kind}": f"core.{kind}" for kind in ("veo", "core", "xdc", "sdc")}
    named[f"{spec.name}_program.txt"] = "program.txt"
    return named | ({CIRCUIT: CIRCUIT} if spec.input.format == "comparator" else {})


def file_names(spec: Spec) -> list[str]:
    """All but the manifest."""
    verilog = [f"{spec.name}.v", f"{spec.name}_tb.v"]
    return [
        *verilog,
        built.SPEC,
        built.DESIGN,
        DATASHEET,
        *c_names(spec.name),
        *_from_templates(spec),
    ]


def bundle(
    design: Design,
    hardware: Hardware,
    curve: Sequence[Accuracy],
    verdict: Verdict,
    warnings: list[str],
) -> tuple[Manifest, dict[str, str]]:
    """`curve` starts at the worst SNR."""
    spec, (listings, memories) = hardware.spec, hardware.inventory()
    inside = {"warnings": warnings, "blocks": blocks_of(design), "memories": memories}
    manifest = _manifest(design, hardware, curve, verdict).model_copy(update=inside)
    templates = templates_beside(__file__)
    templates.globals |= {"spec": spec, "stated": manifest, "ports": ports_of(design.interface)}
    templates.globals |= {
        "clock_hz": hardware.clock_hz,
        "listings": listings,
        "needed_hz": hardware.needed_hz,
    }
    templates.filters["with_prefix"] = with_prefix
    files = {
        manifest.verilog: hardware.verilog,
        f"{spec.name}_tb.v": testbench_of(spec, design, manifest),
        built.SPEC: spec_to_toml(spec),
        built.DESIGN: design.model_dump_json() + "\n",
        DATASHEET: datasheet_of(spec, design.interface, manifest),
        **to_c(spec.name, design),
        **{name: templates.get_template(t).render() for name, t in _from_templates(spec).items()},
    }
    manifest = manifest.with_files(files)
    return manifest, files | {built.MANIFEST: manifest.text()}


def _manifest(
    design: Design, hardware: Hardware, curve: Sequence[Accuracy], verdict: Verdict
) -> Manifest:
    spec, worst, margins = hardware.spec, curve[0], verdict.conformance
    if margins:
        # When every channel's window ends together, the last result waits for all the others.
        working_s = hardware.timing.cycles_per_result / hardware.clock_hz
        margins = [*margins, latency_margin(spec, design.interface, working_s)]
    return Manifest(
        format=FORMAT,
        name=spec.name,
        method=design.method,
        summary=design.summary(),
        verilog=f"{spec.name}.v",
        **stated_interface(design.interface),
        datapath=hardware.datapath,
        rms_error_hz=worst.rms_error_hz,
        flagged_share=worst.flagged,
        bound_hz=worst.bound_hz,
        band_centre_error_hz=band_centre_error(spec.signal.band),
        resistor_ohms=spec.input.resistor_ohms,
        capacitor_farads=spec.input.capacitor_farads,
        error_against_snr=[Measured.model_validate(vars(point)) for point in curve],
        max_error_hz=worst.max_error_hz,
        clear_snr_db=verdict.clear.snr_db if verdict.clear else None,
        error_against_frequency=worst.by_frequency,
        clear_error_against_frequency=verdict.clear.by_frequency if verdict.clear else [],
        challenges=verdict.challenges,
        conformance=margins,
        estimates=hardware.estimates,
        smallest_device=hardware.smallest_device,
        resources={used.device: Used.model_validate(vars(used))}
        if (used := hardware.placed)
        else {},
        files={},
        **hardware.timing.model_dump(),
    )
