"""Shimodaira's multiscale bootstrap of the genes: AU and BP values, as pvclust gives them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gpuclust.errors import InputError
from gpuclust.options import Count, checked
from gpuclust.randomness import Rng
from gpuclust.runtime.execution import resources_in, running
from gpuclust.stability.loading import load_cohort
from gpuclust.stability.measures.results import BootstrapResult
from gpuclust.stability.options import Options
from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.linkage import Nodes, build_tree, tree_table

SCALES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4)
FEWEST_SCALES = 3
# A share nearer to 0 or 1 than this has no usable normal quantile.
EXTREME_SHARE = 0.001


@checked
def multiscale_bootstrap(
    data: Any,
    *,
    scales: Sequence[float] = SCALES,
    replicates: Count = 1000,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> BootstrapResult:
    """Approximately unbiased (AU) and bootstrap (BP) probabilities for every node of the tree.

    Parameters
    ----------
    data, rng, **options
        As in `cluster_stability`. The method must be a linkage.
    scales : sequence of float, default (0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4)
        The sizes of the bootstrap samples, relative to the number of genes (pvclust's ``r``).
    replicates : int, default 1000
        Bootstrap samples at each scale (pvclust's ``nboot``).
    """
    if options.get("method") is not None:
        raise InputError("AU values belong to the nodes of a tree; give a linkage, not a method")
    with running(**resources_in(options)):
        cohort, method, run = load_cohort(data, options, rng)
        genes = len(cohort.features)
        sizes = sorted({int(scale * genes + 1e-9) for scale in scales if 0 < scale < np.inf})
        if len(sizes) < FEWEST_SCALES or sizes[0] < 3 or not all(scale > 0 for scale in scales):
            raise InputError(
                f"the scales must be positive and give at least {FEWEST_SCALES} different sizes, "
                f"each of 3 or more of the {genes:,} genes; change them or keep more genes"
            )
        plan = Plan(genes, tuple(sizes), replicates, run.seed, replace=True)
        grow = partial(build_tree, str(method.linkage))
        tree = grow(cohort.input(method))
        nodes, counts = Nodes.of(tree), np.zeros((len(sizes), len(tree)))
        for trees in map_subsets(cohort.values, method.metric, plan, grow, step="Bootstrap"):
            counts += nodes.found_in(trees).reshape(len(sizes), -1, len(tree)).sum(axis=1)
        fitted = fit_scales(counts.T / replicates, np.array(plan.actual_sizes) / genes, replicates)
        return BootstrapResult(
            run=run.noting(scales=list(scales), replicates=replicates),
            samples=cohort.membership(np.zeros(len(tree) + 1, int)).drop(columns="cluster"),
            tree=tree_table(tree).join(fitted),
        )


def fit_scales(shares: np.ndarray, scales: np.ndarray, replicates: int) -> pd.DataFrame:
    """AU and BP from how often each node (a row) was found at each scale r.

    Weighted least squares fits z = v sqrt(r) + c / sqrt(r) to the normal quantiles of the shares;
    v is the distance to the edge of the node's region and c the edge's curvature. AU is the tail
    beyond v - c and BP that beyond v + c. A node with too few usable scales gets 0 or 1.
    """
    usable = (shares > EXTREME_SHARE) & (shares < 1 - EXTREME_SHARE)
    fits = usable.sum(axis=1) >= FEWEST_SCALES
    safe = np.where(usable, shares, 0.5)
    z = -ndtri(safe)
    weights = usable * replicates * _density(z) ** 2 / (safe * (1 - safe))
    design = np.stack([np.sqrt(scales), 1 / np.sqrt(scales)], axis=1)
    covariance = np.linalg.pinv(np.einsum("ns,si,sj->nij", weights, design, design))
    v_and_c = np.einsum("nij,nj->ni", covariance, (weights * z) @ design)
    values, errors = {}, {}
    for name, contrast in (("au", np.array([1, -1])), ("bp", np.array([1, 1]))):
        distance = v_and_c @ contrast
        values[name] = np.where(fits, ndtr(-distance), shares.mean(axis=1) >= 0.5)
        spread = np.sqrt(np.maximum(covariance @ contrast @ contrast, 0))
        errors[f"{name}_se"] = np.where(fits, _density(distance) * spread, 0)
    return pd.DataFrame(values | errors)


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
