"""Independent jobs in parallel. Results are kept as they finish, so a stopped run resumes."""

import functools
import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from ..model.built import digest
from .output import replacing

log = logging.getLogger(__name__)


class Job(NamedTuple):
    function: Callable[..., Any]
    """Seeded by its arguments alone. It returns something that JSON can hold."""
    arguments: tuple[Any, ...] = ()


@functools.cache
def _source_digest() -> str:
    """Kept results are stale once the code that makes cores has changed."""
    from .. import hdl, model, synth

    folders = (Path(package.__path__[0]) for package in (model, hdl, synth))
    return digest(
        "".join(path.read_text("utf-8") for f in folders for path in sorted(f.rglob("*.py")))
    )


def _run_and_keep(job: Job, record: Path) -> None:
    result = job.function(*job.arguments)
    with replacing(record) as draft:
        draft.write_bytes(to_json(result))


def run_jobs(jobs: Sequence[Job], folder: Path, processes: int | None = None) -> list[Any]:
    """Each job's result, as read back from JSON."""
    from joblib import Parallel, delayed

    keys = (to_json([_source_digest(), job.function.__name__, job.arguments]) for job in jobs)
    records = [folder / f"{digest(key.decode())[:20]}.json" for key in keys]
    waiting = {
        record: job for record, job in zip(records, jobs, strict=True) if not record.exists()
    }
    total = len(set(records))
    log.info("%d of %d jobs to do", len(waiting), total)
    pool = Parallel(processes or -1, return_as="generator_unordered", batch_size=1)
    finishing = pool(delayed(_run_and_keep)(job, record) for record, job in waiting.items())
    for done, _ in enumerate(finishing, total - len(waiting) + 1):
        log.info("%d of %d done", done, total)
    return [json.loads(record.read_bytes()) for record in records]
