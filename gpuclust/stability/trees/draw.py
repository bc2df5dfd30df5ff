"""Subsets of the genes that are made of the same blocks, and so can share their pair sums."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

FEWEST_GENES_IN_BLOCK = 16


@dataclass(frozen=True)
class Draw:
    """Block b holds the genes ``order[bounds[b]:bounds[b + 1]]``."""

    order: np.ndarray
    bounds: np.ndarray
    weights: np.ndarray
    """(subsets, blocks): how often each subset holds each block."""
    size_index: np.ndarray
    """(subsets,): which of the plan's sizes each subset has."""
    numbers: range = range(1)
    """What tells each subset from all the others of the plan."""

    @classmethod
    def of_all(cls, genes: int, blocks: int) -> Draw:
        """The one subset that holds every gene, in at most so many `blocks`."""
        blocks = max(1, min(blocks, genes // FEWEST_GENES_IN_BLOCK))
        order, bounds = np.arange(genes, dtype=np.int32), np.arange(blocks + 1) * genes // blocks
        return cls(order, bounds.astype(np.int32), np.ones((1, blocks)), np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.weights)

    def part(self, subsets: slice) -> Draw:
        """The same blocks with only some of the subsets."""
        chosen = self.weights[subsets], self.size_index[subsets], self.numbers[subsets]
        return Draw(self.order, self.bounds, *chosen)

    def gene_counts(self, subset: int) -> np.ndarray:
        """How often each gene is in a subset."""
        counts = np.empty(len(self.order), np.int64)
        counts[self.order] = np.repeat(self.weights[subset], np.diff(self.bounds))
        return counts

    def genes(self, subset: int) -> np.ndarray:
        """The genes of a subset in ascending order, with repeats."""
        return np.repeat(np.arange(len(self.order)), self.gene_counts(subset))
