"""SigMF: a pair of files, or an archive that holds one pair."""

import hashlib
import itertools
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from ..errors import BadInput
from .packed import Stretches, pick_columns, recording_of
from .recording import Options, Recording

META, DATA = ".sigmf-meta", ".sigmf-data"
DATATYPE = r"^([cr])(f32|f64|[iu](?:8|16|32))(_le|_be)?$"
# A host's clock stamps a capture to about this many seconds, and drifts by this share.
CLOCK_JITTER, CLOCK_DRIFT = 1e-3, 1e-4
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, lzma.LZMAError, zlib.error)


class _Core(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: f"core:{name}")


class _Global(_Core):
    datatype: Annotated[str, Field(pattern=DATATYPE)]
    sample_rate: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    num_channels: PositiveInt = 1
    offset: NonNegativeInt = 0
    trailing_bytes: NonNegativeInt = 0
    dataset: str | None = None
    sha512: str | None = None


class _Segment(_Core):
    """A capture or an annotation."""

    sample_start: NonNegativeInt = 0
    sample_count: NonNegativeInt = 0
    header_bytes: NonNegativeInt = 0
    global_index: int | None = None
    frequency: float | None = None
    datetime: str | None = None


class _Metadata(BaseModel):
    about: _Global = Field(alias="global")
    captures: list[_Segment] = []
    annotations: list[_Segment] = []


def read_sigmf(path: Path, options: Options) -> Recording:
    try:
        if path.suffix.lower() in (META, DATA):
            return _from_a_pair(path, options)
        return _from_an_archive(path, options)
    except DAMAGE:
        raise BadInput(f"{path} is cut short, or is not a SigMF archive") from None


def _from_a_pair(path: Path, options: Options) -> Recording:
    def beside(name: str) -> Path:
        if not (file := path.parent / Path(name).name).is_file():
            raise BadInput(f"{path} has no {file.name} beside it")
        return file

    metadata = _parsed(path, beside(path.stem + META).read_bytes())
    data = beside(metadata.about.dataset or path.stem + DATA)
    return _recording(path, metadata, Stretches.of_a_file(data), options)


def _from_an_archive(path: Path, options: Options) -> Recording:
    if is_zip := zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
        with zipfile.ZipFile(path) as zipped:
            sizes = {member.filename: member.file_size for member in zipped.infolist()}
    else:
        with tarfile.open(path) as tar:
            sizes = {member.name: member.size for member in tar if member.isfile()}

    @contextmanager
    def opened(name: str) -> Iterator[IO[bytes]]:
        with zipfile.ZipFile(path) if is_zip else tarfile.open(path) as archive:
            file = (
                archive.open(name)
                if isinstance(archive, zipfile.ZipFile)
                else archive.extractfile(name)
            )
            assert file is not None
            yield file

    # macOS adds a file named ._NAME for each one that it archives.
    stems = [n.removesuffix(META) for n in sizes if n.endswith(META) and Path(n).name[:2] != "._"]
    if len(stems) != 1:
        names = ", ".join(Path(stem).name for stem in stems[:8])
        remedy = f" ({names}): unpack it, and name the {META} of one" * bool(stems)
        raise BadInput(f"{path} holds {len(stems)} recordings{remedy}")
    if (name := stems[0] + DATA) not in sizes:
        raise BadInput(f"{path} has no {name} in it")
    with opened(stems[0] + META) as file:
        metadata = _parsed(path, file.read())
    return _recording(
        path, metadata, Stretches(lambda: opened(name), [range(sizes[name])]), options
    )


def _parsed(path: Path, text: bytes) -> _Metadata:
    try:
        return _Metadata.model_validate_json(text.decode("utf-8-sig", "replace"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = " ".join([*map(str, fault["loc"][-1:]), fault["msg"].lower()])
        raise BadInput(f"{path} cannot be read as SigMF: {cause}") from None


def _recording(path: Path, metadata: _Metadata, whole: Stretches, options: Options) -> Recording:
    about, captures = metadata.about, sorted(metadata.captures, key=lambda one: one.sample_start)
    _, shape, kind, order, _ = re.split(DATATYPE, about.datatype)
    part = np.dtype(f"{'>' if order == '_be' else '<'}{kind[0]}{int(kind[1:]) // 8}")
    width, segments = about.num_channels << (shape == "c"), captures + metadata.annotations
    # Indices should count from the offset, but many writers count from the file's start.
    first = about.offset * all(one.sample_start >= about.offset for one in segments)
    edges, headers = [0], 0
    for capture in captures:
        edges.append(headers + (capture.sample_start - first) * width * part.itemsize)
        edges.append(edges[-1] + capture.header_bytes)
        headers += capture.header_bytes
    edges.append(len(whole.extents[0]) - about.trailing_bytes)
    data = Stretches(whole.opened, list(map(range, edges[::2], edges[1::2])))
    rows = data.count_rows(path, width * part.itemsize)
    ends = (one.sample_start + one.sample_count - first for one in segments)
    if edges[-1] < edges[-2] or max(ends, default=0) > rows:
        raise BadInput(f"{path} is cut short: its metadata describes samples that are not there")
    if about.sha512:
        with whole.opened() as file:
            if hashlib.file_digest(file, "sha512").hexdigest() != about.sha512.lower():  # type: ignore[call-overload]
                raise BadInput(f"{path} is damaged or cut short: its data fails core:sha512")
    _check_continuous(path, captures, options.rate or about.sample_rate)
    columns = pick_columns(path, options, about.num_channels, shape == "c")
    return recording_of(path, data.rows(part, width), part, columns, about.sample_rate or None)


def _check_continuous(path: Path, captures: list[_Segment], rate: float | None) -> None:
    def refuse(capture: _Segment, what: str) -> BadInput:
        return BadInput(f"{path} has {what} at sample {capture.sample_start}: split it there")

    for one, later in itertools.pairwise(c for c in captures if c.frequency is not None):
        if later.frequency != one.frequency:
            raise refuse(later, f"a retuning to {later.frequency:.10g} Hz")
    dropped = [c.sample_start if c.global_index is None else c.global_index for c in captures]
    for capture, index in zip(captures, dropped, strict=True):
        if capture.global_index is not None and (
            gap := index - capture.sample_start - dropped[0] + captures[0].sample_start
        ):
            raise refuse(capture, f"a gap in time of {gap} samples")
    stamps = [(c, c.datetime) for c in captures if c.datetime]
    fractions = (len(digits) for _, text in stamps for digits in re.findall(r"\.(\d+)", text))
    resolution = max(10.0 ** -max(fractions, default=0), CLOCK_JITTER)
    for (one, since), (later, until) in itertools.pairwise(stamps if rate else ()):
        seconds = (later.sample_start - one.sample_start) / (rate or 1)
        late = _seconds(path, until) - _seconds(path, since) - seconds
        if later.global_index is None and abs(late) > resolution + CLOCK_DRIFT * seconds:
            raise refuse(later, f"a gap in time of {late:.6g} s")


def _seconds(path: Path, stamp: str) -> float:
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        raise BadInput(f"{path}: core:datetime {stamp[:40]!r} is not an ISO 8601 time") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
