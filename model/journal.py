"""Replacing several files of a folder as one step, even if the process is killed midway.

The new files first arrive together, by one rename, in a journal inside the folder. Whoever next
opens the folder moves what is still there into place.
"""

from contextlib import suppress
from pathlib import Path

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
