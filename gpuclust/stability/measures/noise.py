"""McShane's R-index and D-index: how clusters stand up to Gaussian noise added to the data."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpuclust.backends import active
from gpuclust.errors import InputError
from gpuclust.result import Rng
from gpuclust.runtime.execution import running
from gpuclust.stability.cohort import check_k, load_cohort
from gpuclust.stability.options import Options, check_count, resources_in
from gpuclust.stability.results import NoiseResult
from gpuclust.stability.trees.distances import distances
from gpuclust.stability.trees.partitions import cross_table


def noise_indices(
    data: Any,
    k: int,
    *,
    noise: float | None = None,
    replicates: int = 100,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> NoiseResult:
    """Add noise to the prepared data, cluster it again, and compare with the `k` clusters.

    A cluster's R-index is the share of its pairs that stay together (1 for a singleton, which has
    none to lose). Its D-index is the members that its best match lacks plus the others that it has.

    Parameters
    ----------
    data, k, rng, **options
        As in `cluster_stability`.
    noise : float, optional
        The standard deviation of the noise. By default, the root of the genes' median variance.
    replicates : int
        The number of noisy copies.
    """
    k, replicates = check_count("k", k), check_count("replicates", replicates)
    if noise is not None and not 0 <= noise < np.inf:
        raise InputError(f"noise must be a standard deviation from 0 up, not {noise!r}")
    with running(**resources_in(options)) as run:
        cohort = load_cohort(data, options, rng)
        check_k(k, cohort)
        values, method = cohort.values, cohort.method
        sd = _typical_sd(values) if noise is None else float(noise)
        labels = method.cluster(cohort.input(), [k])[0]

        def perturb(number: int) -> np.ndarray:
            noisy = cohort.rng(f"noise {number}").standard_normal(values.shape)
            noisy *= sd
            noisy += values
            found = method.cluster(distances(noisy, method.metric) if method.metric else noisy, [k])
            return agreement(cross_table(labels, found[0]))

        sizes, total = np.bincount(labels), np.zeros((3, labels.max() + 1))
        # Each thread holds a noisy copy, and the working copies that its distances need.
        with running(
            threads=int(np.clip(run.memory // (4 * values.nbytes), 1, run.threads))
        ) as few:
            for done, counts in enumerate(few.map(active().bound(perturb), range(replicates)), 1):
                total += counts
                run.report("Clustering noisy copies", done, replicates)
        together, omissions, additions = total / replicates
        pairs = sizes * (sizes - 1) / 2
        clusters = {
            "cluster": np.arange(1, len(sizes) + 1),
            "size": sizes,
            "r_index": np.where(pairs > 0, together / np.maximum(pairs, 1), 1),
            "omissions": omissions,
            "additions": additions,
            "d_index": omissions + additions,
        }
        return NoiseResult(
            run=cohort.record(k=k, noise=sd, replicates=replicates),
            k=len(sizes),
            noise=sd,
            r_index=float(together.sum() / pairs.sum()) if pairs.any() else 1.0,
            d_index=float(omissions.sum() + additions.sum()),
            membership=cohort.membership(labels),
            clusters=pd.DataFrame(clusters),
        )


def agreement(table: np.ndarray) -> np.ndarray:
    """For each row of a cross table: the pairs kept together, the omissions and the additions.

    The best match shares the most members, and among such clusters has the fewest others.
    """
    shared = table.max(axis=1)
    matched = np.where(table == shared[:, None], table.sum(axis=0), table.sum()).min(axis=1)
    together = (table * (table - 1)).sum(axis=1) / 2
    return np.stack([together, table.sum(axis=1) - shared, matched - shared])


def _typical_sd(values: np.ndarray) -> float:
    measured = (~np.isnan(values)).sum(axis=0) > 1
    return float(np.sqrt(np.median(np.nanvar(values[:, measured], axis=0, ddof=1))))
