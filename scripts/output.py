"""Writing output whole or not at all, and over nothing but hertzforge's own files."""

import itertools
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ..model.built import MANIFEST, digest, read_manifest
from ..model.cache import cache_folder
from ..model.errors import BadInput
from ..model.journal import JOURNAL, REMOVAL, finish_replacing

log = logging.getLogger(__name__)

PAGE_MARK = b'<meta name="generator" content="hertzforge'


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which becomes `path` only if the block ends well."""
    with _drafts_beside(path) as drafts:
        draft = drafts / path.name
        yield draft
        if path.exists() and not path.is_file():
            # A pipe or a device such as /dev/stdout is written to, never replaced.
            with draft.open("rb") as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
        else:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path.resolve())


def check_file_is_ours(path: Path, mark: bytes) -> None:
    """Refuse to replace a file unless it is empty, or has `mark` near its start."""
    if path.is_dir():
        raise BadInput(f"{path} is a directory: name a file to write")
    _nearest_directory(path)
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1024)
        if start and mark not in start:
            raise BadInput(f"{path} exists and hertzforge did not write it: choose another name")


Written = Callable[[Path], Mapping[str, str | None]]
"""The files that an earlier run left in a folder, each with its digest but for the list itself."""


def _of_a_build(folder: Path) -> Mapping[str, str | None]:
    return {MANIFEST: None, **read_manifest(folder).files} if (folder / MANIFEST).exists() else {}


def check_folder_is_usable(
    folder: Path, names: Iterable[str], written: Written = _of_a_build
) -> Mapping[str, str | None]:
    """Refuse to replace a file unless it is among those `written` earlier. Returns those."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file: name a directory to build in")
    _nearest_directory(folder)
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


def locked(folder: Path) -> FileLock:
    return FileLock(cache_folder() / "locks" / digest(bytes(folder.resolve())))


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


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """All of them or none. The folder must be `locked`."""
    folder = folder.resolve()
    with _drafts_beside(folder / JOURNAL) as drafts:
        staged = drafts / "staged"
        staged.mkdir()
        for name, content in files.items():
            (staged / name).write_bytes(content.encode() if isinstance(content, str) else content)
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.rename(folder / JOURNAL if folder.exists() else folder)
        finally:
            finish_replacing(folder)


def _nearest_directory(path: Path) -> Path:
    nearest = next(parent for parent in path.resolve().parents if parent.exists())
    if not nearest.is_dir():
        raise BadInput(f"{path} cannot be written: {nearest} is a file")
    return nearest


@contextmanager
def _drafts_beside(path: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `path`, so that moving from it is one step."""
    special = path.exists() and not path.is_file()
    beside = None if special else _nearest_directory(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".hertzforge-", dir=beside) as drafts:
            yield Path(drafts)
    except OSError as error:
        # A draft's name would mean nothing to the user.
        named = path.parent if path.name == JOURNAL else path
        raise type(error)(error.errno, error.strerror or str(error), str(named)) from None
