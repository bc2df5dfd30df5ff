"""Monti's consensus clustering, as ConsensusClusterPlus does it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from gpuclust.errors import InputError
from gpuclust.result import Rng
from gpuclust.runtime.execution import current, running, slices
from gpuclust.stability.cohort import PAIR_BYTES, Cohort, load_cohort, subset_size
from gpuclust.stability.options import (
    Options,
    check_choice,
    check_count,
    check_fraction,
    resources_in,
)
from gpuclust.stability.results import ConsensusResult
from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.linkage import build_tree, cut_tree
from gpuclust.stability.trees.partitions import times_together
from gpuclust.stability.trees.resampling import Subsampler, subsample

AMBIGUOUS = (0.1, 0.9)
CDF_POINTS = np.arange(101, dtype=np.float32) / 100
RESAMPLES_PER_BATCH = 256
STEP = "Clustering resamples"


def consensus_clustering(
    data: Any,
    *,
    max_k: int = 10,
    resample: str = "samples",
    fraction: float = 0.8,
    replicates: int = 1000,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> ConsensusResult:
    """How often each pair of samples shares a cluster under resampling, for k = 2 to `max_k`.

    Parameters
    ----------
    data, rng, **options
        As in `cluster_stability`.
    max_k : int
        Lowered to the number of samples in a resample, if that is fewer.
    resample : {"samples", "genes", "both"}
    fraction : float
        The share of the samples, of the genes, or of each, in a resample.
    replicates : int
        The number of resamples. Each is clustered once for every k.
    """
    check_count("max_k", max_k, 2)
    check_count("replicates", replicates)
    check_choice("resample", resample, ("samples", "genes", "both"))
    check_fraction(fraction)
    with running(**resources_in(options)) as run:
        cohort = load_cohort(data, options, rng, PAIR_BYTES + 12 * max_k)
        if not cohort.method.takes_k:
            raise InputError("consensus needs a method that can be told the number of clusters")
        samples = len(cohort.names)
        size = samples if resample == "genes" else int(fraction * samples + 1e-9)
        if size < 2:
            raise InputError(f"the fraction {fraction:g} leaves fewer than 2 samples; raise it")
        ks = range(2, min(max_k, size) + 1)
        if resample == "samples":
            batches = _resample_samples(cohort, ks, size, replicates)
        else:
            batches = _resample_genes(cohort, ks, size, subset_size(fraction, cohort), replicates)
        counts = np.zeros((1 + len(ks), samples * (samples - 1) // 2), np.int32)
        for labels in batches:
            drawn = np.minimum(labels[:, 0], 0)
            for row, together in enumerate(
                run.map(times_together, [drawn, *labels.swapaxes(0, 1)])
            ):
                counts[row] += together
        if never := int((counts[0] == 0).sum()):
            cohort.prepared.findings.append(
                f"{never:,} pairs were never drawn together, and have a consensus of 0; "
                "use more replicates."
            )
        record = cohort.record(
            max_k=ks[-1], resample=resample, fraction=fraction, replicates=replicates
        )
        return ConsensusResult(run=record, **_tables(cohort.names, ks, counts))


def _resample_samples(
    cohort: Cohort, ks: range, size: int, replicates: int
) -> Iterator[np.ndarray]:
    """Batches of labels (resamples, ks, samples), with -1 for a sample that was not drawn."""
    cluster = partial(
        _cluster_resample, Subsampler(cohort.method, ks), cohort.seed, size, cohort.input()
    )
    for batch in slices(replicates, RESAMPLES_PER_BATCH):
        yield np.stack([*current().map(cluster, range(batch.start, batch.stop))])
        current().report(STEP, batch.stop, replicates)


def _resample_genes(
    cohort: Cohort, ks: range, size: int, genes: int, replicates: int
) -> Iterator[np.ndarray]:
    plan = Plan(len(cohort.features), (genes,), replicates, cohort.seed)
    cluster = partial(_cluster_resample, Subsampler(cohort.method, ks), cohort.seed, size)
    return map_subsets(cohort.values, cohort.method.metric, plan, cluster, step=STEP, numbered=True)


def _cluster_resample(
    cluster: Subsampler, seed: int, size: int, data: np.ndarray, number: int
) -> np.ndarray:
    rng = np.random.default_rng([seed, number, size])
    return cluster(data, subsample(rng, np.arange(cluster.samples_in(data)), size))


def _tables(names: pd.Index, ks: range, counts: np.ndarray) -> dict[str, Any]:
    """From how often each pair was drawn (the first row) and was together at each k."""
    matrices = np.empty((len(ks), len(names), len(names)), np.float32)
    membership: dict[str, Any] = {"sample": names.to_numpy()}
    pac, shares = [], []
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
        "membership": pd.DataFrame(membership),
        "matrices": matrices,
        "pac": pd.DataFrame(pac, columns=["k", "pac", "area"]),
        "cdf": pd.DataFrame(cdf),
    }
