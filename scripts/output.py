"""Writing output whole or not at all, and over nothing but hertzforge's own files."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ..model.built import MANIFEST, read_manifest
from ..model.cache import cache_folder
from ..model.errors import BadInput
from ..model.journal import JOURNAL, REMOVAL, finish_replacing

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


def _of_a_build(folder: Path) -> set[str]:
    return {MANIFEST, *read_manifest(folder).files} if (folder / MANIFEST).exists() else set()


def check_folder_is_usable(
    folder: Path, names: Iterable[str], written: Callable[[Path], set[str]] = _of_a_build
) -> set[str]:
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
    return FileLock(cache_folder() / "locks" / hashlib.sha256(bytes(folder.resolve())).hexdigest())


def publish(
    folder: Path,
    files: Mapping[str, str | bytes],
    written: Callable[[Path], set[str]] = _of_a_build,
) -> None:
    """Put `files` in `folder`, in place of those `written` earlier. Other files stay."""
    with locked(folder):
        stale = check_folder_is_usable(folder, files, written) - set(files)
        replace_files(folder, {**files, **{name + REMOVAL: "" for name in stale}})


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
