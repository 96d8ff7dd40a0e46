"""Independent trials side by side. NumPy and the modulators' loops let other threads run."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Given = TypeVar("Given")
Found = TypeVar("Found")

MAX_THREADS = 4


def side_by_side(trial: Callable[[Given], Found], cases: Iterable[Given]) -> list[Found]:
    """Each trial must have its own seeded generator, so that their order does not matter."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS))
    try:
        return list(pool.map(trial, cases))
    finally:
        pool.shutdown(cancel_futures=True)
