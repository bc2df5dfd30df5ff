"""Monti's consensus clustering, as ConsensusClusterPlus does it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from gpuclust.errors import InputError
from gpuclust.options import Count, Share, checked
from gpuclust.randomness import Rng
from gpuclust.runtime.execution import current, resources_in, running, slices
from gpuclust.stability.loading import PAIR_BYTES, load_cohort
from gpuclust.stability.measures.results import ConsensusResult
from gpuclust.stability.options import MostClusters, Options
from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.linkage import build_tree, cut_tree
from gpuclust.stability.trees.partitions import times_together
from gpuclust.stability.trees.resampling import Subsampler, subsample

AMBIGUOUS = (0.1, 0.9)
CDF_POINTS = np.arange(101, dtype=np.float32) / 100
RESAMPLES_PER_BATCH = 256
STEP = "Clustering resamples"


@checked
def consensus_clustering(
    data: Any,
    *,
    max_k: MostClusters = 10,
    resample: Literal["samples", "genes", "both"] = "samples",
    fraction: Share = 0.8,
    replicates: Count = 1000,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> ConsensusResult:
    """How often each pair of samples shares a cluster under resampling, for k = 2 to `max_k`.

    Parameters
    ----------
    data, rng, **options
        As in `cluster_stability`.
    max_k : int, default 10
        Lowered to the number of samples in a resample, if that is fewer.
    resample : {"samples", "genes", "both"}, default "samples"
    fraction : float, default 0.8
        The share of the samples, of the genes, or of each, in a resample.
    replicates : int, default 1000
        The number of resamples. Each is clustered once for every k.
    """
    with running(**resources_in(options)):
        cohort, method, run = load_cohort(data, options, rng, PAIR_BYTES + 12 * max_k)
        if not method.takes_k:
            raise InputError("consensus needs a method that can be told the number of clusters")
        samples = len(cohort.names)
        size = samples if resample == "genes" else int(fraction * samples + 1e-9)
        if size < 2:
            raise InputError(f"the fraction {fraction:g} leaves fewer than 2 samples; raise it")
        ks = range(2, min(max_k, size) + 1)
        cluster = partial(_cluster_resample, Subsampler(method, ks), run.seed, size)
        if resample == "samples":
            batches = _resample_samples(partial(cluster, cohort.input(method)), replicates)
        else:
            genes = (cohort.subset_size(fraction),)
            plan = Plan(len(cohort.features), genes, replicates, run.seed)
            batches = map_subsets(
                cohort.values, method.metric, plan, cluster, step=STEP, numbered=True
            )
        counts = np.zeros((1 + len(ks), samples * (samples - 1) // 2), np.int32)
        for labels in batches:
            drawn = np.minimum(labels[:, 0], 0)
            for row, together in enumerate(
                current().map(times_together, [drawn, *labels.swapaxes(0, 1)])
            ):
                counts[row] += together
        if never := int((counts[0] == 0).sum()):
            advice = "were never drawn together, and have a consensus of 0; use more replicates."
            run = run.noting(findings=[f"{never:,} pairs {advice}"])
        run = run.noting(max_k=ks[-1], resample=resample, fraction=fraction, replicates=replicates)
        names = cohort.membership(np.zeros(samples, int)).drop(columns="cluster")
        return ConsensusResult(run=run, **_tables(names, ks, counts))


def _resample_samples(
    cluster: Callable[[int], np.ndarray], replicates: int
) -> Iterator[np.ndarray]:
    """Batches of labels (resamples, ks, samples), with -1 for a sample that was not drawn."""
    for batch in slices(replicates, RESAMPLES_PER_BATCH):
        yield np.stack([*current().map(cluster, range(batch.start, batch.stop))])
        current().report(STEP, batch.stop, replicates)


def _cluster_resample(
    cluster: Subsampler, seed: int, size: int, data: np.ndarray, number: int
) -> np.ndarray:
    rng = np.random.default_rng([seed, number, size])
    return cluster(data, subsample(rng, np.arange(cluster.samples_in(data)), size))


def _tables(names: pd.DataFrame, ks: range, counts: np.ndarray) -> dict[str, Any]:
    """From how often each pair was drawn (the first row) and was together at each k."""
    matrices = np.empty((len(ks), len(names), len(names)), np.float32)
    membership, pac, shares = {}, [], []
    for matrix, k, together in zip(matrices, ks, counts[1:], strict=True):
        consensus = together / np.maximum(counts[0], 1)
        ambiguous = (consensus > AMBIGUOUS[0]) & (consensus < AMBIGUOUS[1])
        pac.append((k, ambiguous.mean(), 1 - consensus.mean()))
        rounded = consensus.astype(np.float32)
        shares.append(np.searchsorted(np.sort(rounded), CDF_POINTS, "right") / len(rounded))
        matrix[:] = squareform(rounded)
        np.fill_diagonal(matrix, 1)
        membership[f"k{k}"] = cut_tree(build_tree("average", 1 - consensus), k).astype(int) + 1
    cdf = {
        "k": np.repeat(ks, len(CDF_POINTS)),
        "consensus": np.tile(CDF_POINTS.astype(float).round(2), len(ks)),
        "share": np.concatenate(shares),
    }
    return {
        "membership": names.assign(**membership),
        "matrices": matrices,
        "pac": pd.DataFrame(pac, columns=["k", "pac", "area"]),
        "cdf": pd.DataFrame(cdf),
    }
