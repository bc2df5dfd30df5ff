"""Local improvement of every seed, in batches on the device.

A round makes every gene move that adds weight, and then every such condition move. Moves on one
side do not affect each other, so each round gains, and the climb ends where the paper's does: at a
bicluster that no single addition or deletion improves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpuclust.backends import active
from gpuclust.backends.dask.jobs import spread
from gpuclust.backends.resident import Resident
from gpuclust.backends.seam import MAX_WEIGHT, padded
from gpuclust.biclustering.samba import heaps
from gpuclust.biclustering.samba.seeds import Seeds
from gpuclust.biclustering.samba.weights import Weights
from gpuclust.errors import InputError
from gpuclust.runtime.execution import current, located

MOST_GENES = 2**31 // (MAX_WEIGHT + 1)
"""More could overflow a condition's 32-bit sum."""


@dataclass(frozen=True)
class Optima:
    """Distinct local optima, heaviest first.

    Their members would take gigabytes, so each keeps its seed and is climbed again when wanted.
    """

    weight: np.ndarray
    _seeds: np.ndarray
    _climber: _Climber

    def __len__(self) -> int:
        return len(self.weight)

    def members(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The int8 signs of the genes and of the conditions, 0 outside the bicluster."""
        seeds = self._seeds[start:stop]
        genes, conditions = self._climber.shape
        gene_signs = np.empty((len(seeds), genes), np.int8)
        condition_signs = np.empty((len(seeds), conditions), np.int8)
        for part, signs in located(self._climber(seeds, members=True)):
            gene_signs[part], condition_signs[part] = signs[0][:, :genes], signs[1][:, :conditions]
        return gene_signs, condition_signs


def improve(weights: Weights, seeds: Seeds) -> Optima:
    """Climb from every seed on the whole graph, and merge those that end in the same place."""
    if max(weights.genes, weights.conditions) > MOST_GENES:
        raise InputError(f"at most {MOST_GENES:,} genes can be weighed; keep fewer with top_genes")
    climber = _Climber(weights)
    codes = 2 * seeds.conditions.astype(np.int32, copy=False) + (seeds.signs < 0)
    found, fingerprints = np.empty((2, len(codes)), np.int64)
    for part, result in located(spread(climber, codes, batched=True)):
        found[part], fingerprints[part] = result
        current().report("Improving seeds", part.stop, len(codes))
    # A bicluster and its mirror image have opposite fingerprints.
    identity = np.column_stack([found, np.abs(fingerprints)]).view(np.int32)
    order = heaps.distinct_by_weight(found, identity)
    return Optima(found[order], codes[order], climber)


class _Climber:
    """The weights from both sides, and a random mark for each condition to tell optima apart."""

    def __init__(self, weights: Weights) -> None:
        self.shape = weights.genes, weights.conditions
        self.by_gene, self.by_condition = weights.by_gene, weights.by_condition
        marks = np.random.default_rng(0).integers(-(2**63), 2**63, padded(weights.conditions))
        self.marks = Resident(marks)

    def __call__(self, seeds: np.ndarray, members: bool = False) -> Iterator[Sequence[np.ndarray]]:
        weights = self.by_gene.array, self.by_condition.array
        return active().improve(*weights, seeds, self.marks.array, members)
