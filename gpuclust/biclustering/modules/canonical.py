"""An order of genes and conditions that follows from their values, and not from the file.

Ties and rounding then fall the same way however the file was sorted.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpuclust.biclustering.found import Found
from gpuclust.biclustering.samba.graph import CELLS_PER_TASK
from gpuclust.runtime.execution import current


class CanonicalOrder:
    """Sorts by the sum of the absolute values."""

    def __init__(self, levels: np.ndarray) -> None:
        self.block = CELLS_PER_TASK // levels.shape[1]

        def sums(genes: slice) -> tuple[np.ndarray, ...]:
            sizes = np.fmax(np.abs(levels[genes]), 0)
            return sizes.sum(axis=1, dtype=np.float64), sizes.sum(axis=0, dtype=np.float64)

        rows, columns = zip(*current().for_slices(sums, len(levels), self.block), strict=True)
        self.genes = np.argsort(np.concatenate(rows), kind="stable")
        self.conditions = np.argsort(np.sum(columns, axis=0), kind="stable")

    def arrange(self, levels: np.ndarray) -> np.ndarray:
        """A copy of `levels` in this order."""
        arranged = np.empty_like(levels)

        def fill(genes: slice) -> None:
            arranged[genes] = levels[self.genes[genes]].take(self.conditions, axis=1)

        current().for_slices(fill, len(levels), self.block)
        return arranged

    def restore(self, found: Found) -> Found:
        """What was found in this order, in the original one."""
        return replace(
            found,
            gene_signs=found.gene_signs.take(np.argsort(self.genes), axis=1),
            condition_signs=found.condition_signs.take(np.argsort(self.conditions), axis=1),
        )
