"""Stability scores as a skilled user would compute them without gpuclust, on every core."""

import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import fastcluster
import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.linalg.blas import dsyrk
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits

from bench.measure import once
from gpuclust.runtime.machine import usable_cores

SCIPY_NAMES = {"manhattan": "cityblock", "maximum": "chebyshev"}
VARIANTS = ("processes", "threads", "threaded BLAS")
_shared = {}
"""What forked workers inherit instead of being sent."""


def cut(tree, k):
    """Each sample's ancestor after all but the last k - 1 merges. Quicker than `fcluster`."""
    samples = len(tree) + 1
    parent = np.arange(2 * samples - k)
    parent[tree[: samples - k, :2].astype(int)] = parent[samples:, None].copy()
    for _ in range(samples.bit_length()):
        parent = parent[parent]
    return np.unique(parent[:samples], return_inverse=True)[1]


def recovery(labels, found):
    """Each cluster's `stability`, `contained` and `jaccard` in one new partition."""
    k = labels.max() + 1
    table = np.bincount(labels * k + found, minlength=k * k).reshape(k, k)
    sizes = table.sum(axis=1, keepdims=True)
    jaccard = (table / (sizes + table.sum(axis=0) - table)).max(axis=1)
    return np.column_stack([jaccard == 1, (table == sizes).any(axis=1), jaccard])


class SciPyLoop:
    """`pdist` and `linkage` on each subset's genes."""

    def __init__(self, values, metric, variant):
        self.values, self.metric = values, SCIPY_NAMES.get(metric, metric)

    def tree(self, kept):
        return linkage(pdist(self.values.compress(kept, axis=1), self.metric), "average")


class ExpertLoop:
    """The full Gram matrix less that of the dropped genes, or that of the kept ones if they are
    fewer, by a symmetric BLAS product in double precision; then fastcluster."""

    def __init__(self, values, metric, variant):
        self.by_gene, self.metric, self.variant = np.ascontiguousarray(values.T), metric, variant
        self.gram, self.sums = self._gram(self.by_gene), self.by_gene.sum(axis=0)

    def _gram(self, rows):
        """Only the upper triangle counts. SciPy's call skips the other, but holds the GIL."""
        return rows.T @ rows if self.variant == "threads" else dsyrk(1, rows.T, lower=True).T

    def tree(self, kept):
        count = np.count_nonzero(kept)
        dropped = 2 * count > len(kept)
        rows = self.by_gene.compress(kept ^ dropped, axis=0)
        gram = self._gram(rows) if len(rows) else np.zeros_like(self.gram)
        if dropped:
            np.subtract(self.gram, gram, out=gram)
        if self.metric == "euclidean":
            half = gram.diagonal() / 2
            gram -= half
            gram -= half[:, None]
            condensed = squareform(gram, checks=False)
            np.sqrt(np.multiply(condensed, -2, out=condensed), out=condensed)
        else:
            sums = self.sums - rows.sum(axis=0) if dropped else rows.sum(axis=0)
            gram -= np.outer(sums, sums / count)
            scale = gram.diagonal() ** -0.5
            gram *= scale
            gram *= scale[:, None]
            condensed = squareform(gram, checks=False)
            np.subtract(1, condensed, out=condensed)
        return fastcluster.linkage(condensed, "average", preserve_input=False)


def _score(subset):
    start, labels = time.perf_counter(), _shared["labels"]
    found = cut(_shared["loop"].tree(_shared["subsets"][subset]), labels.max() + 1)
    return time.perf_counter() - start, recovery(labels, found)


@contextmanager
def _workers(variant):
    """A map function, and how many of its calls run at once."""
    cores = usable_cores()
    if variant == "threaded BLAS":
        yield map, 1
        return
    start = ThreadPoolExecutor if variant == "threads" else multiprocessing.get_context("fork").Pool
    with threadpool_limits(1), start(cores) as pool:
        yield pool.map, cores


def run_loop(kind, variant, values, metric, labels, subsets):
    """Seconds of set-up, seconds for each subset, and each subset's scores.

    The loop is not charged for drawing `subsets` (masks), for the clusters to be scored (`labels`),
    for starting workers, or for a worker that idles while the last subsets finish.
    """
    fixed, loop = once(lambda: kind(values, metric, variant))
    _shared.update(loop=loop, labels=labels, subsets=subsets)
    try:
        with _workers(variant) as (spread, count):
            times, scores = zip(*spread(_score, range(len(subsets))), strict=True)
    finally:
        _shared.clear()
    return fixed, np.mean(times) / count, np.array(scores)
