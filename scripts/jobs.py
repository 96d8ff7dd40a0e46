"""Independent jobs in parallel. Results are kept as they finish, so a stopped run resumes."""

import functools
import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json

from ..model.errors import BadInput, ToolError
from ..model.files.atomic import write_file
from ..model.files.digest import digest

log = logging.getLogger(__name__)

KEPT = ".hertzforge-jobs"
CONNECT_SECONDS = 10
_ONE_AT_A_TIME = threading.Lock()


class Job(NamedTuple):
    function: Callable[..., Any]
    """Seeded by its arguments alone. It returns something that JSON can hold."""
    arguments: tuple[Any, ...] = ()
    is_ours: bool = True
    """A user's code may have changed since the last run, so its results are not kept."""


@functools.cache
def source_digest() -> str:
    """Kept results are stale once the code or the shipped model has changed."""
    from .. import hdl, model, scripts, synth, verif

    folders = (Path(package.__path__[0]) for package in (model, hdl, synth, verif, scripts))
    paths = (path for f in folders for kind in ("*.py", "*.npz") for path in sorted(f.rglob(kind)))
    return digest(b"".join(path.read_bytes() for path in paths))


def _run(key: str, job: Job, source: str) -> tuple[str, bytes]:
    from threadpoolctl import threadpool_limits

    if source != source_digest():
        raise ToolError("a worker has another version of hertzforge: install the same on all")
    # With one thread, sums have one order, so the numbers do not depend on where a job runs.
    with _ONE_AT_A_TIME, threadpool_limits(1):
        return key, to_json(job.function(*job.arguments))


def run_jobs(
    jobs: Sequence[Job], folder: Path, processes: int | None = None, scheduler: str | None = None
) -> list[Any]:
    """Each job's result, as read back from JSON. Only this process needs to see `folder`."""
    keys = [_key(job) if job.is_ours else f"unkept {n}" for n, job in enumerate(jobs)]
    by_key = dict(zip(keys, jobs, strict=True))
    done = {key: (folder / key).read_bytes() for key in by_key if (folder / key).exists()}
    waiting = {key: job for key, job in by_key.items() if key not in done}
    log.info("%d of %d jobs to do", len(waiting), len(by_key))
    finishing = _on_dask(waiting, scheduler) if scheduler else _locally(waiting, processes)
    with closing(finishing):  # type: ignore[type-var]
        for key, result in finishing:
            done[key] = result
            if by_key[key].is_ours:
                write_file(folder / key, result)
            log.info("%d of %d done", len(done), len(by_key))
    return [json.loads(done[key]) for key in keys]


def _key(job: Job) -> str:
    described = to_json([source_digest(), job.function.__name__, job.arguments], fallback=_named)
    return digest(described)[:20] + ".json"


def _named(function: Any) -> str:
    return f"{function.__module__}.{function.__qualname__}"


def _locally(jobs: Mapping[str, Job], processes: int | None) -> Iterator[tuple[str, bytes]]:
    from joblib import Parallel, delayed

    pool = Parallel(processes or -1, return_as="generator_unordered", batch_size=1)
    yield from pool(delayed(_run)(key, job, source_digest()) for key, job in jobs.items())


def _on_dask(jobs: Mapping[str, Job], address: str) -> Iterator[tuple[str, bytes]]:
    try:
        import distributed
    except ImportError:
        raise BadInput(
            "--scheduler needs Dask: install hertzforge with its `cluster` extra"
        ) from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, ImportError) as error:
        raise BadInput(f"--scheduler {address}: no Dask scheduler answers: {error}") from None
    with client:
        if not client.nthreads():
            log.info("waiting for a worker to join %s", address)
        # A partial hides the job's tuples from Dask, which would take them for tasks.
        calls = [functools.partial(_run, key, job, source_digest()) for key, job in jobs.items()]
        futures = [client.submit(call, pure=False) for call in calls]
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise ToolError(
                f"the cluster at {address} failed: {error}. Run again to resume"
            ) from None
