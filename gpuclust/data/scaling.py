"""Per-gene arithmetic on a block of samples x genes, in place and aware of missing values."""

import numpy as np

MAD_TO_SD = 1.4826
"""The standard deviation of a normal distribution, in median absolute deviations."""


def standardise(block: np.ndarray) -> np.ndarray:
    """Centre each gene of samples x genes in place, and divide by its standard deviation (n - 1).

    Missing values are ignored and stay missing. A constant gene becomes exactly 0.
    """
    _, sd = centre(block)
    block /= np.where(sd > 0, sd, 1)
    return block


def remove_batch_effects(block: np.ndarray, groups: list[np.ndarray], scale: bool) -> np.ndarray:
    """Move each gene's mean in every batch to its overall mean, in place.

    With `scale`, each batch also takes the gene's pooled within-batch standard deviation.
    """
    mean, _ = centre(block)
    spreads = []
    for samples in groups:
        part = block[samples]
        spreads.append(centre(part)[1])
        block[samples] = part
    if scale:
        pooled = centre(block)[1]
        for samples, sd in zip(groups, spreads, strict=True):
            block[samples] *= pooled / np.where(sd > 0, sd, 1)
    block += mean
    return block


def gene_spread(block: np.ndarray) -> np.ndarray:
    """Sort keys for each gene, the last one first. Sparse counts mostly tie at a MAD of 0."""
    sd = centre(block)[1]
    genes = np.ascontiguousarray(block.T)
    genes -= sorted_median(genes)[:, None]
    return np.stack([sd, sorted_median(np.abs(genes, out=genes))])


def sorted_median(rows: np.ndarray) -> np.ndarray:
    """Sort each row in place and give its median, ignoring NaN. Faster than `np.nanmedian`."""
    rows.sort(axis=1)
    count = rows.shape[1] - (np.isnan(rows).sum(axis=1) if np.isnan(rows[:, -1]).any() else 0)
    each = np.arange(len(rows))
    return (rows[each, (count - 1) // 2] + rows[each, count // 2]) / 2


def centre(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centre each gene in place; give its mean and standard deviation."""
    total, count, missing = block.sum(axis=0), len(block), None
    if np.isnan(total).any():
        missing = np.isnan(block)
        np.copyto(block, 0, where=missing)
        total, count = block.sum(axis=0), len(block) - missing.sum(axis=0)
    mean = total / np.maximum(count, 1)
    block -= mean
    if missing is not None:
        np.copyto(block, 0, where=missing)
    sd = np.sqrt(np.einsum("ij,ij->j", block, block) / np.maximum(count - 1, 1))
    # The mean of equal values is off by rounding, which scaling would blow up into a signal.
    constant = sd <= 4 * len(block) * np.finfo(float).eps * np.abs(mean)
    block[:, constant] = sd[constant] = 0
    if missing is not None:
        np.copyto(block, np.nan, where=missing)
    return mean, sd
