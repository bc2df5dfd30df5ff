"""The centre and the noise of each condition, from which the search measures responses."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from gpuclust.biclustering.samba.graph import CELLS_PER_TASK
from gpuclust.runtime.execution import current

_GENES_SAMPLED = 2048  # or a quarter of them, if that is more
_GENES_FOR_MEDIANS = 512
_MOST_ROUNDS = 12
_CONDITIONS_DIFFER = 1e-3
_SETTLED = 0.25  # of the variance between conditions that chance gives
_PULL, _SHARE_UNCLIPPED, _OUTLIER = 0.5, 0.5, 3.0
_SMALLEST_SCALE = 0.05


@dataclass(frozen=True)
class Effects:
    """A cell is its gene's baseline, plus `shift` x its gene's `unit`, plus `scale` x its noise."""

    unit: np.ndarray
    shift: np.ndarray
    scale: np.ndarray

    def z_scores(self, levels: np.ndarray, genes: slice | np.ndarray) -> tuple[np.ndarray, ...]:
        """The levels of `genes` without these effects or their own, and their spreads."""
        return _z_scores(levels[genes] - np.outer(self.unit[genes], self.shift), self.scale)


def condition_effects(levels: np.ndarray) -> Effects:
    """Huber's estimates, from genes x conditions.

    Each effect is left alone unless the conditions differ in it by more than chance. In
    skewed data, the error of a needless correction would reorder close values alike in every gene.
    """
    genes, conditions = levels.shape
    block, scale = CELLS_PER_TASK // 4 // conditions, np.ones(conditions, np.float32)
    effects = Effects(np.zeros(genes, np.float32), np.zeros_like(scale), scale)

    def describe(some: slice) -> np.ndarray:
        return effects.z_scores(levels, some)[1]

    spread = np.hstack(current().for_slices(describe, genes, block))
    # Genes are sampled by their spread, so that their order in the file does not matter.
    varying = np.argsort(spread, kind="stable")[np.count_nonzero(spread == 0) :]
    sample = varying[:: np.clip(len(varying) // _GENES_SAMPLED, 1, 4)]
    if not len(sample):
        return effects
    effects = replace(effects, unit=spread.astype(np.float32))

    def sums(some: slice) -> np.ndarray:
        values, left = effects.z_scores(levels, sample[some])
        measured, values = ~np.isnan(values), np.nan_to_num(values, copy=False)
        pull, square = np.clip(values, -_PULL, _PULL), np.minimum(values**2, _OUTLIER**2)
        # How far a shift moves each gene's z-scores. The quietest genes must not decide alone.
        lever = effects.unit[sample[some]] / np.maximum(left, 1e-3 * spread[sample[some]])
        lever = np.minimum(lever, 4 * np.median(lever)).astype(np.float32)
        totals = [cells.sum(axis=0) for cells in (measured, pull, pull**2, square, square**2)]
        return np.array([*totals, lever @ pull, lever**2 @ measured.astype(np.float32)], float)

    shifts = stretches = False
    for _ in range(_MOST_ROUNDS):
        totals = np.array(current().for_slices(sums, len(sample), block)).sum(axis=0)
        count, pull, pulls, square, squares, levered, slope = totals
        if not shifts and chdtrc(conditions, _between(count, pull, pulls)) < _CONDITIONS_DIFFER:
            few = sample[:: max(len(sample) // _GENES_FOR_MEDIANS, 1)]
            shifts, effects = True, _median_shifts(levels, few, effects)
            continue
        uneven = _between(count, square, squares)
        stretches = stretches or chdtrc(conditions, uneven) < _CONDITIONS_DIFFER
        unsettled = uneven if stretches else 0.0
        if shifts:
            step = levered / np.maximum(slope, 1e-30)
            unsettled = max(unsettled, step @ levered * count.sum() / max(pulls.sum(), 1))
            step *= scale / _SHARE_UNCLIPPED
            effects.shift[:] += step - np.median(step)
        if stretches:
            # One imagined cell of variance 1 keeps a condition with few values from a scale of 0.
            scale *= np.sqrt((square + 1) / (count + 1))
            scale[:] = np.maximum(scale / np.median(scale), _SMALLEST_SCALE)
        if unsettled < _SETTLED * conditions:
            break
    return effects


def _median_shifts(levels: np.ndarray, genes: np.ndarray, unshifted: Effects) -> Effects:
    """Shifts in proportion to each gene's spread, or equal for all: whichever is more likely.

    Both together could fit the most variable genes apart, and those are the members of biclusters.
    """
    spread, fits = unshifted.unit, []
    values = unshifted.z_scores(levels, genes)[0]
    middle = (~np.isnan(values)).sum(axis=0) // 2, np.arange(values.shape[1])
    for unit in spread, np.where(spread > 0, np.median(spread[genes]), 0).astype(np.float32):
        medians = np.sort(values * (spread[genes] / unit[genes])[:, None], axis=0)[middle]
        effects = replace(unshifted, unit=unit, shift=np.nan_to_num(medians) * unshifted.scale)
        share = effects.z_scores(levels, genes)[1] / spread[genes]
        fits.append((np.log(share + 1e-3).sum(), effects))
    return min(fits, key=lambda fit: fit[0])[1]


def _z_scores(levels: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, ...]:
    """A gene's centre is weighted by precision: the error of a plain mean, which noisy conditions
    dominate, would be a response that all quiet conditions share."""
    missing, precision = np.isnan(levels), scale**-2
    values, count = levels.copy(), np.full(len(levels), len(scale))
    weight = precision.sum()
    if gaps := missing.any():
        values[missing] = 0
        count -= missing.sum(axis=1)
        weight = np.maximum(np.einsum("gc,c->g", ~missing, precision), 1e-30)
    baseline = np.einsum("gc,c->g", values, precision) / weight
    values -= baseline[:, None]
    if gaps:
        values[missing] = 0
    values /= scale
    spread = np.sqrt(np.einsum("gc,gc->g", values, values, dtype=np.float64) / np.maximum(count, 1))
    values /= np.where(spread > 0, spread, 1).astype(np.float32)[:, None]
    if gaps:
        values[missing] = np.nan
    return values, spread


def _between(count: np.ndarray, total: np.ndarray, squares: np.ndarray) -> float:
    """The chi-square of a one-way analysis of variance between conditions, from their moments."""
    mean = total.sum() / count.sum()
    between = ((total - mean * count) ** 2 / np.maximum(count, 1)).sum()
    return float(between / max(squares.sum() / count.sum() - mean**2, 1e-12))
