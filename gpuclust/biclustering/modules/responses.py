"""Responses on a common scale: genes and conditions are made comparable, then ranked."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtri

from gpuclust.biclustering.modules.effects import condition_effects
from gpuclust.biclustering.samba.graph import CELLS_PER_TASK
from gpuclust.runtime.execution import current

STEPS_PER_SD = 32
"""Normal scores are whole numbers of these steps, so that sums of them are exact."""


@dataclass(frozen=True)
class Responses:
    """Genes x conditions.

    Attributes
    ----------
    values
        float32 z-scores within each gene, once the conditions share one centre and one scale.
        NaN is missing.
    scores
        int8 normal scores of `values` within each gene, in 1 / STEPS_PER_SD. 0 where missing.
    spread
        Each gene's standard deviation before it was scaled.
    """

    values: np.ndarray
    scores: np.ndarray
    spread: np.ndarray


def standardise(levels: np.ndarray) -> Responses:
    """Remove each gene's and each condition's own centre and scale."""
    genes, conditions = levels.shape
    effects = condition_effects(levels)
    out = Responses(np.empty_like(levels), np.empty(levels.shape, np.int8), np.empty(genes))

    def fill(some: slice) -> None:
        values, out.spread[some] = effects.z_scores(levels, some)
        out.values[some] = values
        out.scores[some] = np.rint(STEPS_PER_SD * normal_scores(values, levels[some]))

    current().for_slices(fill, genes, CELLS_PER_TASK // 4 // conditions)
    return out


def normal_scores(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's rank in its gene, with variance 1. 0 where missing.

    Cells that were equal in `levels` share their mean score. Scaling the conditions breaks such
    ties the same way in every gene, which would look like a joint response.
    """
    missing = np.isnan(levels)
    genes, conditions = levels.shape
    starts = conditions * np.arange(genes)[:, None]

    def ascending(cells: np.ndarray) -> np.ndarray:
        return (np.where(missing, np.inf, cells).argsort(axis=1) + starts).ravel()

    counts, count_of = np.unique(conditions - missing.sum(axis=1), return_inverse=True)
    ladders = np.zeros((len(counts), conditions), np.float32)
    for ladder, count in zip(ladders, counts, strict=True):
        ladder[:count] = score_ladder(count)
    scores = np.empty(levels.size, np.float32)
    scores[ascending(values)] = ladders[count_of].ravel()

    order = ascending(levels)
    ranked = levels.ravel()[order]
    tied = ranked[1:] == ranked[:-1]
    tied[conditions - 1 :: conditions] = False
    if tied.any():
        shared = np.flatnonzero(np.append(tied, False) | np.append(False, tied))
        group, cells = np.append(True, ~tied)[shared].cumsum() - 1, order[shared]
        scores[cells] = (np.bincount(group, scores[cells]) / np.bincount(group))[group]
    return scores.reshape(levels.shape)


@cache
def score_ladder(count: int) -> np.ndarray:
    """Blom's scores for `count` values, scaled to variance 1 and cut to what int8 holds."""
    ladder = ndtri((np.arange(count) + 0.625) / (count + 0.25))
    limit = 127 / STEPS_PER_SD
    return np.clip(ladder / ladder.std(), -limit, limit) if count > 1 else np.zeros(count)
