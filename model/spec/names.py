"""Which names a Verilog module may have."""

import re
import unicodedata
from pathlib import Path

MAX_LENGTH = 64

# SystemVerilog's words count too, since users add cores to SystemVerilog projects. The file's
# last line holds what Icarus and Verilator reserve beyond the standard.
KEYWORDS = frozenset(Path(__file__).with_name("keywords.txt").read_text("ascii").split())
PORT = re.compile(r"aclk|aresetn|sense|feedback|[sm]_axis_t\w+")


def name_problem(name: str) -> str | None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        return "a Verilog name starts with a letter and holds only letters, digits and _"
    if len(name) > MAX_LENGTH:
        return f"a name has at most {MAX_LENGTH} characters"
    if name in KEYWORDS:
        return "that is a Verilog keyword"
    if PORT.fullmatch(name):
        return "that is the name of a port"
    if "__" in name:
        return "a double underscore is reserved for a core's inner modules"
    return None


def legal_name(text: str) -> str:
    """The nearest legal name to a file's stem."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9]+", "_", plain).strip("_")[:MAX_LENGTH]
    return f"core_{name}"[:MAX_LENGTH].rstrip("_") if name_problem(name) else name
