"""A Design as C99. Its kernel is generated; each method's template measures the frames."""

from ..core.design import Design
from ..core.flags import Flag
from ..fixed.c_backend import c_templates, kernel_in_c


def c_names(name: str) -> tuple[str, str]:
    """The suffix keeps a core named "signal" or "time" from hiding a system header."""
    return f"{name}_model.h", f"{name}_model.c"


def to_c(name: str, design: Design) -> dict[str, str]:
    """Each method has a template of its own name, which gives both files."""
    template = c_templates(__file__).get_template(f"{design.method}.c")
    header, source = c_names(name)
    values = {"name": name, "header": header, "d": design, "interface": design.interface}
    values |= {"kernel": kernel_in_c(design.kernel()), "Flag": Flag}
    return {file: template.render(values, is_header=file == header) for file in (header, source)}
