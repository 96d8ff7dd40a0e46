"""`demo`: the paper's network, its two rivals and the sigma-delta core, from spec to report."""

import logging
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ...model.tone.mlp.paper_recipe import paper_spec
from ..arguments import checks_arguments
from ..output import PAGE_MARK, check_file_is_ours
from ..report.comparison import Comparison
from .build import build
from .compare import compare
from .verify import Verification, verify

log = logging.getLogger(__name__)

DEFAULT_FOLDER = Path("build/demo")
SPECS = [
    paper_spec("paper", method="mlp", frame=11, hidden=[3, 3]),
    paper_spec("paper_fft", method="fft", frame=16),
    paper_spec("paper_phase", method="phase", frame=32),
    paper_spec("sigma_delta", {"format": "bitstream"}, method="mlp", frame=16, hidden=[3, 3]),
]


@dataclass(frozen=True)
class Demo:
    verifications: list[Verification]
    comparison: Comparison
    report: Path


@checks_arguments
def demo(output: str | PathLike[str] = DEFAULT_FOLDER) -> Demo:
    """Build, verify and compare the demo's cores, each in a folder under `output`."""
    report = Path(output) / "report.html"
    check_file_is_ours(report, PAGE_MARK)
    folders = [Path(output) / spec.name for spec in SPECS]
    verifications = []
    for number, (spec, folder) in enumerate(zip(SPECS, folders, strict=True), 1):
        log.info("core %d of %d: %s", number, len(SPECS), spec.name)
        build(spec, folder)
        verifications.append(verify(folder))
    return Demo(verifications, compare(folders, output=report), report)
