"""A Design as C99. Its kernel is generated; each method's template measures the frames."""

from typing import NamedTuple

from ..carrier.spectral import polar, stages
from ..carrier.spectral.design import TUNERS_FLAGS, SpectralDesign
from ..checks.flags import Flag
from ..core.design import Design
from ..fixed.c_backend import c_templates, kernel_in_c, stream_in_c
from ..tone.design import ToneDesign
from ..tone.synchrophasor.design import SynchrophasorDesign


def c_names(name: str) -> tuple[str, str]:
    """The suffix keeps a core named "signal" or "time" from hiding a system header."""
    return f"{name}_model.h", f"{name}_model.c"


def to_c(name: str, design: Design) -> dict[str, str]:
    return dict(zip(c_names(name), _rendered(name, design, is_inner=False), strict=True))


class _Files(NamedTuple):
    header: str
    source: str


def _rendered(name: str, design: Design, is_inner: bool) -> _Files:
    """Each method has a template of its own name, which gives both files."""
    values = {"name": name, "header": c_names(name)[0], "d": design, "is_inner": is_inner}
    values |= {"interface": design.interface, "kernel": kernel_in_c(design.kernel()), "Flag": Flag}
    values["stream"] = lambda kernel, prefix="": stream_in_c(
        design.named_kernel(kernel), prefix + kernel
    )
    kind = "unsearched" if isinstance(design, SynchrophasorDesign) else design.method
    if isinstance(design, ToneDesign) and design.search:
        kind, values["search"] = "mixer", _rendered(f"{name}_search", design.search, is_inner=True)
    if isinstance(design, SpectralDesign):
        values |= {"polar": polar, "stages": stages, "tuners_flags": TUNERS_FLAGS}
        values["tuning"] = kernel_in_c(design.named_kernel("tuner"), prefix="t")
    template = c_templates(__file__).get_template(f"{kind}.c")
    return _Files(*(template.render(values, is_header=is_header) for is_header in (True, False)))
