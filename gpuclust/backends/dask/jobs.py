"""Spreading a job over a Dask cluster. The job's own code is the same as in a local run."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from gpuclust.backends.dask.crew import Crew
from gpuclust.errors import InputError
from gpuclust.runtime.execution import current, running
from gpuclust.runtime.machine import format_size

Out = TypeVar("Out")
Job = Callable[[Any], Iterator[Out]]

TASKS_AHEAD = 4
"""Tasks in flight for each worker thread."""
SECONDS_BETWEEN_LOOKS = 3.0
LARGEST_JOB = 2 * 10**9
"""Dask refuses a message with a field of 2**31 bytes."""


class NoWorkersWarning(RuntimeWarning):
    """A run is waiting for a Dask worker to join."""


def spread(job: Job[Out], items: Any, *, batched: bool = False) -> Iterator[Out]:
    """Yield the results of `job(items)` in order, from the run's cluster if it has one."""
    if len(items):
        with placed(job, batched=batched) as run:
            yield from run(items)


@contextmanager
def placed(job: Job[Out], *, batched: bool = False) -> Iterator[Job[Out]]:
    """`job`, as it runs on the cluster if there is one.

    A job holds the data, and yields the results for a list or an array of items, in order. It is
    sent to each worker once, and then called with one item at a time or, if `batched`, with as many
    as suit the workers' own backends.
    """
    client = current().client
    if client is None:
        yield job
        return
    from gpuclust.backends.dask.worker import Janitor, JobHolder, job_name

    _check_size(job)
    crew = Crew(client)
    client.register_plugin(Janitor())
    # A plugin, unlike scattered data, also reaches a worker that joins or restarts later.
    name = job_name(client.id)
    try:
        try:
            client.register_plugin(JobHolder(job), name=name)
        except OSError:  # A worker died as the job was sent, which leaves the others in doubt.
            client.register_plugin(JobHolder(job), name=name)
        yield partial(_on_cluster, crew, name, batched)
    finally:
        with suppress(OSError, ValueError):  # A dead worker holds nothing.
            client.unregister_worker_plugin(name)


def _check_size(job: Job) -> None:
    import cloudpickle

    arrays: list[Any] = []
    cloudpickle.dumps(job, 5, arrays.append)
    if (size := sum(array.raw().nbytes for array in arrays)) > LARGEST_JOB:
        raise InputError(
            f"the prepared data takes {format_size(size)}, and at most {format_size(LARGEST_JOB)} "
            "can be sent to a Dask worker; keep fewer genes (top_genes), or run without a cluster"
        )


def _on_cluster(crew: Crew, name: str, batched: bool, items: Any) -> Iterator:
    pending: deque = deque()
    start = 0
    try:
        while start < len(items) or pending:
            crew.refresh()  # Workers come and go, as when they wait in a batch queue.
            # A task is sent even to no workers, since that is what makes an adaptive cluster grow.
            while start < len(items) and len(pending) < max(1, TASKS_AHEAD * crew.threads):
                part = items[start : start + (crew.task_size(len(items)) if batched else 1)]
                pending.append(
                    crew.client.submit(_run_on_worker, name, part, crew.sharing, pure=False)
                )
                start += len(part)
            _wait_for(pending[0], crew)
            yield from pending.popleft().result()
    finally:
        crew.client.cancel(list(pending))


def _wait_for(task: Any, crew: Crew) -> None:
    said = False
    while True:
        try:
            if task.exception(SECONDS_BETWEEN_LOOKS) is not None:
                crew.refresh()  # A newcomer of another version is the better explanation.
            return
        except TimeoutError:
            crew.refresh()
        if not crew.threads and not said:
            said = True
            message = (
                f"the Dask scheduler at {crew.client.scheduler.address} has no workers; waiting "
                "for one to join (a worker with another version of gpuclust fails as it starts)"
            )
            warnings.warn(message, NoWorkersWarning, stacklevel=2)


def _run_on_worker(name: str, items: Any, sharing: dict[str, int]) -> list:
    from gpuclust.backends.dask.worker import held_job

    job, resources = held_job(name, sharing)
    with running(**resources):
        return list(job(items))
