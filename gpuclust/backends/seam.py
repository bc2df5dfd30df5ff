"""What a backend provides: its array library, and one method for each kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

Array = Any
"""An array on the backend's device."""
Read = Callable[[Array], AbstractContextManager[np.ndarray]]
Item = TypeVar("Item")
Out = TypeVar("Out")

# These constants and enumerations are repeated in kernels/common.cu.
KEPT_BITS = 36
"""Distances keep this many bits after the leading one, so that backends agree on ties."""
MISSING = 2
"""A cell of a response graph with no measurement. Edges are 1 and -1, so ``cell & 1`` tests one."""
UNIT = 256
"""Weights are integers in units of 1 / UNIT, so their sums do not depend on order."""
MAX_WEIGHT = 4095
MAX_DEGREE = 64
MAX_SEED_SIZE = 10
WARM_UP_COLUMNS = 12
"""A gene's search runs on its best few conditions first, to start the full one with a cut-off."""
ROW_ALIGNMENT = 8
"""Weight matrices are padded to a multiple of this many cells, for 16-byte loads."""


class Term(IntEnum):
    """What one gene contributes to a pair of samples. A missing value contributes nothing."""

    SQUARED = 0  # for data with no missing values
    SQUARED_OBSERVED = 1
    ABSOLUTE = 2
    CANBERRA = 3
    LARGEST = 4  # the maximum, not the sum; -1 when there is nothing to compare
    PRODUCT = 5


class Operand(IntEnum):
    """What stands for a value in a term. All but VALUE are 0 where the value is missing."""

    VALUE = 0
    FILLED = 1
    SQUARE = 2
    PRESENT = 3
    IS_ZERO = 4


class Channel(NamedTuple):
    """One quantity that adds up over genes."""

    term: Term
    left: Operand = Operand.VALUE
    right: Operand = Operand.VALUE


class Tile(NamedTuple):
    """The pairs between two ranges of samples."""

    rows: range
    columns: range


class SeedIndex(NamedTuple):
    """A graph of bounded gene degree. A vertex is coded as twice its number, plus 1 if down."""

    neighbours: Array  # int32 (genes, degree): conditions in tie-break order, then -1
    starts: Array  # int32 (conditions + 1,): where each condition's genes start in `members`
    members: Array  # int32 (edges,)
    most_members: int  # the largest degree of a condition


class SubsetSearch(NamedTuple):
    """Which subsets of a gene's conditions to look for."""

    min_size: int
    max_size: int
    keep: int


class Backend(Protocol):
    """Arrays are on the device unless they are typed as NumPy's.

    A weight matrix is int16, padded with zeros. Each cell is twice a weight, plus 1 for an edge.
    An edge's weight carries the edge's sign, a non-edge's is negative and a missing value's is 0.
    """

    name: str
    xp: Any
    tile_side: int
    """The most samples on a side of one tile of pairs."""
    batch: int
    """How many genes or seeds keep the backend busy in one call."""
    gene_blocks: int
    """Into how many blocks a single distance matrix divides its genes, to keep the backend busy."""

    def device(self) -> str:
        """The hardware, in words."""

    def to_device(self, array: Any) -> Array:
        """A C-contiguous device array. It may share memory with `array`."""

    def to_host(self, array: Array) -> np.ndarray:
        """The array on the host. It may share memory with `array`."""

    def finish(self) -> None:
        """Wait for the work that this thread has given the device."""

    def reader(self) -> Read:
        """Lends host copies of finished float64 arrays to any thread, while the device works on."""

    def bound(self, function: Callable[[Item], Out]) -> Callable[[Item], Out]:
        """`function`, made to use this thread's device whichever thread calls it."""

    def room(self) -> int:
        """Bytes that the run may use on the device."""

    def free_memory(self) -> int:
        """Each concurrent task's share of the `room`."""

    def map(self, function: Callable[[Item], Out], items: Iterable[Item]) -> Iterator[Out]:
        """Run device work for each item, in whatever way keeps the device busy."""

    def map_slices(self, function: Callable[[slice], Out], length: int, size: int) -> Iterator[Out]:
        """`map` over consecutive slices of at most `size`, which shrink if a GPU fills up."""

    def count(self, places: Array, length: int) -> np.ndarray:
        """How often each whole number below `length` is among `places`, as int64."""

    def pair_sums(
        self, channel: Channel, values: Array, order: Array, bounds: Array, tile: Tile
    ) -> Array:
        """(blocks, rows, columns) sums over the genes ``order[bounds[b]:bounds[b + 1]]``.

        `values` is genes x samples. Pairs below the diagonal hold arbitrary finite numbers.
        """

    def combine(self, weights: Array, sums: Array, largest: bool) -> Array:
        """(subsets, pairs): the weighted totals of `sums` (blocks, pairs).

        With `largest`, the largest of those whose weight is not 0, and at least -1.
        """

    def condense(self, values: Array, tile: Tile, samples: int, offset: float, out: Array) -> None:
        """Round `values` (subsets, rows, columns) and store them in condensed matrices.

        The rounding is relative to a value plus `offset`.
        """

    def binomial_weights(self, edges: Array, density: float) -> Array:
        """The weight matrix of the simple model, in bits."""

    def likelihood_weights(
        self, edges: Array, gene_class: Array, condition_class: Array, chance: Array, p_c: float
    ) -> Array:
        """The weight matrix of the refined model. `chance` is p(u,v) by class, below `p_c`."""

    def heaviest_subsets(
        self, index: SeedIndex, by_gene: Array, tasks: np.ndarray, search: SubsetSearch
    ) -> Iterator[Sequence[np.ndarray]]:
        """The heaviest bicliques on subsets of one gene's conditions, for each task.

        A task is (gene, forced, floor), as int32. Only weights above `floor` count. When `forced`
        is not -1, subsets must hold that one of the gene's conditions, and only this gene and
        later ones add weight.

        Yields, for the next few tasks, weights (int32, 0 for none) and subsets (64-bit masks over
        the gene's conditions), each (tasks, keep), heaviest first. Of equal subsets, the first is
        the one that holds the first condition in which they differ.
        """

    def improve(
        self, by_gene: Array, by_condition: Array, seeds: np.ndarray, marks: Array, members: bool
    ) -> Iterator[Sequence[np.ndarray]]:
        """Climb from each seed (int32 coded conditions, then -1) to a local optimum.

        Yields, for the next few seeds, int64 weights and signed sums of the conditions' `marks`
        (which wrap); or with `members`, int8 signs for the padded genes and conditions.
        """


def padded(length: int) -> int:
    """The length of a weight matrix's side."""
    return -(-length // ROW_ALIGNMENT) * ROW_ALIGNMENT
