"""McShane's R-index and D-index: how clusters stand up to Gaussian noise added to the data."""

from __future__ import annotations

from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd

from gpuclust.backends import active
from gpuclust.options import Count, Number, checked
from gpuclust.randomness import Rng, stream
from gpuclust.runtime.execution import current, resources_in, running
from gpuclust.stability.loading import load_cohort
from gpuclust.stability.measures.results import NoiseResult
from gpuclust.stability.options import Options
from gpuclust.stability.trees.distances import distances
from gpuclust.stability.trees.partitions import cross_table


@checked
def noise_indices(
    data: Any,
    k: Count,
    *,
    noise: Annotated[float, Number(at_least=0)] | None = None,
    replicates: Count = 100,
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
    replicates : int, default 100
        The number of noisy copies.
    """
    with running(**resources_in(options)):
        cohort, method, run = load_cohort(data, options, rng)
        cohort.check_k(k)
        values = cohort.values
        sd = _typical_sd(values) if noise is None else float(noise)
        labels = method.cluster(cohort.input(method), [k])[0]

        def perturb(number: int) -> np.ndarray:
            noisy = stream(run.seed, f"noise {number}").standard_normal(values.shape)
            noisy *= sd
            noisy += values
            found = method.cluster(distances(noisy, method.metric) if method.metric else noisy, [k])
            return agreement(cross_table(labels, found[0]))

        sizes, total = np.bincount(labels), np.zeros((3, labels.max() + 1))
        # Each thread holds a noisy copy, and the working copies that its distances need.
        with running(
            threads=int(np.clip(active().room() // (4 * values.nbytes), 1, current().threads))
        ) as few:
            for done, counts in enumerate(few.map(active().bound(perturb), range(replicates)), 1):
                total += counts
                current().report("Clustering noisy copies", done, replicates)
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
            run=run.noting(k=k, noise=sd, replicates=replicates),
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
