"""Distance matrices between samples for a batch of gene subsets, on either backend.

Missing values are handled pair by pair, as R's ``dist`` and ``cor`` do. A pair with nothing to
compare is NaN. Distances are rounded to about 11 digits, so that the order in which a backend
adds things up does not decide a tie.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np

from gpuclust.backends import active
from gpuclust.backends.seam import Array, Channel, Operand, Out, Term, Tile
from gpuclust.runtime.execution import halving, slices
from gpuclust.stability.trees.draw import Draw

Metric = Literal[
    "euclidean", "manhattan", "canberra", "maximum", "correlation", "spearman", "cosine"
]
METRICS = get_args(Metric)
CONSTANT = 1e-12
"""A sample is constant when its variance is below this share of its mean square."""
ANGULAR_OFFSET = 4.0
"""1 - r has an absolute error, so it is rounded as if it were between 4 and 6."""
TILE_ARRAYS = 10
"""The most (subsets, tile) arrays that a metric holds at once."""
SMALLEST_TILE = 8
GENES_THAT_CENTRE = 1024
MOST_VALUES_PER_TASK = 1 << 23
RANKED_BYTES, SORTING_BYTES = 13, 90
"""For each value, what Spearman's distance keeps, and what it needs while it sorts a sample."""

_SHARED = Channel(Term.PRODUCT, Operand.PRESENT, Operand.PRESENT)
_BOTH_ZERO = Channel(Term.PRODUCT, Operand.IS_ZERO, Operand.IS_ZERO)
_PRODUCT = Channel(Term.PRODUCT, Operand.FILLED, Operand.FILLED)


def distances(values: np.ndarray, metric: str) -> np.ndarray:
    """The condensed distance matrix of `values` (samples x genes), on all its genes."""
    backend, (samples, genes) = active(), values.shape
    out = backend.xp.empty((1, samples * (samples - 1) // 2))
    profiles(values, metric).fill(Draw.of_all(genes, backend.gene_blocks), out)
    return backend.to_host(out)[0]


def profiles(values: np.ndarray, metric: str) -> Profiles | RankedProfiles:
    """Put `values` (samples x genes) on the device, ready for any number of subsets."""
    if metric == "spearman":
        return RankedProfiles(values)
    backend = active()
    xp, by_gene = backend.xp, backend.xp.empty(values.shape[::-1])

    def transpose(samples: slice, rows: Array) -> bool:
        by_gene[:, samples] = rows.T
        return bool(xp.isnan(rows).any())

    missing = any(_by_samples(transpose, values, 9))
    if metric == "correlation":
        # Centring changes no correlation, and keeps the sums of squares from cancelling.
        first = by_gene[:GENES_THAT_CENTRE]
        by_gene -= xp.nansum(first, axis=0) / xp.maximum((~xp.isnan(first)).sum(axis=0), 1)
    return Profiles(by_gene, metric, missing)


def _by_samples(
    function: Callable[[slice, Array], Out], values: np.ndarray, bytes_per_value: int
) -> list[Out]:
    """`function` of a few samples and their rows on the device, as many at a time as fit."""
    backend = active()
    fit = min(MOST_VALUES_PER_TASK, backend.free_memory() // 4 // bytes_per_value)

    def upload(samples: slice) -> Out:
        return function(samples, backend.to_device(np.asarray(values[samples], np.float64)))

    return [*backend.map_slices(upload, len(values), min(backend.batch, fit // values.shape[1]))]


class Profiles:
    """Samples under a metric that is built from one term for each gene."""

    def __init__(self, by_gene: Array, metric: str, missing: bool) -> None:
        self.by_gene, self.metric, self.missing = by_gene, metric, missing
        self.samples, self.nbytes = by_gene.shape[1], by_gene.nbytes
        self.shares_zeros = np.zeros(len(by_gene), bool)
        """The genes in which Canberra's distance may have to skip a 0 / 0."""
        if metric == "canberra":
            backend = active()

            def find_zeros(genes: slice) -> None:
                self.shares_zeros[genes] = backend.to_host((by_gene[genes] == 0).sum(axis=1) > 1)

            list(backend.map_slices(find_zeros, len(by_gene), 64 * backend.batch))
        self.skips_zeros = bool(self.shares_zeros.any())
        self.may_be_undefined = missing or self.skips_zeros or metric in ("correlation", "cosine")

    def fill(self, draw: Draw, out: Array) -> None:
        """Write one condensed matrix for each subset into `out`."""
        backend = active()
        bytes_per_pair = 8 * (len(draw.bounds) + TILE_ARRAYS * len(draw))
        side = max(SMALLEST_TILE, math.isqrt(backend.free_memory() // 4 // bytes_per_pair))
        side = min(side, backend.tile_side, self.samples)
        halving(partial(self._fill_tiles, draw, out), side, SMALLEST_TILE)

    def _fill_tiles(self, draw: Draw, out: Array, side: int) -> None:
        backend, batch = active(), _Batch(self, draw, side)
        offset = ANGULAR_OFFSET if self.metric in ("correlation", "cosine") else 0.0

        def fill_tile(tile: Tile) -> None:
            with np.errstate(divide="ignore", invalid="ignore"):
                backend.condense(batch.distances(tile), tile, self.samples, offset, out)

        strips = batch.strips
        tiles = (Tile(rows, columns) for i, rows in enumerate(strips) for columns in strips[i:])
        list(backend.map(fill_tile, tiles))


class _Batch:
    """The subsets of one draw. Each method returns (subsets, rows, columns) for a tile."""

    def __init__(self, source: Profiles, draw: Draw, side: int) -> None:
        self.backend, self.source = active(), source
        to_device = self.backend.to_device
        self.blocks = to_device(draw.order), to_device(draw.bounds)
        self.weights = to_device(draw.weights)
        self.genes = to_device((draw.weights @ np.diff(draw.bounds))[:, None, None])
        if source.skips_zeros:
            kept = source.shares_zeros[draw.order]
            bounds = np.append(0, kept.cumsum()).astype(np.int32)[draw.bounds]
            self.zero_blocks = to_device(draw.order[kept]), to_device(bounds)
        self.strips = [range(source.samples)[part] for part in slices(source.samples, side)]
        self.moments = None
        if source.metric in ("correlation", "cosine") and not source.missing:
            self.moments = dict(
                zip(self.strips, self.backend.map(self._own_moments, self.strips), strict=True)
            )

    def distances(self, tile: Tile) -> Array:
        xp, metric, missing = self.backend.xp, self.source.metric, self.source.missing
        if metric == "maximum":
            largest = self._total(tile, Channel(Term.LARGEST))
            return xp.where(largest < 0, np.nan, largest) if missing else largest
        if metric in ("correlation", "cosine"):
            return self._angular(tile)
        squared = Term.SQUARED_OBSERVED if missing else Term.SQUARED
        term = {"euclidean": squared, "manhattan": Term.ABSOLUTE, "canberra": Term.CANBERRA}[metric]
        total = self._total(tile, Channel(term))
        if missing or self.source.skips_zeros:
            compared = self._total(tile, _SHARED) if missing else self.genes
            if self.source.skips_zeros:
                compared = compared - self._total(tile, _BOTH_ZERO)
            total *= self.genes / compared
        return xp.sqrt(total, out=total) if metric == "euclidean" else total

    def _total(self, tile: Tile, channel: Channel) -> Array:
        order, bounds = self.zero_blocks if channel == _BOTH_ZERO else self.blocks
        sums = self.backend.pair_sums(channel, self.source.by_gene, order, bounds, tile)
        largest = channel.term == Term.LARGEST
        totals = self.backend.combine(self.weights, sums.reshape(len(sums), -1), largest)
        return totals.reshape(-1, len(tile.rows), len(tile.columns))

    def _angular(self, tile: Tile) -> Array:
        """One minus the correlation, or the cosine, over the genes that both samples have."""
        if self.moments is None:
            total = partial(self._total, tile)
            shared = total(_SHARED) if self.source.metric == "correlation" else None
            left = self._moments(lambda x: total(Channel(Term.PRODUCT, x, Operand.PRESENT)), shared)
            right = self._moments(
                lambda y: total(Channel(Term.PRODUCT, Operand.PRESENT, y)), shared
            )
        else:
            left = [moment.transpose(0, 2, 1) for moment in self.moments[tile.rows]]
            right = self.moments[tile.columns]
        result = self._total(tile, _PRODUCT if self.source.missing else Channel(Term.PRODUCT))
        if self.source.metric == "correlation":
            result -= left[1] * right[1]
        result *= left[0]
        result *= right[0]
        return self.backend.xp.subtract(1.0, result, out=result)

    def _own_moments(self, samples: range) -> list[Array]:
        """With no missing values, a sample's moments are the same beside every other sample."""
        total = partial(self._total, Tile(range(1), samples))
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._moments(
                lambda y: total(Channel(Term.PRODUCT, Operand.PRESENT, y)), self.genes
            )

    def _moments(self, total: Callable[[Operand], Array], shared: Array) -> list[Array]:
        """One over the norm and, for correlation, the sum over the root of the count."""
        xp = self.backend.xp
        squares = total(Operand.SQUARE)
        centre = [total(Operand.FILLED) / xp.sqrt(shared)] if self.source.metric != "cosine" else []
        spread = squares - centre[0] * centre[0] if centre else squares
        return [xp.where(spread > CONSTANT * squares, 1 / xp.sqrt(spread), np.nan), *centre]


class RankedProfiles:
    """Samples under Spearman's distance. Ranks change with the subset, so each has its own pass.

    Each sample is sorted once. A gene's rank in a subset is then a count of the subset's genes
    before it. A sample is ranked over all the genes that it has, whoever it is compared with.
    """

    may_be_undefined = True

    def __init__(self, values: np.ndarray) -> None:
        self.samples, self.genes = values.shape
        self.nbytes = (RANKED_BYTES + 8) * values.size
        self.parts = _by_samples(_Sorted.of, values, SORTING_BYTES)
        self.missing = any(bool(part.absent.any()) for part in self.parts)

    def fill(self, draw: Draw, out: Array) -> None:
        """Write one condensed matrix for each subset into `out`."""
        backend = active()

        def fill_subset(subset: int) -> None:
            ranks = self._ranks(draw, subset)
            Profiles(ranks, "correlation", self.missing).fill(
                Draw.of_all(len(ranks), backend.gene_blocks), out[subset : subset + 1]
            )

        # Threads take a subset each, or share one if there is no room for so many sets of ranks.
        roomy = 8 * self.samples * self.genes <= backend.free_memory() // 4 and len(draw) > 1
        list((backend.map if roomy else map)(fill_subset, range(len(draw))))

    def _ranks(self, draw: Draw, subset: int) -> Array:
        """Twice the mid-ranks, roughly centred, as (genes of the subset, samples)."""
        backend = active()
        xp = backend.xp
        counts = backend.to_device(draw.gene_counts(subset))
        genes = backend.to_device(draw.genes(subset))
        ranks = xp.empty((len(genes), self.samples))

        def rank(part: _Sorted) -> None:
            samples, order, first, last, absent = part
            before = xp.zeros(order.size + 1, np.int64)
            xp.cumsum(counts.take(order.ravel()), out=before[1:])
            middle = (2 * xp.arange(len(order)) + 1) * len(genes)
            twice = before.take(first[genes]) + before.take(last[genes]) - middle
            ranks[:, samples] = xp.where(absent[genes], np.nan, twice) if self.missing else twice

        list(backend.map(rank, self.parts))
        return ranks


class _Sorted(NamedTuple):
    """Some samples' genes in ascending `order`. The other arrays are genes x samples.

    `first` and `last` bound each value's run of ties, as places in the flattened `order`.
    """

    samples: slice
    order: Array
    first: Array
    last: Array
    absent: Array

    @classmethod
    def of(cls, samples: slice, values: Array) -> _Sorted:
        xp = active().xp
        absent = xp.isnan(values)
        order = xp.argsort(xp.where(absent, np.inf, values), axis=1)
        ordered = xp.take_along_axis(values, order, axis=1)
        starts = xp.ones(values.shape, bool)
        starts[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
        run = (xp.cumsum(starts.ravel()) - 1).reshape(values.shape)
        edges = xp.concatenate([xp.flatnonzero(starts), xp.full(1, starts.size)])
        row = xp.arange(len(values))[:, None]
        first, last = xp.empty((2, *values.shape[::-1]), np.int32)
        first[order, row], last[order, row] = edges[run], edges[run + 1]
        return cls(samples, order.astype(np.int32), first, last, absent.T)
