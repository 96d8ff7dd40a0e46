"""Writing over nothing but hertzforge's own files."""

import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from ..model.errors import BadInput
from ..model.files.atomic import (
    REMOVAL,
    finish_replacing,
    locked,
    nearest_directory,
    replace_files,
    write_file,
)
from ..model.files.cache import cache_folder
from ..model.files.digest import digest
from ..model.store.built import MANIFEST, read_listing

log = logging.getLogger(__name__)

PAGE_MARK = b'<meta name="generator" content="hertzforge'


def check_file_is_ours(path: Path, mark: bytes) -> None:
    """Refuse to replace a file unless it is empty, or has `mark` near its start."""
    if path.is_dir():
        raise BadInput(f"{path} is a directory: name a file to write")
    nearest_directory(path)
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if start and mark not in start:
            raise BadInput(f"{path} exists and hertzforge did not write it: choose another name")


def check_samples_are_ours(path: Path) -> None:
    """Raw samples have no room for a mark, so the cache keeps a receipt for each file of them."""
    if path.is_dir():
        raise BadInput(f"{path} is a directory: name a file to write")
    nearest_directory(path)
    if path.is_file() and path.stat().st_size and not _receipt_of(path).exists():
        raise BadInput(f"{path} exists and hertzforge did not write it: choose another name")


def note_samples_as_ours(path: Path) -> None:
    write_file(_receipt_of(path), "")


def _receipt_of(path: Path) -> Path:
    found = path.stat()
    return (
        cache_folder() / "written" / digest(f"{path.resolve()} {found.st_size} {found.st_mtime_ns}")
    )


Written = Callable[[Path], Mapping[str, str | None]]
"""The files that an earlier run left in a folder, each with its digest but for the list itself."""


def _of_a_build(folder: Path) -> Mapping[str, str | None]:
    return {MANIFEST: None, **read_listing(folder).files} if (folder / MANIFEST).exists() else {}


def check_folder_is_usable(
    folder: Path, names: Iterable[str], written: Written = _of_a_build
) -> Mapping[str, str | None]:
    """Refuse to replace a file unless it is among those `written` earlier. Returns those."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file: name a directory to build in")
    nearest_directory(folder)
    finish_replacing(folder)
    try:
        ours = written(folder)
    except BadInput as error:
        raise BadInput(f"{error}. Remove it, or build in another directory") from None
    for name in names:
        if (name not in ours and os.path.lexists(folder / name)) or (folder / name).is_dir():
            raise BadInput(
                f"{folder / name} exists and hertzforge did not write it: move it, or build in "
                "another directory"
            )
    return ours


def publish(
    folder: Path,
    files: Mapping[str, str | bytes],
    written: Written = _of_a_build,
) -> None:
    """Put `files` in `folder`, in place of those `written` earlier. Other files stay."""
    with locked(folder):
        earlier = check_folder_is_usable(folder, files, written)
        removals = {name + REMOVAL: "" for name in earlier if name not in files}
        replace_files(folder, {**files, **removals, **dict(_copies_of_edits(folder, earlier))})


def _copies_of_edits(
    folder: Path, earlier: Mapping[str, str | None]
) -> Iterator[tuple[str, bytes]]:
    for name, stated in earlier.items():
        if stated and (folder / name).is_file():
            found = (folder / name).read_bytes()
            if stated not in (digest(found), digest(found.replace(b"\r\n", b"\n"))):
                copies = (f"{name}.edited{n or ''}" for n in itertools.count())
                copy = next(each for each in copies if not os.path.lexists(folder / each))
                log.warning("%s had been edited: it is kept as %s", folder / name, copy)
                yield copy, found
