"""The part of a cluster run that lives in Dask's workers and scheduler."""

import uuid
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin, get_worker

from gpuclust.backends import backend_name
from gpuclust.runtime import machine
from gpuclust.runtime.execution import Resources

SHARE_OF_WORKER_MEMORY = 0.6
"""Dask starts to spill above this share of a worker's limit."""


class JobHolder(WorkerPlugin):
    """Keeps a job, and whatever it caches on the device, between the tasks of a run."""

    def __init__(self, job: Any) -> None:
        self.job = job


class Janitor(SchedulerPlugin):
    """Frees the jobs of a client that was killed, which workers would otherwise hold for good."""

    name, idempotent = "gpuclust", True

    def remove_client(self, scheduler: Any, client: str) -> None:
        for name in scheduler.worker_plugins:
            if name.startswith(f"gpuclust-{client}-"):
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)


def job_name(client: str) -> str:
    """A new name that tells whose job it is."""
    return f"gpuclust-{client}-{uuid.uuid4().hex}"


def held_job(name: str, sharing: dict[str, int]) -> tuple[Any, Resources]:
    """The job of that name, and one task's share of this worker. `sharing` is `Crew`'s."""
    worker = get_worker()
    tasks = worker.state.nthreads
    limit = worker.memory_manager.memory_limit
    memory = SHARE_OF_WORKER_MEMORY * limit if limit else machine.default_memory()
    threads = 1
    if backend_name() == "cupy":  # A GPU's worker has few tasks, and needs cores for linkage.
        threads = max(1, machine.usable_cores() // sharing.get(worker.address, tasks))
    return worker.plugins[name].job, Resources(threads=threads, memory=int(memory) // tasks)
