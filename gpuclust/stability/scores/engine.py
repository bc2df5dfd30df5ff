"""The one batched engine: the device computes distances while host threads cluster earlier ones."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuclust.backends import active
from gpuclust.backends.dask.jobs import spread
from gpuclust.backends.seam import Array, Read
from gpuclust.runtime.checkpoint import resumable
from gpuclust.runtime.execution import current, slices
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.distances import Profiles, RankedProfiles, profiles
from gpuclust.stability.trees.draw import Draw

MATRIX_COPIES = 2
"""The caller's matrix and the prepared one count against the budget, as the device's does."""
BUFFER_SHARE = 0.6
MOST_BUFFER_BYTES = 5 * 10**9
PAIRS_PER_TASK = 100_000
"""Small distance matrices go to a thread several at a time, to outweigh the hand-over."""

Analyse = Callable[..., np.ndarray]


def map_subsets(
    values: np.ndarray,
    metric: str | None,
    plan: Plan,
    analyse: Analyse,
    *,
    step: str = "Subsets",
    numbered: bool = False,
) -> Iterator[np.ndarray]:
    """For each draw of `plan` in order, yield the stacked results of `analyse` on its subsets.

    `analyse` gets a subset's condensed distances, and may overwrite them. A pair that cannot be
    compared within a subset is as far apart as any. With no `metric` it gets the subset's values,
    samples x genes, instead. If `numbered`, it also gets a number that only this subset has.
    """
    job = _Job(values, metric, plan, analyse, numbered)
    run = current()
    run.report(step, 0, len(plan))
    results = resumable((values, metric, plan, analyse), len(plan), lambda left: spread(job, left))
    for done, result in enumerate(results, 1):
        run.report(step, done, len(plan))
        yield result


@dataclass
class _Job:
    """Everything that a worker needs. Called with the numbers of the draws to compute."""

    values: np.ndarray
    metric: str | None
    plan: Plan
    analyse: Analyse
    numbered: bool

    def __call__(self, numbers: Sequence[int]) -> Iterator[np.ndarray]:
        draws = (self.plan[number] for number in numbers)
        return map(self._on_values, draws) if self.metric is None else self._on_distances(draws)

    @cached_property
    def profiles(self) -> Profiles | RankedProfiles:
        return profiles(self.values, str(self.metric))

    def _on_values(self, draw: Draw) -> np.ndarray:
        def analyse(subset: int) -> np.ndarray:
            return self._one(self.values[:, draw.genes(subset)], draw.numbers[subset])

        return np.stack([*current().map(analyse, range(len(draw)))])

    def _on_distances(self, draws: Iterator[Draw]) -> Iterator[np.ndarray]:
        """Fill the buffers in turn. Each waits for the threads to finish with what it held."""
        run, backend, source = current(), active(), self.profiles
        pairs = len(self.values) * (len(self.values) - 1) // 2
        count, rows = self._buffer_shape(pairs)
        spare: list[Array] = []
        in_flight: deque[tuple[Array, list[Future], bool]] = deque()
        finished: list[np.ndarray] = []

        def collect() -> Iterator[np.ndarray]:
            buffer, futures, ends_draw = in_flight.popleft()
            finished.extend(future.result() for future in futures)
            spare.append(buffer)
            if ends_draw:
                yield np.concatenate(finished)
                finished.clear()

        def send(part: Draw, ends_draw: bool) -> None:
            buffer = spare.pop() if spare else backend.xp.empty((rows, pairs))
            source.fill(part, buffer[: len(part)])
            backend.finish()
            each = min(PAIRS_PER_TASK // max(pairs, 1), -(-len(part) // run.threads))
            futures = [
                run.submit(self._analyse, read, buffer[at], part.numbers[at])
                for at in slices(len(part), each)
            ]
            in_flight.append((buffer, futures, ends_draw))

        read = backend.reader()
        for draw in draws:
            start = 0
            while start < len(draw):
                if len(in_flight) == count:
                    yield from collect()
                try:
                    send(draw.part(slice(start, start + rows)), start + rows >= len(draw))
                    start += rows
                except MemoryError:  # Another program took the device's memory.
                    if rows == count == 1:
                        raise
                    while in_flight:
                        yield from collect()
                    spare.clear()
                    count, rows = 1 if rows == 1 else count, (rows + 1) // 2
        while in_flight:
            yield from collect()

    def _buffer_shape(self, pairs: int) -> tuple[int, int]:
        """How many buffers, of how many matrices. Large batches matter more than overlap."""
        run, subsets, size = current(), len(self.plan[0]), 8 * max(pairs, 1)
        budget = run.memory - MATRIX_COPIES * self.values.nbytes - self.profiles.nbytes
        fits = int(min(BUFFER_SHARE * min(budget, active().room()), MOST_BUFFER_BYTES)) // size
        count = 2 if fits >= min(subsets, 4 * run.threads) * 2 else 1
        rows = max(1, min(subsets, fits // count))
        batches = -(-subsets // rows)
        return count, -(-subsets // batches)

    def _analyse(self, read: Read, on_device: Array, numbers: range) -> np.ndarray:
        with read(on_device) as matrices:
            if self.profiles.may_be_undefined and np.isnan(matrices.max(initial=0)):
                for condensed in matrices:
                    undefined = np.isnan(condensed)
                    condensed[undefined] = condensed[~undefined].max(initial=0)
            return np.array([*map(self._one, matrices, numbers)])

    def _one(self, data: np.ndarray, number: int) -> np.ndarray:
        return self.analyse(data, number) if self.numbered else self.analyse(data)
