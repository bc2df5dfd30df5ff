"""Where and how an analysis runs: its threads, memory budget, cluster and progress reports."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack, cast

from threadpoolctl import ThreadpoolController

from gpuclust.options import Count, checked
from gpuclust.runtime import machine

Item = TypeVar("Item")
Out = TypeVar("Out")
Progress = Callable[[str, int, int], None]


class Resources(TypedDict, total=False):
    """Keywords that every analysis takes. None of them changes a result.

    threads
        Host threads. Default: every core that the process may use.
    memory
        Working memory on the host and on the device, as bytes or text such as ``"2GB"``.
        Default: most of what is free.
    client
        A ``dask.distributed.Client`` to spread the work over.
    progress
        Called with the name of a step, the units done and the units in all.
    checkpoint
        A scratch folder. A long stability run keeps its finished work there, and a later call
        with the same data and parameters carries on from it. The caller removes it.
    """

    threads: Count | None
    memory: int | str | None
    client: Any
    progress: Progress | None
    checkpoint: Path | str | None


@dataclass(frozen=True)
class Run:
    """The resources of the analysis in progress."""

    threads: int
    memory: int
    client: Any = None
    progress: Progress | None = None
    checkpoint: Path | str | None = None
    pool: ThreadPoolExecutor | None = None
    within_task: bool = False

    def submit(self, function: Callable[..., Out], *arguments: Any) -> Future[Out]:
        """Start `function` on a host thread. It sees a run of one thread and a share of memory."""
        if self.pool is not None:
            share = Run(1, self.memory // self.threads, progress=self.progress, within_task=True)
            return self.pool.submit(_call_within, share, function, *arguments)
        done: Future[Out] = Future()
        done.set_result(function(*arguments))
        return done

    def map(self, function: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
        """Yield `function(item)` in order, computed on the host threads a few items ahead."""
        pending: deque[Future[Out]] = deque()
        for item in items:
            pending.append(self.submit(function, item))
            if len(pending) > 4 * (self.threads - 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def for_slices(self, function: Callable[[slice], Out], length: int, size: int) -> list[Out]:
        """Call `function` on the host threads for each slice of `size` out of `length`."""
        return list(self.map(function, slices(length, size)))

    def report(self, step: str, done: int, total: int) -> None:
        """Tell whoever is watching how far `step` has come. Parts of a task are not reported."""
        if self.progress is not None and not self.within_task:
            self.progress(step, done, total)


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size`, and at least one element, that cover `length`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def located(pieces: Iterable[Sequence[Any]]) -> Iterator[tuple[slice, Sequence[Any]]]:
    """Each piece, which holds the next few rows of some arrays, with the rows that it covers."""
    stop = 0
    for piece in pieces:
        start, stop = stop, stop + len(piece[0])
        yield slice(start, stop), piece


def halving(attempt: Callable[[int], Out], size: int, least: int = 1) -> Out:
    """`attempt(size)`, tried again with half the size for as long as memory runs out."""
    while size > least:
        try:
            return attempt(size)
        except MemoryError:  # Another program took the device's memory.
            size = max(least, (size + 1) // 2)
    return attempt(size)


_current: ContextVar[Run | None] = ContextVar("run", default=None)


def current() -> Run:
    """The enclosing `running` block's run, or a run of one thread outside any."""
    return _current.get() or Run(threads=1, memory=machine.default_memory())


def resources_in(options: Mapping[str, Any]) -> Resources:
    """The `Resources` among an analysis's options."""
    return cast(Resources, {name: options.get(name) for name in Resources.__annotations__})


@contextmanager
@checked
def running(**resources: Unpack[Resources]) -> Iterator[Run]:
    """Make `resources` current. What is not given is inherited from an enclosing block."""
    given: dict[str, Any] = {name: value for name, value in resources.items() if value is not None}
    if "memory" in given:
        given["memory"] = machine.parse_size(given["memory"])
    outer = _current.get() or Run(machine.usable_cores(), machine.default_memory())
    run = replace(outer, **given)
    own_pool = None
    if run.pool is None or run.threads != outer.threads:
        if run.threads > 1:
            own_pool = ThreadPoolExecutor(run.threads, thread_name_prefix="gpuclust")
        run = replace(run, pool=own_pool)
    token = _current.set(run)
    try:
        with _single_threaded_blas:
            try:
                yield run
            finally:
                if own_pool is not None:
                    own_pool.shutdown(cancel_futures=True)
    finally:
        _current.reset(token)


def _call_within(run: Run, function: Callable[..., Out], *arguments: Any) -> Out:
    token = _current.set(run)
    try:
        return function(*arguments)
    finally:
        _current.reset(token)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, which must be loaded to be seen)

    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """Keeps BLAS threads from multiplying with ours. The setting is process-wide, so the first
    of several concurrent runs takes it and the last one gives it back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


_single_threaded_blas = _SingleThreadedBlas()
