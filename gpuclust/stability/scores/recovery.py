"""Smolkin and Ghosh's scores: how often each cluster returns when only some genes are used."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from gpuclust.runtime.compiled import compiled
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.intervals import Tally, interval_columns
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.linkage import Nodes
from gpuclust.stability.trees.methods import Method
from gpuclust.stability.trees.partitions import evenly, times_together

SCORES = ("stability", "adjusted", "contained", "jaccard")
CONSENSUS_SAMPLES = 500


class Details:
    """What the same subsets say about each node of the tree, each sample and each pair."""

    def __init__(self, labels: np.ndarray, tree: np.ndarray | None, regrown: bool) -> None:
        self.sizes, self.labels = np.bincount(labels), labels
        self.nodes = None if tree is None else Nodes.of(tree)
        self.support = Tally() if regrown and tree is not None else None
        order = np.argsort(labels, kind="stable") if self.nodes is None else self.nodes.leaf_order
        self.shown = evenly(order, CONSENSUS_SAMPLES)
        self.together = np.zeros(len(self.shown) * (len(self.shown) - 1) // 2)
        self.company = np.zeros((len(labels), len(self.sizes)))
        self.subsets = 0

    def add(self, fits: np.ndarray, labels: np.ndarray) -> None:
        self.subsets += len(labels)
        self.together += times_together(labels[:, self.shown])
        if self.nodes is not None and self.support is not None:
            self.support.add(self.nodes.found_in(fits))

    def affinity(self) -> np.ndarray:
        """Samples x clusters: the mean share of a cluster's other members that a sample is with."""
        own = self.labels[:, None] == np.arange(len(self.sizes))
        return (self.company / self.subsets - own) / np.maximum(self.sizes - own, 1)


@dataclass(frozen=True)
class Scores:
    """One row a cluster and fraction; one row a cluster, averaged over the fractions."""

    by_fraction: pd.DataFrame
    by_cluster: pd.DataFrame


def score_clusters(
    cohort: Cohort,
    method: Method,
    labels: np.ndarray,
    plan: Plan,
    fractions: Sequence[float],
    details: Details | None = None,
) -> Scores:
    """Recluster the subsets of `plan`, which hold these `fractions`, and look for each cluster."""
    sizes, genes = np.bincount(labels), plan.sizes
    ks = [len(sizes)]
    fit = partial(method.fit, ks=ks, whole=details is not None)
    tally, pooled = Tally(), Tally()
    for fits in map_subsets(cohort.values, method.metric, plan, fit, step="Clustering subsets"):
        found = method.labels(fits, ks)[:, 0]
        recovered = recovery(labels, found, None if details is None else details.company)
        tally.add(np.moveaxis(recovered.reshape(len(genes), -1, 3, len(sizes)), 0, -1))
        pooled.add(recovered)
        if details is not None:
            details.add(fits, found)

    stability, contained, jaccard = tally.estimate().swapaxes(0, 1)
    adjusted = size_adjusted(stability, sizes[:, None])
    numbers = np.arange(1, len(sizes) + 1)
    by_fraction = {
        "cluster": numbers.repeat(len(genes)),
        "size": sizes.repeat(len(genes)),
        "fraction": np.tile(np.array(fractions, float), len(sizes)),
        **interval_columns(SCORES, [stability, adjusted, contained, jaccard]),
    }
    stability, contained, jaccard = pooled.estimate().swapaxes(0, 1)
    means = interval_columns(SCORES, [stability, adjusted.mean(axis=2), contained, jaccard])
    by_cluster = {"cluster": numbers, "size": sizes, **means}
    return Scores(pd.DataFrame(by_fraction), pd.DataFrame(by_cluster))


def size_adjusted(stability: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The paper's P ** C with C = 1 / (ln size + 1): a large cluster has more ways to change."""
    return stability ** (1 / (np.log(sizes) + 1))


def recovery(
    labels: np.ndarray, found: np.ndarray, company: np.ndarray | None = None
) -> np.ndarray:
    """For each partition in `found` and each cluster of `labels`: whether it returns exactly,
    whether it lies in one new cluster, and its best Jaccard overlap. Shape (found, 3, clusters).

    `company` (samples x clusters) gains the number of each cluster's members that a sample is with.
    """
    sizes = np.bincount(labels)
    scores = np.zeros((len(found), 3, len(sizes)))
    table = np.empty((found.max() + 1, len(sizes) + 1), np.int32)
    company = np.zeros((0, 0)) if company is None else company
    _recover(labels, sizes, np.ascontiguousarray(found), table, scores, company)
    return scores


@compiled
def _recover(
    labels: np.ndarray,
    sizes: np.ndarray,
    found: np.ndarray,
    table: np.ndarray,
    scores: np.ndarray,
    company: np.ndarray,
) -> None:
    clusters = len(sizes)
    for subset in range(len(found)):
        for new in range(len(table)):
            for cluster in range(clusters + 1):  # The last column holds the new cluster's size.
                table[new, cluster] = 0
        for sample in range(len(labels)):
            table[found[subset, sample], labels[sample]] += 1
            table[found[subset, sample], clusters] += 1
        for new in range(len(table)):
            for cluster in range(clusters):
                shared = table[new, cluster]
                if shared == sizes[cluster]:
                    scores[subset, 0, cluster] = shared == table[new, clusters]
                    scores[subset, 1, cluster] = 1
                overlap = shared / (sizes[cluster] + table[new, clusters] - shared)
                if overlap > scores[subset, 2, cluster]:
                    scores[subset, 2, cluster] = overlap
        for sample in range(len(company)):
            for cluster in range(clusters):
                company[sample, cluster] += table[found[subset, sample], cluster]
