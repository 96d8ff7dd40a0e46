"""Which reader takes which file."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from ..errors import BadInput
from .audio import read_24_bits, read_audio
from .fault_records import read_comtrade
from .numpy_arrays import read_npy
from .raw import read_raw, read_stream
from .recording import Options, Recording
from .sigmf_files import read_sigmf
from .tables import read_table

Reader = Callable[[Path, Options], Recording]

# As rtl_433, GNU Radio, UHD, SigMF, Universal Radio Hacker and PortaPack name them.
RAW_IQ = {
    "u1": "cu8 complex16u",
    "i1": "cs8 sc8 ci8 c8 complex16s",
    "<u2": "cu16 complex32u",
    "<i2": "cs16 sc16 ci16 c16 complex32s",
    "<i4": "cs32 sc32 ci32",
    "<f4": "cf32 fc32 32fc cfile complex",
    "<f8": "cf64 fc64",
}
# As SoX and FFmpeg do.
RAW_REAL = {"u1": "u8", "i1": "s8", "<u2": "u16 u16le", "<i2": "s16 s16le", ">i2": "s16be"}
RAW_REAL |= {"<i4": "s32 s32le", "<f4": "f32 f32le", "<f8": "f64 f64le"}

_READERS: dict[str, Reader] = {
    "wav wave rf64 flac": read_audio,
    "csv tsv txt": read_table,
    "sigmf sigmf-meta sigmf-data sigmf.gz sigmf.xz sigmf.zip": read_sigmf,
    "comtrade cfg cff dat": read_comtrade,
    "npy": read_npy,
    **{names: partial(read_raw, kind, True) for kind, names in RAW_IQ.items()},
    "sc16q11": partial(read_raw, "<i2", True, full_scale=2048),
    **{names: partial(read_raw, kind, False) for kind, names in RAW_REAL.items()},
    "s24 s24le": read_24_bits,
    "bits": partial(read_stream, "bitstream", "big"),
    "bits-lsb": partial(read_stream, "bitstream", "little"),
    "trits": partial(read_stream, "ternary", "big"),
}
FORMATS = {name: reader for names, reader in _READERS.items() for name in names.split()}
USUAL_NAMES = ", ".join(names.split()[0] for names in _READERS) + ", flac"


def open_recording(path: Path, options: Options) -> Recording:
    if not path.is_file():
        raise BadInput(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    reader = _reader(path, options)
    try:
        with path.open("rb") as file:
            if not file.read(1):
                raise BadInput(f"{path} is empty")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    return reader(path, options)


def _reader(path: Path, options: Options) -> Reader:
    # Gqrx ends the name of its raw I/Q so.
    suffix = "cf32" if path.name.endswith("_fc.raw") else path.suffix
    names = [options.format] if options.format else ["".join(path.suffixes[-2:]), suffix]
    for name in names:
        if (name := name.lower().removeprefix(".")) in FORMATS:
            return FORMATS[name]
    cause = f"unknown format {name!r}" if name else "its name does not tell its format"
    raise BadInput(f"{path}: {cause}; choose --format from {USUAL_NAMES}")


@contextmanager
def as_a_file(path: Path, options: Options) -> Iterator[Path]:
    """Readers go over a file more than once, so a pipe, or `-` for standard input, is copied."""
    if not ((is_standard := path == Path("-")) or path.is_fifo()):
        yield path
        return
    _reader(Path("standard input") if is_standard else path, options)
    with tempfile.TemporaryDirectory(prefix="hertzforge-") as folder:
        copy = Path(folder) / ("standard input" if is_standard else path.name)
        with (
            nullcontext(sys.stdin.buffer) if is_standard else path.open("rb") as source,
            copy.open("wb") as target,
        ):
            shutil.copyfileobj(source, target)
        try:
            yield copy
        except BadInput as error:
            raise BadInput(str(error).replace(str(copy), copy.name)) from None
