"""Graded responses: gene sets whose profile has no quiet baseline to tell up from down."""

from __future__ import annotations

import numpy as np

from gpuclust.biclustering.modules.background import Background
from gpuclust.biclustering.modules.candidate import Candidate
from gpuclust.biclustering.modules.growth import Grown
from gpuclust.runtime.compiled import compiled

NEW_SHARE = 0.5
"""A programme is new if this share of its profile is not a mixture of stronger ones."""
CLEAR_FACTOR = 1.5
"""Along a programme, genes vary this many times more than noise can make them."""
_TEMPER = 0.85


def with_conditions(
    genes: np.ndarray, signs: np.ndarray, values: np.ndarray, covariance: np.ndarray
) -> Candidate:
    """The genes with one end of their profile: conditions that are extreme, and alike otherwise."""
    profile = np.einsum("g,gc->c", signs, np.nan_to_num(values[genes]), dtype=np.float64)
    profile = (profile - profile.mean()) / len(genes)
    order, most = np.argsort(profile, kind="stable"), max(len(profile) // 2, 2)
    ends = np.stack([order[::-1][:most], order[:most]])
    sizes, shared = np.arange(2, most + 1), np.zeros(ends.shape)
    _add_covariances(covariance, ends, shared)
    alike = np.maximum(2 * shared.cumsum(axis=1)[:, 1:] / (sizes * (sizes - 1)), 1e-3)
    merit = profile[ends].cumsum(axis=1)[:, 1:] ** 2 * (alike / sizes) ** _TEMPER
    end, last = np.unravel_index(merit.argmax(), merit.shape)
    conditions = np.sort(ends[end, : sizes[last]])
    return Candidate(genes, signs, conditions, np.full(len(conditions), -1.0 if end else 1.0))


@compiled
def _add_covariances(covariance: np.ndarray, ends: np.ndarray, shared: np.ndarray) -> None:
    """Each condition's total covariance with those before it."""
    for end in range(len(ends)):
        for last in range(ends.shape[1]):
            for earlier in range(last):
                shared[end, last] += covariance[ends[end, last], ends[end, earlier]]


def programmes(continua: list[Grown], background: Background) -> list[Grown]:
    """Strongest first, those whose profiles are clear factors of the background, and mostly new."""
    if not continua:
        return []
    ranked = sorted(continua, key=lambda continuum: -continuum.energy)
    kept: list[Grown] = []
    profiles = np.array([continuum.whole for continuum in ranked])
    left = profiles @ background.factors / np.linalg.norm(profiles, axis=1, keepdims=True)
    waiting, excess = np.arange(len(ranked)), background.variances - background.noise
    while True:
        clear = background.noise + left**2 @ excess > CLEAR_FACTOR * background.reach
        new = clear & ((left**2).sum(axis=1) > NEW_SHARE)
        if not new.any():
            return kept
        waiting, left = waiting[new], left[new]
        kept.append(ranked[waiting[0]])
        left -= np.outer(left @ left[0], left[0] / (left[0] @ left[0]))
