"""Arithmetic on partitions. Labels are int32 and count from 0; -1 is a sample that is left out."""

import math

import numpy as np
import pandas as pd

from gpuclust.runtime.compiled import compiled

SMALLEST_CLUSTER = 3


def renumbered(labels: np.ndarray, kept: np.ndarray | None = None) -> np.ndarray:
    """Labels in order of first appearance, and -1 where not `kept`."""
    where = slice(None) if kept is None else kept
    numbers = np.full(len(labels), -1, np.int32)
    numbers[where] = pd.factorize(np.asarray(labels)[where])[0]
    return numbers


def without_strays(labels: np.ndarray) -> np.ndarray:
    """Leave out the clusters that are too small to count."""
    return renumbered(
        labels, (labels >= 0) & (np.bincount(labels + 1)[labels + 1] >= SMALLEST_CLUSTER)
    )


def indicators(labels: np.ndarray) -> np.ndarray:
    """Samples x clusters, 1 for a member."""
    return (labels[:, None] == np.arange(labels.max() + 1)).astype(float)


def cross_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How many samples each cluster of `first` shares with each of `second`. Both may be stacks."""
    shape = (*first.shape[:-1], int(first.max()) + 1, int(second.max()) + 1)
    stack = np.arange(math.prod(shape[:-2])).reshape(*shape[:-2], 1)
    cells = ((stack * shape[-2] + first) * shape[-1] + second)[(first >= 0) & (second >= 0)]
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def pair_counts(table: np.ndarray) -> np.ndarray:
    """The pairs that a cross table has together in both partitions, in the first, in the second."""
    groups = table.reshape(*table.shape[:-2], -1), table.sum(axis=-1), table.sum(axis=-2)
    return np.stack([(sizes * (sizes - 1)).sum(axis=-1) / 2 for sizes in groups])


def adjusted_rand(table: np.ndarray) -> float:
    """Hubert and Arabie's index from a cross table: 1 for equal partitions, 0 for chance."""
    both, first, second = pair_counts(table)
    chance = first * second / max(table.sum() * (table.sum() - 1) / 2, 1)
    most = (first + second) / 2
    return 1.0 if most == chance else float((both - chance) / (most - chance))


def silhouettes(condensed: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Rousseeuw's width of each sample in each of `cuts`, which are nested with the finest last.

    The width is 0 for a singleton, or with one cluster. The distances are read only once.
    """
    widths, clusters = np.zeros(cuts.shape), int(cuts[-1].max()) + 1
    totals = np.zeros((clusters, cuts.shape[1]))
    _sum_by_cluster(condensed, cuts[-1], totals)
    _widths(totals, cuts, np.empty((3, clusters)), widths)
    return widths


@compiled
def _sum_by_cluster(condensed: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> None:
    pair = 0
    for sample in range(len(labels)):
        row, later = condensed[pair:], totals[labels[sample], sample + 1 :]
        for other in range(len(later)):
            later[other] += row[other]
        for other in range(len(later)):
            totals[labels[sample + 1 + other], sample] += row[other]
        pair += len(later)


@compiled
def _widths(totals: np.ndarray, cuts: np.ndarray, scratch: np.ndarray, widths: np.ndarray) -> None:
    parent, sizes, sums = scratch[0], scratch[1], scratch[2]
    for cut in range(len(cuts)):
        for cluster in range(len(totals)):
            sizes[cluster] = 0
        for sample in range(cuts.shape[1]):
            parent[cuts[-1, sample]] = cuts[cut, sample]
            sizes[cuts[cut, sample]] += 1
        for sample in range(cuts.shape[1]):
            for cluster in range(len(totals)):
                sums[cluster] = 0
            for cluster in range(len(totals)):
                sums[int(parent[cluster])] += totals[cluster, sample]
            own, nearest = cuts[cut, sample], np.inf
            for cluster in range(len(totals)):
                if cluster != own and sums[cluster] < nearest * sizes[cluster]:
                    nearest = sums[cluster] / sizes[cluster]
            inside = sums[own] / (sizes[own] - 1)
            if sizes[own] > 1 and nearest < np.inf and nearest != inside:
                widths[cut, sample] = (nearest - inside) / (nearest if nearest > inside else inside)


def times_together(labels: np.ndarray) -> np.ndarray:
    """From partitions x samples, how often each pair shares a cluster, in condensed order."""
    samples = labels.shape[1]
    counts = np.empty(samples * (samples - 1) // 2, np.int32)
    _count_together(np.ascontiguousarray(labels.T), counts)
    return counts


@compiled
def _count_together(labels: np.ndarray, counts: np.ndarray) -> None:
    pair = 0
    for sample in range(len(labels)):
        for other in range(sample + 1, len(labels)):
            together = 0
            for run in range(labels.shape[1]):
                together += (labels[sample, run] == labels[other, run]) & (labels[sample, run] >= 0)
            counts[pair] = together
            pair += 1


def evenly(items: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `items`, evenly spaced."""
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
