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
    """What one pass saw.

    `excerpt` holds every sample's values of the `excerpt_genes`, which are spread evenly over the
    varying genes in order of their highest values, so that the order of the file does not matter.
    """

    checksum: str
    sample_total: np.ndarray
    sample_missing: np.ndarray
    gene_missing: np.ndarray
    gene_low: np.ndarray
    gene_high: np.ndarray
    gene_total: np.ndarray
    gene_zeros: np.ndarray
    gene_least_positive: np.ndarray
    excerpt_genes: np.ndarray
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
        known, total = block, block.sum(axis=1)
        by_gene, by_sample = np.zeros(block.shape[1], int), np.zeros(len(block), int)
        if np.isnan(total).any():
            missing = np.isnan(block)
            np.copyto(block, np.nan, where=missing)  # NaN has many bit patterns
            by_gene, by_sample = missing.sum(axis=0), missing.sum(axis=1)
            known = np.where(missing, 0, block)
            total = known.sum(axis=1)
        zeros, least = np.zeros_like(by_gene), low
        if (low == 0).any():
            zero = block == 0
            zeros, least = zero.sum(axis=0), np.fmin.reduce(np.where(zero, np.inf, block))
        of_genes = by_gene, low, high, known.sum(axis=0), zeros, least
        return hashlib.sha256(block.data).digest(), total, by_sample, *of_genes

    names = "\t".join(matrix.samples.tolist()) + "\n" + "\t".join(matrix.genes.tolist())
    checksum = hashlib.sha256(names.encode(errors="replace"))
    totals, missing = np.zeros(len(matrix.samples)), np.zeros(len(matrix.samples), int)
    per_gene = []
    for digest, total, by_sample, *of_genes in matrix.map_blocks(look, len(matrix.genes)):
        checksum.update(digest)
        totals += total
        missing += by_sample
        per_gene.append(of_genes)
    of_genes = [np.concatenate(parts) for parts in zip(*per_gene, strict=True)]
    absent, low, high, sums, zeros, least = of_genes
    order = np.lexsort((sums, low, high))
    if ((np.diff(sums[order]) == 0) & (high > low)[order[1:]]).any():
        weights = np.sqrt(np.abs(totals))  # Low counts tie, but seldom in the same samples.
        ties = matrix.map_blocks(lambda at: weights @ np.nan_to_num(matrix.block(at)), len(sums))
        order = np.lexsort((np.concatenate(list(ties)), sums, low, high))
    varying = order[(high > low)[order]]
    count = min(len(varying), EXCERPT_GENES)
    chosen = varying[(2 * np.arange(count) + 1) * len(varying) // max(2 * count, 1)]
    digest, excerpt = checksum.hexdigest(), matrix.block(chosen)
    return Survey(digest, totals, missing, absent, low, high, sums, zeros, least, chosen, excerpt)


def infinite(place: str, value: float) -> str:
    """The message for a value that no analysis can use."""
    return (
        f"{place} is {'infinite' if np.isinf(value) else 'too large'} ({value}); make it a missing "
        "value or, if it is the logarithm of 0, give the data before the logarithm"
    )
