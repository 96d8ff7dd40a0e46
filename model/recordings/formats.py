"""Which reader takes which file."""

from collections.abc import Callable
from pathlib import Path

from ..errors import BadInput
from .audio import read_audio
from .recording import Options, Recording

FORMATS: dict[str, Callable[[Path, Options], Recording]] = {
    "wav": read_audio,
    "flac": read_audio,
}


def open_recording(path: Path, options: Options) -> Recording:
    if not path.is_file():
        raise BadInput(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    name = (options.format or path.suffix).lower().removeprefix(".")
    if name not in FORMATS:
        raise BadInput(
            f"{path}: unknown format {name!r}; choose --format from {', '.join(FORMATS)}"
        )
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise BadInput(f"{path} is empty")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    return FORMATS[name](path, options)
