"""A second reference, for cohorts whose genes are mostly off.

Samples that happen to share a few rare genes stand clear of all others. Rotations smooth such
coincidences away, but dealing each gene's values out afresh keeps them.
"""

import numpy as np
from scipy.spatial.distance import squareform
from scipy.special import stdtr

from gpuclust.stability.subtypes.neighbours import level_noise, own_noise
from gpuclust.stability.subtypes.reference import ward_fit
from gpuclust.stability.trees.distances import distances

RARE_SHARE = 0.2
SHUFFLES = 20


def shuffled_p_value(values: np.ndarray, ks: range, rng: np.random.Generator) -> np.ndarray:
    """For each k, of the variance that Ward's clusters explain. 0 unless rare genes dominate."""
    genes = np.nan_to_num(values.T)
    on = 2 * genes > genes.min(axis=1, keepdims=True) + genes.max(axis=1, keepdims=True)
    rare = on.mean(axis=1) < RARE_SHARE
    if np.average(rare, weights=genes.var(axis=1)) < 0.5:
        return np.zeros(len(ks))
    observed = _explained(genes, ks)
    shuffled = [_explained(rng.permuted(genes, axis=1), ks) for _ in range(SHUFFLES)]
    spread = np.std(shuffled, axis=0, ddof=1) * (1 + 1 / SHUFFLES) ** 0.5
    excess = (observed - np.mean(shuffled, axis=0)) / np.maximum(spread, 1e-5)
    return np.minimum(len(ks) * stdtr(SHUFFLES - 1, -excess), 1)


def _explained(genes: np.ndarray, ks: range) -> np.ndarray:
    apart = squareform(distances(np.ascontiguousarray(genes.T), "euclidean"), checks=False)
    if (noise := own_noise(apart)) is not None:
        level_noise(apart, noise)
    return ward_fit(squareform(apart, checks=False), ks)[1]
