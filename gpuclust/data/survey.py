"""One pass over the data as it was given, for its checksum and the totals that later steps need."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from gpuclust.data.matrix import Matrix
from gpuclust.errors import InputError

LARGEST_VALUE = 1e100  # squares and their sums must not overflow
EXCERPT_GENES = 512


@dataclass(frozen=True)
class Survey:
    """What one pass saw. `excerpt` holds every sample's values of a few evenly spread genes."""

    checksum: str
    sample_total: np.ndarray
    sample_missing: np.ndarray
    gene_missing: np.ndarray
    gene_low: np.ndarray
    gene_high: np.ndarray
    excerpt: np.ndarray

    @property
    def lowest(self) -> float:
        return float(np.fmin.reduce(self.gene_low))

    @property
    def highest(self) -> float:
        return float(np.fmax.reduce(self.gene_high))

    @property
    def usual_peak(self) -> float:
        """The typical sample's highest value in the excerpt, which a wild sample cannot move."""
        return float(np.median(np.fmax.reduce(self.excerpt, axis=1, initial=0)))

    @property
    def varies(self) -> np.ndarray:
        """For each gene, whether it has two different values."""
        return self.gene_high > self.gene_low


def survey(matrix: Matrix) -> Survey:
    """Survey `matrix`, refusing infinite values."""

    def look(genes: slice) -> tuple:
        block = matrix.block(genes)
        low, high = np.fmin.reduce(block), np.fmax.reduce(block)
        if (low < -LARGEST_VALUE).any() or (high > LARGEST_VALUE).any():
            sample, gene = np.argwhere(np.abs(block) > LARGEST_VALUE)[0]
            raise InputError(
                infinite(matrix.place(sample, genes.start + gene), block[sample, gene])
            )
        total = block.sum(axis=1)
        by_gene, by_sample = np.zeros(block.shape[1], int), np.zeros(len(block), int)
        if np.isnan(total).any():
            missing = np.isnan(block)
            np.copyto(block, np.nan, where=missing)  # NaN has many bit patterns
            by_gene, by_sample = missing.sum(axis=0), missing.sum(axis=1)
            total = np.where(missing, 0, block).sum(axis=1)
        return hashlib.sha256(block.data).digest(), total, by_sample, by_gene, low, high

    names = "\t".join(matrix.samples.tolist()) + "\n" + "\t".join(matrix.genes.tolist())
    checksum = hashlib.sha256(names.encode(errors="replace"))
    totals, missing = np.zeros(len(matrix.samples)), np.zeros(len(matrix.samples), int)
    per_gene = []
    for digest, total, by_sample, *of_genes in matrix.map_blocks(look, len(matrix.genes)):
        checksum.update(digest)
        totals += total
        missing += by_sample
        per_gene.append(of_genes)
    gene_missing, low, high = (np.concatenate(parts) for parts in zip(*per_gene, strict=True))
    varying = np.flatnonzero(high > low)
    chosen = np.linspace(0, len(varying) - 1, min(len(varying), EXCERPT_GENES)).astype(int)
    excerpt = matrix.block(varying[chosen])
    return Survey(checksum.hexdigest(), totals, missing, gene_missing, low, high, excerpt)


def infinite(place: str, value: float) -> str:
    """The message for a value that no analysis can use."""
    return (
        f"{place} is {'infinite' if np.isinf(value) else 'too large'} ({value}); make it a missing "
        "value or, if it is the logarithm of 0, give the data before the logarithm"
    )
