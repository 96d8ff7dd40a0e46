"""A core's datasheet, which follows from its spec, its interface and `core.json` alone."""

import logging

from ...hdl.top.ports import flags_of, ports_of
from ...model.core.interface import Interface
from ...model.files.atomic import locked, replace_files
from ...model.files.digest import digest
from ...model.fixed.kernel import WORD_BITS
from ...model.plan.cost import needed_clock_hz
from ...model.spec import Spec, spec_to_toml
from ...model.store.built import MANIFEST, BuiltCore, Manifest, Used, open_core
from ...model.tone.sizing.residuals import WRONG_ERRORS
from ...synth.devices import DEVICES
from ...synth.resources import Resources
from ..report.rendering import TEMPLATES, embedded

log = logging.getLogger(__name__)

DATASHEET = "datasheet.html"


def datasheet_of(spec: Spec, interface: Interface, stated: Manifest) -> str:
    from ..report.plots import plot_across_the_band, plot_stated_error

    return TEMPLATES.get_template(DATASHEET).render(
        spec=spec,
        needed_hz=needed_clock_hz(spec, stated),
        stated=stated,
        interface=interface,
        ports=ports_of(interface),
        flags=flags_of(interface, stated.method),
        WORD_BITS=WORD_BITS,
        devices=DEVICES,
        toml=spec_to_toml(spec),
        band_plot=embedded(plot_across_the_band(stated))
        if stated.error_against_frequency
        else None,
        WRONG_ERRORS=WRONG_ERRORS,
        plot=embedded(plot_stated_error(stated)),
    )


def record_resources(core: BuiltCore, used: Resources) -> None:
    """Add them to `core.json` and the datasheet, if those still describe what was synthesised."""
    sheet = core.folder / DATASHEET
    try:
        with locked(core.folder):
            stated = open_core(core.folder).manifest
            if not sheet.is_file():
                return
            found = {stated.verilog: core.verilog, DATASHEET: sheet.read_text("utf-8", "replace")}
            if any(digest(text) != stated.files.get(name) for name, text in found.items()):
                return
            resources = stated.resources | {used.device: Used.model_validate(vars(used))}
            if resources != stated.resources:
                stated = stated.model_copy(update={"resources": dict(sorted(resources.items()))})
                files = {DATASHEET: datasheet_of(core.spec, core.design.interface, stated)}
                replace_files(core.folder, files | {MANIFEST: stated.with_files(files).text()})
    except OSError as error:
        log.warning("%s was left as it was: %s", sheet, error.strerror)
