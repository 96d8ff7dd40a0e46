"""`compare`: error, area, latency and throughput of several cores."""

import logging
from concurrent.futures import ThreadPoolExecutor
from os import PathLike, cpu_count
from pathlib import Path

import numpy as np

from ...model.core.accuracy import measure
from ...model.errors import BadInput
from ...model.files.atomic import write_file
from ...model.store.built import BuiltCore, open_core
from ...synth.devices import DEFAULT_DEVICE, device_named
from ...verif.harness import compile_harness
from ...verif.verilator import find_verilator
from ..arguments import checks_arguments
from ..bundle.datasheet import record_resources
from ..output import PAGE_MARK, check_file_is_ours
from ..report.comparison import Comparison, Entry
from ..report.rendering import TEMPLATES, embedded
from ..report.synthesis import synthesise

log = logging.getLogger(__name__)

CLOCKS_PER_POINT = 10_000_000
SNR_STEP_DB = 5


@checks_arguments
def compare(
    directories: str | PathLike[str] | list[str | PathLike[str]] | list[Path],
    device: str = DEFAULT_DEVICE,
    output: str | PathLike[str] | None = None,
) -> Comparison:
    """Measure each core on its Verilog, synthesise it, and perhaps write an HTML page."""
    device_named(device)
    if output is not None:
        check_file_is_ours(Path(output), PAGE_MARK)
    folders = [directories] if isinstance(directories, str | PathLike) else directories
    cores = [open_core(Path(folder)) for folder in folders]
    if not cores:
        raise BadInput("name at least one built core to compare")

    lows, highs = zip(*(core.spec.signal.snr_db for core in cores), strict=True)
    snr_db = (max(lows) + min(highs)) / 2
    grid = np.arange(min(lows) - SNR_STEP_DB, max(highs) + 2 * SNR_STEP_DB + 1, SNR_STEP_DB)
    snrs = sorted({snr_db, *grid.tolist()})
    names = [core.spec.name for core in cores]
    labels = [name if names.count(name) == 1 else f"{name} #{n}" for n, name in enumerate(names, 1)]
    tools = {"verilator": find_verilator().version}
    with ThreadPoolExecutor(cpu_count()) as pool:
        entries = list(
            pool.map(lambda c, label: _entry(c, label, snrs, snr_db, device), cores, labels)
        )
    for core, entry in zip(cores, entries, strict=True):
        record_resources(core, entry.resources)
        tools |= entry.resources.tools
    comparison = Comparison(device, snr_db, entries, tools)

    if output is not None:
        write_file(Path(output), render_report(comparison))
    return comparison


def render_report(comparison: Comparison) -> str:
    from ..report.plots import plot_error_against_area, plot_error_against_snr

    return TEMPLATES.get_template("report.html").render(
        comparison=comparison,
        against_snr=embedded(plot_error_against_snr(comparison)),
        against_area=embedded(plot_error_against_area(comparison)),
    )


def _entry(core: BuiltCore, label: str, snrs: list[float], snr_db: float, device: str) -> Entry:
    log.info("%s: measuring error against SNR on the Verilog", label)
    spec, length = core.spec, core.design.samples_per_result
    samples = CLOCKS_PER_POINT * length // core.manifest.cycles_per_result
    with compile_harness(core.verilog, spec, core.design) as harness:
        curve = [measure(spec, core.design, snr, harness.results, samples) for snr in snrs]
    return Entry(
        label,
        core.manifest,
        spec.signal,
        observation_s=length / spec.input_rate,
        accuracy=curve[snrs.index(snr_db)],
        curve=curve,
        resources=synthesise(core, device),
    )
