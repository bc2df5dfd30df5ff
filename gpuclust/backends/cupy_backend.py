"""The GPU backend: CuPy arrays and the RawKernels in kernels/. `seam.Backend` documents it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from gpuclust.backends.launch import Launcher
from gpuclust.backends.pinned import Reader
from gpuclust.backends.seam import (
    Array,
    Channel,
    Item,
    Out,
    Read,
    SeedIndex,
    SubsetSearch,
    Tile,
    padded,
)
from gpuclust.runtime.execution import current, halving

THREADS = 256
WARP = 32
PAIR_SIDE = 64
SUBSETS_PER_THREAD = 16
PAUSED_WORDS = 997
SCRATCH_SHARE = 0.4


class CupyBackend:
    name = "cupy"
    tile_side = 512
    batch = 1 << 16
    gene_blocks = 64
    searches_per_multiprocessor = 24
    climbs_per_multiprocessor = 4
    cycles_per_launch = 10**8

    def __init__(self, cupy: Any) -> None:
        self.xp = cupy
        self.launch = Launcher(cupy)
        self._multiprocessors = cache(
            lambda number: cupy.cuda.Device(number).attributes["MultiProcessorCount"]
        )

    def probe(self) -> None:
        """Raise unless the compiler, a kernel and cuBLAS all work. CuPy's own check tries none."""
        ones = self.to_device(np.ones((4, 4)))  # CuPy multiplies vectors without cuBLAS.
        if (self.to_host(self.combine(ones, self.combine(ones, ones, False), True)) != 4).any():
            raise RuntimeError("a small matrix product came out wrong")

    def device(self) -> str:
        device = self.xp.cuda.Device()
        name = self.xp.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
        return f"{name}, {device.mem_info[1] / 2**30:.0f} GiB"

    def to_device(self, array: Any) -> Array:
        if not isinstance(array, np.ndarray):
            return self.xp.asarray(array, order="C")
        # `asarray` would pass it through a pinned copy, which CuPy's pool rounds up and keeps.
        copy = self.xp.empty(array.shape, array.dtype)
        copy.set(array)
        return copy

    def to_host(self, array: Array) -> np.ndarray:
        return array.get()

    def finish(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def reader(self) -> Read:
        return Reader(self.xp)

    def bound(self, function: Callable[[Item], Out]) -> Callable[[Item], Out]:
        cuda = self.xp.cuda
        number, stream = cuda.Device().id, cuda.get_current_stream()

        def on_this_device(item: Item) -> Out:
            with cuda.Device(number), stream:
                return function(item)

        return on_this_device

    def room(self) -> int:
        pool = self.xp.get_default_memory_pool()
        free = self.xp.cuda.Device().mem_info[0] + pool.free_bytes()
        allowed = pool.get_limit() - pool.used_bytes() if pool.get_limit() else free
        return max(0, min(current().memory, free, allowed))

    def free_memory(self) -> int:
        return self.room()

    def map(self, function: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
        return map(function, items)

    def map_slices(self, function: Callable[[slice], Out], length: int, size: int) -> Iterator[Out]:
        def take(count: int) -> tuple[int, Out]:
            return count, function(slice(start, start + count))

        start = 0
        while start < length:
            size, result = halving(take, min(max(1, size), length - start))
            start += size
            yield result
            del result  # Or it would hold its memory while the next is made.

    def count(self, places: Array, length: int) -> np.ndarray:
        # CuPy's bincount gives every thread block a copy of all the bins, which takes gigabytes.
        counts = self.xp.zeros(length, np.int32)
        self.xp.add.at(counts, places.ravel(), 1)
        return self.to_host(counts).astype(np.int64)

    def pair_sums(
        self, channel: Channel, values: Array, order: Array, bounds: Array, tile: Tile
    ) -> Array:
        rows, columns = tile
        out = self.xp.empty((len(bounds) - 1, len(rows), len(columns)), np.float64)
        blocks = len(out) * _groups(len(rows), PAIR_SIDE) * _groups(len(columns), PAIR_SIDE)
        self.launch(
            "pair_sums", blocks, THREADS, *channel, values, values.shape[1], order, bounds,
            rows.start, len(rows), columns.start, len(columns), out,
        )  # fmt: skip
        return out

    def combine(self, weights: Array, sums: Array, largest: bool) -> Array:
        if not largest:
            return self.xp.matmul(weights, sums)
        pairs = sums.shape[1]
        out = self.xp.empty((len(weights), pairs), np.float64)
        blocks = _groups(pairs * _groups(len(weights), SUBSETS_PER_THREAD), THREADS)
        self.launch("block_maxima", blocks, THREADS, weights, *weights.shape, sums, pairs, out)
        return out

    def condense(self, values: Array, tile: Tile, samples: int, offset: float, out: Array) -> None:
        rows, columns = tile
        self.launch(
            "condense", _groups(values.size, THREADS), THREADS, values, len(values),
            rows.start, len(rows), columns.start, len(columns), samples, offset, out,
        )  # fmt: skip

    def binomial_weights(self, edges: Array, density: float) -> Array:
        return self._weights("binomial_weights", edges, float(density))

    def likelihood_weights(
        self, edges: Array, gene_class: Array, condition_class: Array, chance: Array, p_c: float
    ) -> Array:
        model = gene_class, condition_class, chance, chance.shape[1], float(p_c)
        return self._weights("likelihood_weights", edges, *model)

    def _weights(self, kernel: str, edges: Array, *model: Any) -> Array:
        out = self.xp.zeros(tuple(padded(side) for side in edges.shape), np.int16)
        blocks = _groups(edges.size, THREADS)
        self.launch(kernel, blocks, THREADS, edges, *edges.shape, *model, out.shape[1], out)
        return out

    def heaviest_subsets(
        self, index: SeedIndex, by_gene: Array, tasks: np.ndarray, search: SubsetSearch
    ) -> Iterator[Sequence[np.ndarray]]:
        xp, (genes, width) = self.xp, index.neighbours.shape
        # A supporter takes two words, and `min_size` or more edges of the gene's conditions.
        root_room = min(2 * genes, width * index.most_members // search.min_size)
        room = root_room + (search.max_size - 1) * index.most_members

        def begin(some: slice) -> Iterator[Sequence[np.ndarray]]:
            count = some.stop - some.start
            found = [xp.zeros((count, search.keep), dtype) for dtype in (np.int32, np.uint64)]
            workers, shared, scratch, pauses = self._workspaces(
                count,
                self.searches_per_multiprocessor,
                (xp.zeros, 2 * genes, np.uint64),
                (xp.empty, 2 * room, np.uint64),
                (xp.empty, PAUSED_WORDS, np.uint64),
            )
            return self._in_turns(
                found, "heaviest_subsets", workers, WARP, index.neighbours, genes, width,
                index.starts, index.members, by_gene, by_gene.shape[1], self.to_device(tasks[some]),
                count, *search, shared, scratch, root_room, index.most_members, pauses, *found,
            )  # fmt: skip

        return chain.from_iterable(self.map_slices(begin, len(tasks), self.batch))

    def improve(
        self, by_gene: Array, by_condition: Array, seeds: np.ndarray, marks: Array, members: bool
    ) -> Iterator[Sequence[np.ndarray]]:
        xp, (genes, conditions) = self.xp, by_gene.shape

        def begin(some: slice) -> Iterator[Sequence[np.ndarray]]:
            count = some.stop - some.start
            found = [xp.empty(count, np.int64), xp.empty(count, np.int64)]
            workers, scratch = self._workspaces(
                count, self.climbs_per_multiprocessor, (xp.empty, genes + 3 * conditions, np.int32)
            )
            rows = count if members else workers
            signs = [xp.empty((rows, side), np.int8) for side in by_gene.shape]
            return self._in_turns(
                signs if members else found, "improve", workers, THREADS, by_gene, by_condition,
                genes, conditions, self.to_device(seeds[some]), count, seeds.shape[1], marks,
                members, scratch, *found, *signs,
            )  # fmt: skip

        return chain.from_iterable(self.map_slices(begin, len(seeds), self.batch))

    def _workspaces(self, tasks: int, per_multiprocessor: int, *arrays: Any) -> tuple[Any, ...]:
        """How many thread blocks to run, and a row for each in every (make, length, dtype)."""
        each = sum(length * np.dtype(dtype).itemsize for _, length, dtype in arrays)
        fit = max(1, int(SCRATCH_SHARE * self.free_memory()) // max(1, each))
        resident = per_multiprocessor * self._multiprocessors(self.xp.cuda.Device().id)
        workers = min(tasks, fit, resident)
        return workers, *(make((workers, length), dtype) for make, length, dtype in arrays)

    def _in_turns(
        self, results: list[Array], kernel: str, workers: int, *arguments: Any
    ) -> Iterator[Sequence[np.ndarray]]:
        """Launch a search until its queue is empty, yielding the rows of `results` as they end."""
        tasks = len(results[0])
        # The next task, and the one that each thread block has paused. All before them are done.
        queue = self.to_device(np.array([0] + [tasks] * workers, np.int32))

        def turns() -> Iterator[Sequence[np.ndarray]]:
            done = 0
            while done < tasks:
                self.launch(kernel, workers, *arguments, queue, self.cycles_per_launch)
                start, done = done, int(self.to_host(queue).min())
                yield [self.to_host(result[start:done]) for result in results]

        return turns()


def _groups(items: int, size: int) -> int:
    return -(-items // size)
