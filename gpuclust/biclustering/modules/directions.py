"""Genes as directions: their normal scores, with the background damped, at one length.

Directions are whole numbers, so their products and sums are the same on every backend.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from gpuclust.backends import active
from gpuclust.backends.seam import Array, Out
from gpuclust.biclustering.modules.background import FILTER_LENGTH, Background, Damper, unit_filters
from gpuclust.biclustering.modules.candidate import Candidate

DAMPING = 0.9
"""Full damping would give a faint factor the same say as the strongest."""

_LANES = 256
_PRODUCT_BOUND = 2 * FILTER_LENGTH**2
_NUMBERS_PER_TASK = 1 << 16  # times the backend's batch
_BYTES_PER_NUMBER = 32


class Directions:
    """Every gene's direction, on the device. A centre is a sum of directions."""

    def __init__(self, scores: Array, background: Background) -> None:
        backend, damper = active(), Damper(background, DAMPING)
        self.background, (self.genes, self.conditions) = background, scores.shape
        padded = -(-self.genes // _LANES) * _LANES
        self.vectors = backend.xp.zeros((padded, self.conditions), np.float32)

        def fill(genes: slice) -> None:
            self.vectors[genes] = damper.filters(scores[genes])

        _in_slices(fill, self.genes, 32 * self.conditions)

    def of(self, genes: np.ndarray) -> np.ndarray:
        """The directions of some genes."""
        backend = active()

        def gather(some: slice) -> np.ndarray:
            return backend.to_host(self.vectors[backend.to_device(genes[some])])

        none = np.empty((0, self.conditions), np.float32)
        return np.concatenate([none, *_in_slices(gather, len(genes), self.conditions)])

    def nearest(self, centres: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The `count` genes nearest to each centre, nearest first, and their own centre."""
        backend = active()
        xp = backend.xp

        def search(some: slice) -> tuple[np.ndarray, np.ndarray]:
            products = self._products(centres[some])
            # The best of each lane bound the cut from below, so few products need be sorted.
            lanes = products.reshape(len(products), -1, _LANES).max(axis=1)
            places = xp.flatnonzero(products >= xp.sort(lanes, axis=1)[:, -count, None])
            row, gene = places // len(self.vectors), places % len(self.vectors)
            distance = _PRODUCT_BOUND - products.ravel()[places].astype(np.int64)
            keys = xp.sort((row * 2 * _PRODUCT_BOUND + distance) * self.genes + gene)
            first = xp.searchsorted(row, xp.arange(len(products)))
            genes = keys[first[:, None] + xp.arange(count)] % self.genes
            return backend.to_host(genes), backend.to_host(self.vectors[genes].sum(axis=1))

        width = max(len(self.vectors), count * self.conditions // 4)
        genes, sums = zip(*_in_slices(search, len(centres), width), strict=True)
        return np.concatenate(genes), np.concatenate(sums)

    def close(
        self, centres: np.ndarray, anchors: np.ndarray, share: float, least: float
    ) -> np.ndarray:
        """Centres x genes: whether the cosine is `share` of the anchor gene's, and `least`."""
        backend = active()
        xp = backend.xp

        def search(some: slice) -> np.ndarray:
            products = self._products(centres[some])
            anchor = products[xp.arange(len(products)), backend.to_device(anchors[some])]
            bound = xp.maximum(anchor * share, least * FILTER_LENGTH**2)
            return backend.to_host(products[:, : self.genes] >= bound[:, None])

        return np.concatenate(_in_slices(search, len(centres), len(self.vectors)))

    def weights(self, biclusters: Sequence[Candidate]) -> np.ndarray:
        """A member's log likelihood ratio for following its set, from the mean cosine of a pair."""
        sums = np.zeros((len(biclusters), self.conditions))
        for row, bicluster in enumerate(biclusters):
            sums[row] = bicluster.gene_signs.astype(np.float64) @ self.of(bicluster.genes)
        sizes = np.array([len(bicluster.genes) for bicluster in biclusters], float)
        squares = (sums**2).sum(axis=1) / FILTER_LENGTH**2
        cosine = np.clip((squares - sizes) / (sizes * (sizes - 1)), 0, 0.999)
        return -self.conditions / 2 * np.log1p(-cosine)

    def _products(self, centres: np.ndarray) -> Array:
        products = unit_filters(active().to_device(centres).astype(np.float64)) @ self.vectors.T
        products[:, self.genes :] = -_PRODUCT_BOUND
        return products


def _in_slices(function: Callable[[slice], Out], length: int, width: int) -> list[Out]:
    """`function` of slices of rows, each of which works on `width` numbers."""
    backend = active()
    numbers = min(backend.batch * _NUMBERS_PER_TASK, backend.free_memory() // _BYTES_PER_NUMBER)
    # A product with fewer rows than this would wait for memory.
    roomy = min(128, backend.free_memory() // (_BYTES_PER_NUMBER * width))
    return [*backend.map_slices(function, length, max(numbers // width, roomy))]
