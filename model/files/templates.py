"""Template files, which lie in a folder `templates` beside the code that fills them."""

from importlib.metadata import version
from pathlib import Path

import jinja2


def templates_beside(*module_files: str, by_line: bool = True) -> jinja2.Environment:
    """Values are escaped in HTML. Elsewhere they are numbers, or a name that the spec checked.

    With `by_line`, a line that holds only a tag leaves nothing behind.
    """
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [Path(file).with_name("templates") for file in module_files]
        ),
        autoescape=jinja2.select_autoescape(),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=by_line,
        lstrip_blocks=by_line,
    )
    templates.globals["version"] = version("hertzforge")
    return templates
