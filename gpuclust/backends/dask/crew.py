"""What a client knows of its Dask workers: their versions, their backends and their cores."""

from __future__ import annotations

import socket
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from gpuclust.backends import active
from gpuclust.errors import GpuclustError
from gpuclust.runtime import machine
from gpuclust.version import __version__

TASKS_PER_THREAD = 8
"""Enough to even out the load and to show progress."""
LARGEST_BATCH = 8192
"""Fills a GPU, and still leaves part of a long step for workers that join during it."""


class Member(NamedTuple):
    """What a worker says of itself. Workers with equal `cores` compete for them."""

    threads: int
    batch: int
    cores: tuple[str, frozenset[int]]


class Crew:
    """The workers of a client, by address, as of the last `refresh`."""

    def __init__(self, client: Any) -> None:
        self.client = client
        self.members: dict[str, Member] = {}
        self._asked: set[str] | None = None
        self.refresh()

    def refresh(self) -> None:
        """Meet any workers that have joined, and refuse those of another version."""
        addresses = set(self.client.nthreads())
        if addresses == self._asked:
            return
        self._check_versions()
        self.members, self._asked = self._ask(_introduce), addresses

    def _ask(self, question: Callable[..., Any]) -> dict[str, Any]:
        """Each worker's answer. One that has just died gives none, and is gone by the next look."""
        answers = {}
        for address, answer in self.client.run(question, on_error="return").items():
            if not isinstance(answer, Exception):
                answers[address] = answer
            elif not isinstance(answer, OSError):
                raise GpuclustError(f"on the Dask worker at {address}: {answer}") from answer
        return answers

    @property
    def threads(self) -> int:
        """How many tasks can run at once."""
        return sum(member.threads for member in self.members.values())

    @property
    def sharing(self) -> dict[str, int]:
        """For each worker, how many tasks can run at once on its cores."""
        tasks: Counter = Counter()
        for member in self.members.values():
            tasks[member.cores] += member.threads
        return {address: tasks[member.cores] for address, member in self.members.items()}

    def task_size(self, items: int) -> int:
        """A small share of `items`, but a whole batch unless that would leave a worker idle."""
        if not self.members:
            return 1
        batch = min(member.batch for member in self.members.values())
        share, even = -(-items // (TASKS_PER_THREAD * self.threads)), -(-items // len(self.members))
        return max(share, min(batch, even, LARGEST_BATCH))

    def _check_versions(self) -> None:
        def installed() -> str:  # Local, so that it is sent whole to hosts that do not have it.
            try:
                return f"gpuclust {import_module('gpuclust').__version__}"
            except ImportError:
                return "no gpuclust"

        workers = self._ask(installed)
        hosts = {f"worker at {address}": version for address, version in workers.items()}
        for host, version in (
            hosts | {"scheduler": self.client.run_on_scheduler(installed)}
        ).items():
            if version != f"gpuclust {__version__}":
                raise GpuclustError(
                    f"the Dask {host} has {version}, and this machine has {__version__}; "
                    "install the same version everywhere"
                )


def _introduce(dask_worker: Any) -> Member:
    cores = socket.gethostname(), machine.allowed_cores()
    return Member(dask_worker.state.nthreads, active().batch, cores)
