"""Writing a file, or several files of a folder, whole or not at all, even if the process is killed.

Several files first arrive together, by one rename, in a journal inside the folder. Whoever next
opens the folder moves what is still there into place.
"""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from ..errors import BadInput
from .cache import cache_folder
from .digest import digest

JOURNAL = ".hertzforge-journal"
REMOVAL = ".remove"
"""A file in the journal with this added to a name stands for removing that file."""


def finish_replacing(folder: Path) -> None:
    # Another process may be doing the same.
    with suppress(FileNotFoundError, NotADirectoryError):
        for path in sorted((folder / JOURNAL).iterdir()):
            with suppress(FileNotFoundError):
                if path.suffix == REMOVAL:
                    (folder / path.stem).unlink(missing_ok=True)
                    path.unlink()
                else:
                    path.replace(folder / path.name)
        (folder / JOURNAL).rmdir()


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


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(_as_bytes(content))


def locked(folder: Path) -> FileLock:
    return FileLock(cache_folder() / "locks" / digest(bytes(folder.resolve())))


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """All of them or none. The folder must be `locked`."""
    folder = folder.resolve()
    with _drafts_beside(folder / JOURNAL) as drafts:
        staged = drafts / "staged"
        staged.mkdir()
        for name, content in files.items():
            (staged / name).write_bytes(_as_bytes(content))
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.rename(folder / JOURNAL if folder.exists() else folder)
        finally:
            finish_replacing(folder)


def nearest_directory(path: Path) -> Path:
    nearest = next(parent for parent in path.resolve().parents if parent.exists())
    if not nearest.is_dir():
        raise BadInput(f"{path} cannot be written: {nearest} is a file")
    return nearest


@contextmanager
def _drafts_beside(path: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `path`, so that moving from it is one step."""
    special = path.exists() and not path.is_file()
    beside = None if special else nearest_directory(path)
    try:
        with tempfile.TemporaryDirectory(prefix=".hertzforge-", dir=beside) as drafts:
            yield Path(drafts)
    except OSError as error:
        # A draft's name would mean nothing to the user.
        named = path.parent if path.name == JOURNAL else path
        raise type(error)(error.errno, error.strerror or str(error), str(named)) from None


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
