"""Which reader takes which file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..errors import BadInput
from .audio import read_audio
from .binary import read_npy, read_packed, read_raw_iq, read_sigmf
from .recording import Options, Recording
from .tables import read_table

FORMATS: dict[str, Callable[[Path, Options], Recording]] = {
    **dict.fromkeys(("wav", "flac"), read_audio),
    **dict.fromkeys(("csv", "tsv", "txt"), read_table),
    **dict.fromkeys(("sigmf", "sigmf-meta", "sigmf-data"), read_sigmf),
    "npy": read_npy,
    "cu8": partial(read_raw_iq, "u1"),
    "cs8": partial(read_raw_iq, "i1"),
    "cs16": partial(read_raw_iq, "<i2"),
    **dict.fromkeys(("cf32", "cfile"), partial(read_raw_iq, "<f4")),
    "bits": partial(read_packed, "bitstream", "big"),
    "bits-lsb": partial(read_packed, "bitstream", "little"),
    "trits": partial(read_packed, "ternary", "big"),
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
