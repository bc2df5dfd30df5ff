"""Per-gene arithmetic on a block of samples x genes, in place and aware of missing values."""

import numpy as np

MAD_TO_SD = 1.4826
"""The standard deviation of a normal distribution, in median absolute deviations."""
WILD_VALUES = 2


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
    """Each gene's standard deviation, with its two highest and lowest values drawn in to the next.

    So a wild value counts for nothing, and a marker of three samples counts in full. With under 12
    values, fewer are drawn in. The plain standard deviation comes first, to break ties.
    """
    ordered = np.sort(block.T)
    count = len(block) - np.isnan(ordered).sum(axis=1)
    drawn, each = np.minimum(WILD_VALUES, count // 6), np.arange(len(ordered))
    inner = np.clip(block, ordered[each, drawn], ordered[each, count - 1 - drawn])
    return np.stack([centre(block)[1], centre(inner)[1]])


def sorted_median(rows: np.ndarray) -> np.ndarray:
    """Sort each row in place and give its median, ignoring NaN. Faster than `np.nanmedian`."""
    rows.sort(axis=1)
    count, each = rows.shape[1] - np.isnan(rows).sum(axis=1), np.arange(len(rows))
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
