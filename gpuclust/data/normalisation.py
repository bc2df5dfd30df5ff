"""Removing what a sample does to all genes of a level alike: loading, gain, background and depth.

Each sample is regressed on the genes' mean levels, as in loess normalisation, but on the genes that
vary least, as in Li and Wong's invariant set. Genes that respond then move no others. The fit is a
mean and not a median, because the medians of low counts are 0 at every depth.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpuclust.data.matrix import Matrix
from gpuclust.data.robust import known_mean
from gpuclust.data.scaling import MAD_TO_SD
from gpuclust.data.survey import Survey
from gpuclust.data.transforms import FLOOR_SHARE, Transform

LARGEST_PANEL = 100  # genes; all of so few may have been chosen to move together
GENES_PER_KNOT, MOST_KNOTS = 250, 8
PROFILE = 2  # genes' levels differ by this many times the typical gene's standard deviation
QUIET = 3  # times the step from the 10th to the 25th percentile of the genes' log variances
PILOT_ROUNDS = 3
DEPTH_DEGREE = 2
CLEARLY_BETTER = 0.01  # in the quiet genes' mean log variance
CHANCE_SDS = 4
LEAST_GAIN, LOW_GAIN = 0.1, 0.5
MOST_LIFT = 2  # of a value's height above the floor; more would only magnify noise

Read = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Curves:
    """How far each sample lies above the mean at each of the levels in `knots`: samples x knots.

    One knot is an offset, which is in each gene's standard deviations if `per_spread`. `floor` is
    the value that stands for "not detected", if there is one. A sample's gain is taken to scale
    its noise too if `stretches`.
    """

    knots: np.ndarray
    heights: np.ndarray
    floor: float | None = None
    per_spread: bool = False
    stretches: bool = False

    def basis(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The levels of the genes in `block`, and knots x genes: what each takes of each height."""
        levels = known_mean(block, 0)
        if self.per_spread:
            return levels, np.sqrt(known_mean(np.square(block - levels), 0))[None]
        ones = np.eye(len(self.knots))
        basis = np.array([np.interp(levels, self.knots, one) for one in ones])
        if self.floor is None and len(self.knots) > 1:
            for end, inner, beyond in (0, 1, np.minimum), (-1, -2, np.maximum):
                further = beyond(levels - self.knots[end], 0) / (
                    self.knots[end] - self.knots[inner]
                )
                basis[end] += further
                basis[inner] -= further
        return levels, basis

    def apply(self, block: np.ndarray) -> np.ndarray:
        """Normalise samples x genes in place. A gene with one value throughout keeps it."""
        levels, basis = self.basis(block)
        constant = np.fmin.reduce(block) == np.fmax.reduce(block)
        kept, excess = block[:, constant], self.heights @ basis
        if self.floor is not None and len(self.knots) == 1:
            np.maximum(block - excess, self.floor, out=block, where=block > self.floor)
        elif self.floor is not None:
            # Scaling what lies above the floor corrects the mean, and undetected values stay equal.
            block -= self.floor
            block /= np.maximum(1 + excess / np.maximum(levels - self.floor, 1e-100), 1 / MOST_LIFT)
            block += self.floor
        elif self.stretches:
            block -= excess + levels
            block /= self.gains()[:, None]
            block += levels
        else:
            block -= excess
        block[:, constant] = kept
        return block

    def gains(self) -> np.ndarray:
        """Each sample's overall slope on the levels."""
        inner = slice(1, -1) if len(self.knots) > 3 else slice(None)
        knots = self.knots[inner] - self.knots[inner].mean()
        return np.maximum(1 + self.heights[:, inner] @ knots / (knots @ knots), LEAST_GAIN)


def comparable_values(
    matrix: Matrix, seen: Survey, transform: Transform, normalise_from: int | None
) -> tuple[Read, str]:
    """What gives some genes' transformed and normalised values, and one sentence that says how."""

    def transformed(genes: np.ndarray) -> np.ndarray:
        adjacent = (np.diff(genes) == 1).all()
        block = matrix.block(slice(genes[0], genes[-1] + 1) if adjacent else genes)
        return transform.apply(block, genes)

    said = f"Read the data as {transform.kind}: {transform.action}"
    if normalise_from is None:
        return transformed, f"{said}."
    if seen.varies.sum() < normalise_from:
        return transformed, f"{said}, and left the samples of so small a panel as they are."
    undetected = seen.lowest == 0 or transform.undetected is not None
    curves = fit_curves(matrix, seen, transformed, undetected)
    if curves is None:
        return transformed, f"{said}, and found the samples comparable as they are."
    effect = "offset" if len(curves.knots) == 1 else "trend with expression level"
    said += f", and removed each sample's {effect}."
    return lambda genes: curves.apply(transformed(genes)), said


def fit_curves(matrix: Matrix, seen: Survey, read: Read, undetected: bool) -> Curves | None:
    """The samples' curves, or None if they differ no more than chance.

    `read` transforms genes, and `undetected` is whether their lowest value means "not detected".
    """
    genes = np.flatnonzero(seen.varies)
    excerpt = read(seen.excerpt_genes)
    pilot = _pilot(excerpt, len(genes), undetected)
    described = matrix.map_blocks(lambda some: _describe(read(genes[some]), pilot), len(genes))
    levels, variances = np.hstack(list(described))
    weights = _weights(levels, variances, pilot)
    quiet = np.flatnonzero(weights)
    knots = _knots(levels[quiet], len(pilot.knots))
    shape = replace(pilot, knots=knots, stretches=pilot.stretches and len(knots) > 1)

    def sums(some: slice) -> tuple[np.ndarray, np.ndarray]:
        return _normal_equations(read(genes[quiet[some]]), weights[quiet[some]], shape)

    def detected(some: slice) -> np.ndarray:
        return (read(genes[some]) > shape.floor).sum(axis=1)

    information = pull = np.zeros(1)
    for more_information, more_pull in matrix.map_blocks(sums, len(quiet)):
        information, pull = information + more_information, pull + more_pull
    heights = _solve(information, pull)
    if shape.floor is not None and len(shape.knots) > 1:
        # Genes that are mostly off may mostly be markers, so only depth's part is removed there.
        basis = shape.basis(excerpt)[1]
        off = basis @ (excerpt == shape.floor).mean(axis=0) > basis.sum(axis=1) / 2
        depth = np.log1p(sum(matrix.map_blocks(detected, len(genes))))
        terms = np.vander(depth - depth.mean(), DEPTH_DEGREE + 1)
        heights[:, off] = terms @ np.linalg.lstsq(terms, heights[:, off], rcond=None)[0]
    freedom, noise = heights[1:].size, np.mean(weights[quiet] * variances[quiet])
    chance = noise * (freedom + CHANCE_SDS * (np.sqrt(2 * freedom) + 1))
    return replace(shape, heights=heights) if np.vdot(heights, pull) > chance else None


def _pilot(excerpt: np.ndarray, genes: int, undetected: bool) -> Curves:
    """The form of the curves, and a rough fit by which to tell quiet genes from responding ones.

    There is a trend only if values go undetected, or if the samples share a profile of high and
    low genes. The means of log ratios, or of genes chosen for varying, are no profile: they come
    from the responses, which a regression on them would remove.
    """
    lowest, levels = np.nanmin(excerpt), known_mean(excerpt, 0)
    floored = (excerpt == lowest).sum() > max(FLOOR_SHARE * excerpt.size, len(excerpt))

    def fit(count: int, per_spread: bool = False) -> tuple[Curves, np.ndarray]:
        curves = Curves(_knots(levels, count), np.empty(0), lowest if floored else None, per_spread)
        weights = np.ones(len(levels))
        for _ in range(PILOT_ROUNDS):
            curves = replace(curves, heights=_solve(*_normal_equations(excerpt, weights, curves)))
            variances = _describe(excerpt, curves)[1]
            weights = _weights(levels, variances, curves)
        return curves, variances

    curves, variances = fit(int(np.clip(genes // GENES_PER_KNOT, 2, MOST_KNOTS)))
    if floored and undetected:
        return curves
    between = MAD_TO_SD * np.median(np.abs(levels - np.median(levels)))
    if shared := between > PROFILE * np.sqrt(np.median(variances)):
        left = excerpt - levels - curves.heights @ curves.basis(excerpt)[1]
        noise, gains = _logs(known_mean(np.abs(left), 1)), curves.gains()
        curves = replace(curves, stretches=np.var(noise - np.log(gains)) < np.var(noise) / 2)
        # Samples that have the usual noise but little of the profile lack a response, not gain.
        shared = curves.stretches or np.quantile(gains, 0.1) > LOW_GAIN
    if not shared:
        curves, variances = fit(1)
    if floored or curves.stretches:
        return curves
    # Where genes were rescaled one by one, an equal offset would become a pattern of its own.
    other, left = fit(1, per_spread=True)
    gained = (_logs(variances) - _logs(left))[_weights(levels, variances, curves) > 0].mean()
    return other if gained > CLEARLY_BETTER else curves


def _knots(levels: np.ndarray, count: int) -> np.ndarray:
    return np.unique(np.quantile(levels, np.linspace(0, 1, count)))


def _describe(block: np.ndarray, curves: Curves) -> np.ndarray:
    """Each gene's level, and its variance about the curves."""
    levels, basis = curves.basis(block)
    left = block - curves.heights @ basis
    left -= known_mean(left, 0)
    return np.array([levels, known_mean(np.square(left, out=left), 0)])


def _logs(variances: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(variances, max(1e-12 * variances.max(), 1e-300)))


def _weights(levels: np.ndarray, variances: np.ndarray, curves: Curves) -> np.ndarray:
    """Each gene's precision, up to the usual at its level, or 0 if it varies too much for that.

    Low percentiles set the standard, so that it holds when most genes respond. Above a floor all
    get the usual precision: their own would favour genes that chance left at 0 in shallow samples.
    """
    logs, count = _logs(variances), min(len(levels), 2 * len(curves.knots) - 1)
    strata = np.array_split(np.argsort(levels, kind="stable"), count)
    middles = [np.median(levels[genes]) for genes in strata]
    usual = np.interp(levels, middles, [np.quantile(logs[genes], 0.25) for genes in strata])
    lowest, low = np.quantile(logs - usual, [0.1, 0.25])
    noise = np.maximum(logs, usual) if curves.floor is None else usual
    return (logs - usual <= low + QUIET * (low - lowest)) * np.exp(noise.min() - noise)


def _normal_equations(
    block: np.ndarray, weights: np.ndarray, curves: Curves
) -> tuple[np.ndarray, np.ndarray]:
    """Of each sample's weighted regression. With no missing values, all share the first."""
    levels, basis = curves.basis(block)
    weighted, left, missing = basis * weights, block - levels, np.isnan(block)
    if not missing.any():
        return (weighted @ basis.T)[None], left @ weighted.T
    products = (weighted[:, None] * basis).reshape(-1, len(levels))
    information = (~missing @ products.T).reshape(-1, len(basis), len(basis))
    return information, np.where(missing, 0, left) @ weighted.T


def _solve(information: np.ndarray, pull: np.ndarray) -> np.ndarray:
    heights = (np.linalg.pinv(information, 1e-10, hermitian=True) @ pull[:, :, None])[:, :, 0]
    return heights - heights.mean(axis=0)
