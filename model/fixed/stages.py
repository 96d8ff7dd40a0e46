"""Names for the parts of a core's arithmetic, by which a program's listing is arranged."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_STAGE = ContextVar("stage", default="result")


def current_stage() -> str:
    return _STAGE.get()


@contextmanager
def stage(name: str) -> Iterator[None]:
    """The values and steps that are made within belong to it. It also serves as a decorator."""
    token = _STAGE.set(name)
    try:
        yield
    finally:
        _STAGE.reset(token)
