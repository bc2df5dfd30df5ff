"""The CPU backend: NumPy arrays, Numba loops and host threads. `seam.Backend` documents it."""

import math
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from gpuclust.backends.cpu import distances, improve, seeds, weights
from gpuclust.backends.cpu.lanes import WIDTH
from gpuclust.backends.seam import Channel, Item, Out, Read, SeedIndex, SubsetSearch, Tile, padded
from gpuclust.backends.weight_tables import binomial_table, likelihood_table
from gpuclust.runtime import machine
from gpuclust.runtime.execution import current, slices

GENES_PER_TASK = 1024
CLIMBS_PER_SEARCH, FORCED_PER_SEARCH = 4, 8
"""How many of the quicker tasks go in a batch, for each search of a whole gene."""
CACHE_LINE = 64
FEWEST_FOR_TABLE = 16
"""With fewer subsets, a matrix product is quicker than tabulating the blocks' combinations."""


class NumpyBackend:
    name = "numpy"
    xp: Any = np
    tile_side = distances.SIDE
    batch = 32
    gene_blocks = 1

    def device(self) -> str:
        return f"{machine.usable_cores()} CPU cores ({platform.machine()})"

    def to_device(self, array: Any) -> np.ndarray:
        # Numba would compile every loop a second time for a read-only array.
        return np.require(array, requirements=["C", "W", "E"])

    def to_host(self, array: np.ndarray) -> np.ndarray:
        return array

    def finish(self) -> None:
        pass

    def reader(self) -> Read:
        return nullcontext

    def bound(self, function: Callable[[Item], Out]) -> Callable[[Item], Out]:
        return function

    def room(self) -> int:
        return current().memory

    def free_memory(self) -> int:
        return self.room() // current().threads

    def map(self, function: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
        return current().map(function, items)

    def map_slices(self, function: Callable[[slice], Out], length: int, size: int) -> Iterator[Out]:
        return self.map(function, slices(length, size))

    def count(self, places: np.ndarray, length: int) -> np.ndarray:
        return np.bincount(places.ravel(), minlength=length)

    def pair_sums(
        self,
        channel: Channel,
        values: np.ndarray,
        order: np.ndarray,
        bounds: np.ndarray,
        tile: Tile,
    ) -> np.ndarray:
        out = _aligned(len(bounds) - 1, len(tile.rows), len(tile.columns))
        codes = int(channel.term), int(channel.left), int(channel.right)
        scratch = _aligned(3, distances.GENES_IN_CACHE * distances.STRIDE)
        scratch.fill(0)
        distances.pair_sums(
            codes, values, order, bounds, tile.rows.start, tile.columns.start, scratch, out
        )
        return out

    def combine(self, weights: np.ndarray, sums: np.ndarray, largest: bool) -> np.ndarray:
        if not largest and (len(weights) < FEWEST_FOR_TABLE or weights.max() > 1):
            return weights @ sums
        pairs, places = sums.shape[1], distances.table_places(weights)
        if pairs < WIDTH:
            sums = np.pad(sums, ((0, 0), (0, WIDTH - pairs)))
        out = _aligned(len(places), sums.shape[1])
        table = _aligned(places.shape[1] << distances.GROUP, WIDTH)
        distances.combine(largest, places, sums, table, out)
        return np.ascontiguousarray(out[: len(weights), :pairs])

    def condense(
        self, values: np.ndarray, tile: Tile, samples: int, offset: float, out: np.ndarray
    ) -> None:
        distances.condense(values, tile.rows.start, tile.columns.start, samples, offset, out)

    def binomial_weights(self, edges: np.ndarray, density: float) -> np.ndarray:
        gene_class, condition_class = (np.zeros(side, np.int32) for side in edges.shape)
        return _look_up(edges, gene_class, condition_class, *binomial_table(density))

    def likelihood_weights(
        self,
        edges: np.ndarray,
        gene_class: np.ndarray,
        condition_class: np.ndarray,
        chance: np.ndarray,
        p_c: float,
    ) -> np.ndarray:
        return _look_up(edges, gene_class, condition_class, *likelihood_table(chance, p_c))

    def heaviest_subsets(
        self, index: SeedIndex, by_gene: np.ndarray, tasks: np.ndarray, search: SubsetSearch
    ) -> Iterator[Sequence[np.ndarray]]:
        def find(some: slice) -> Sequence[np.ndarray]:
            found = np.zeros((some.stop - some.start, search.keep), np.int32)
            subsets = np.zeros(found.shape, np.int64)
            shared, supporters, edge_weight, sums, levels = seeds.workspace(index, search.max_size)
            seeds.heaviest_subsets(
                index.neighbours, index.starts, index.members, by_gene, self.to_device(tasks[some]),
                search.min_size, search.max_size, shared, supporters, edge_weight, sums, levels,
                found, subsets,
            )  # fmt: skip
            return found, subsets

        each = FORCED_PER_SEARCH if (tasks[:, 1] >= 0).all() else 1
        return self.map_slices(find, len(tasks), each * self.batch)

    def improve(
        self,
        by_gene: np.ndarray,
        by_condition: np.ndarray,
        seeds: np.ndarray,
        marks: np.ndarray,
        members: bool,
    ) -> Iterator[Sequence[np.ndarray]]:
        genes, conditions = by_gene.shape

        def climb(some: slice) -> Sequence[np.ndarray]:
            count = some.stop - some.start
            found = [*np.empty((2, count), np.int64)]
            signs = [np.empty((count if members else 1, side), np.int8) for side in by_gene.shape]
            improve.improve(
                by_gene, by_condition, self.to_device(seeds[some]), marks,
                _aligned(2, genes, dtype=np.int32), _aligned(2, conditions, dtype=np.int32),
                np.empty(genes, np.int8),
                np.empty((max(genes, conditions) + improve.TOGETHER, 3), np.int32), *found, *signs,
            )  # fmt: skip
            return signs if members else found

        return self.map_slices(climb, len(seeds), CLIMBS_PER_SEARCH * self.batch)


def _aligned(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """An empty array that starts on a cache line: vector accesses across two lines cost double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def _look_up(
    edges: np.ndarray,
    gene_class: np.ndarray,
    condition_class: np.ndarray,
    edge: np.ndarray,
    non_edge: np.ndarray,
) -> np.ndarray:
    out = np.zeros([padded(side) for side in edges.shape], np.int16)

    def fill(genes: slice) -> None:
        weights.look_up(
            edges[genes], gene_class[genes], condition_class, edge, non_edge, out[genes]
        )

    current().for_slices(fill, len(edges), GENES_PER_TASK)
    return out
