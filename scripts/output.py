"""Writing output whole or not at all, and over nothing but hertzforge's own files."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ..model.built import MANIFEST, digest, read_manifest
from ..model.cache import cache_folder
from ..model.errors import BadInput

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


def check_folder_is_usable(folder: Path, names: Iterable[str]) -> set[str]:
    """Refuse to replace a file that no build wrote. Returns the files of the earlier build."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file: name a directory to build in")
    _nearest_directory(folder)
    ours: set[str] = set()
    if (folder / MANIFEST).exists():
        try:
            ours = {MANIFEST, *read_manifest(folder).files}
        except BadInput as error:
            raise BadInput(f"{error}. Remove it, or build in another directory") from None
    for name in names:
        if name not in ours and os.path.lexists(folder / name):
            raise BadInput(
                f"{folder / name} exists and hertzforge did not write it: move it, or build in "
                "another directory"
            )
    return ours


def publish(folder: Path, files: Mapping[str, str]) -> None:
    """Put a build's files in `folder`, in place of the earlier build's. Other files stay."""
    folder = folder.resolve()
    lock = FileLock(cache_folder() / "locks" / digest(str(folder)))
    with lock, _drafts_beside(folder / MANIFEST) as drafts:
        stale = check_folder_is_usable(folder, files) - set(files)
        staged = drafts / "core"
        staged.mkdir()
        for name, text in files.items():
            (staged / name).write_text(text, "utf-8", newline="\n")
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            staged.rename(folder)
            return
        with _uninterrupted():
            for name in sorted(files, key=lambda name: name == MANIFEST):
                (staged / name).replace(folder / name)
            for name in stale:
                (folder / name).unlink(missing_ok=True)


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
    with tempfile.TemporaryDirectory(prefix=".hertzforge-", dir=beside) as drafts:
        yield Path(drafts)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda got, _: caught.append(got)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        for got in caught:
            signal.raise_signal(got)
