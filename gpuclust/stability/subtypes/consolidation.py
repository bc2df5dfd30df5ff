"""Mending Ward's clusters where noise has led its early merges astray."""

import numpy as np
from scipy.spatial.distance import squareform

from gpuclust.stability.trees.linkage import build_tree
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER, indicators

MOST_ROUNDS = 20


def consolidated(squared: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Move each sample to the cluster with the nearest mean, until none moves.

    A sample is left out of its own cluster's mean, or with thousands of genes it would never leave.
    The noise in a small cluster's mean is allowed for. Clusters keep their numbers; one that is too
    small to count neither gives nor takes.
    """
    for _ in range(MOST_ROUNDS):
        members = indicators(labels)
        sizes, totals = members.sum(axis=0), squared @ members
        others, own = np.maximum(sizes - members, 2), totals * members
        away = totals / others - (own.sum(axis=0) / 2 - own) / (others * (others - 1))
        away[:, sizes < SMALLEST_CLUSTER] = np.inf
        moved = np.where(sizes[labels] < SMALLEST_CLUSTER, labels, away.argmin(axis=1))
        if np.array_equal(moved, labels):
            break
        labels = moved
    return labels


def ward_tree_around(condensed: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Ward's tree within each cluster, and then of the clusters, so that its cut is `labels`."""
    samples, distances = len(labels), squareform(condensed, checks=False)
    members = indicators(labels)
    sizes, totals = members.sum(axis=0), members.T @ np.square(distances) @ members
    distances[labels[:, None] != labels] = samples * (condensed.max() or 1)
    tree = build_tree("ward", squareform(distances, checks=False))
    within = samples - len(sizes)
    owner, nodes = labels.tolist(), np.zeros(len(sizes))
    for left in tree[:within, 0]:
        owner.append(owner[int(left)])
    np.maximum.at(nodes, owner, np.arange(len(owner)))
    for merge in range(within, samples - 1):
        means = totals / np.outer(sizes, sizes)
        apart = 2 * means - means.diagonal() - means.diagonal()[:, None]
        costs = apart / (1 / sizes + 1 / sizes[:, None]) + np.diag(np.full(len(sizes), np.inf))
        first, second = sorted(np.unravel_index(costs.argmin(), costs.shape))
        height = np.sqrt(max(costs.min(), tree[merge - 1, 2] ** 2))
        tree[merge] = *sorted(nodes[[first, second]]), height, sizes[first] + sizes[second]
        join = np.delete(np.eye(len(sizes)), second, axis=0)
        join[first, second], nodes[first] = 1, samples + merge
        sizes, totals, nodes = join @ sizes, join @ totals @ join.T, np.delete(nodes, second)
    return tree
