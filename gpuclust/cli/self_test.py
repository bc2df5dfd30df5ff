"""A quick check of every kernel on this machine, for ``gpuclust info``."""

from typing import Any

import numpy as np

from gpuclust.backends import active, using
from gpuclust.backends.numpy_backend import NumpyBackend
from gpuclust.backends.seam import KEPT_BITS
from gpuclust.biclustering.samba.graph import response_graph, strongest_responses
from gpuclust.biclustering.samba.improve import improve
from gpuclust.biclustering.samba.seeds import heaviest_bicliques
from gpuclust.biclustering.samba.weights import (
    EdgeProbability,
    binomial_weights,
    likelihood_weights,
)
from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.distances import METRICS

TOLERANCE = 2.0 ** (3 - KEPT_BITS)


def run_checks() -> dict[str, bool]:
    """Whether each step agrees with the numpy backend. That one is only checked to run."""
    found = _run_steps()
    if active().name == "numpy":
        return {f"{step} run": bool(np.isfinite(found[step]).all()) for step in found}
    with using(NumpyBackend()):
        expected = _run_steps()
    return {
        f"{step} match the numpy backend": found[step].shape == expected[step].shape
        and np.allclose(found[step], expected[step], rtol=TOLERANCE, atol=TOLERANCE)
        for step in found
    }


def _run_steps() -> dict[str, Any]:
    rng = np.random.default_rng(0)
    levels = rng.normal(size=(150, 70))
    with_gaps = np.where(rng.random(levels.shape) < 0.05, np.nan, levels)
    plan = Plan(len(levels), (120, 40), replicates=2, seed=0)
    found = {
        f"{metric} distances": np.stack(
            [next(map_subsets(values.T, metric, plan, np.copy)) for values in (levels, with_gaps)]
        )
        for metric in METRICS
    }
    graph = response_graph(with_gaps, 1.0, signed=True)
    gene_class, condition_class = (rng.integers(3, size=[side]) for side in levels.shape)
    probability = EdgeProbability(gene_class, condition_class, rng.uniform(0.1, 0.5, (3, 3)))
    weights = likelihood_weights(graph, probability, 0.9)
    seed_graph = strongest_responses(graph, with_gaps, 16)
    seeds = heaviest_bicliques(seed_graph, weights, min_size=3, max_size=5, keep=3)
    optima = improve(weights, seeds)
    return found | {
        "binomial weights": binomial_weights(graph).matrix(),
        "likelihood weights": weights.matrix(),
        "heaviest bicliques": np.column_stack([seeds.weight, seeds.conditions, seeds.signs]),
        "local improvements": np.column_stack([optima.weight, *optima.members(0, len(optima))]),
    }
