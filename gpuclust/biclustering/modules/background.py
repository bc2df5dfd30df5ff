"""What all genes share: the correlations between conditions, as a few factors above the noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuclust.backends import active
from gpuclust.backends.resident import Resident
from gpuclust.backends.seam import Array
from gpuclust.biclustering.modules.responses import STEPS_PER_SD

FILTER_LENGTH = 1 << 10
"""The length of a filter, whose entries are whole numbers."""

_MOST_FACTORS = 192
_POWER_STEPS = 3
_FACTOR_LENGTH = 1 << 14
_GENES_PER_EXACT_PRODUCT = 1024  # times 127 squared is below 2^24, where float32 stops being exact


@dataclass(frozen=True)
class Background:
    """The covariance of the conditions' normal scores, and its principal components.

    Attributes
    ----------
    factors, variances
        The components that lie beyond the reach of noise: conditions x factors, of length 1.
    noise, reach
        The variance that the factors leave, and the most that noise alone gives a component.
    """

    covariance: np.ndarray
    factors: np.ndarray
    variances: np.ndarray
    noise: float
    reach: float

    def left(self, strength: float) -> np.ndarray:
        """The share of each factor that damping leaves. A `strength` of 1 leaves it like noise."""
        return (self.reach / self.variances) ** (strength / 2)


class Damper:
    """Takes the factors partly out of profiles. Without that, every search drifts into the few
    programmes that most genes follow."""

    def __init__(self, background: Background, strength: float) -> None:
        self.factors = Resident(np.rint(_FACTOR_LENGTH * background.factors))
        self.removed = Resident(1 - background.left(strength))

    def filters(self, profiles: Array) -> Array:
        """The damped `profiles`, scaled to FILTER_LENGTH. Both hold whole numbers."""
        xp, factors = active().xp, self.factors.array
        weights = profiles.astype(np.float64)
        if factors.shape[1]:
            shared = xp.rint((weights @ factors) * self.removed.array) @ factors.T
            weights *= 16
            shared *= 16 / _FACTOR_LENGTH**2
            weights -= xp.rint(shared, out=shared)
        return unit_filters(weights)


def unit_filters(weights: Array) -> Array:
    """Rows of whole numbers (float64, overwritten) as float32 ones of length FILTER_LENGTH."""
    xp = active().xp
    length = xp.sqrt(xp.maximum((weights * weights).sum(axis=1, keepdims=True), 1.0))
    weights *= FILTER_LENGTH / length
    return xp.rint(weights, out=weights).astype(np.float32)


def fit_background(scores: Array) -> Background:
    """Factors are the principal components beyond the reach of noise (Marchenko and Pastur)."""
    genes, conditions = scores.shape
    covariance = _products(scores) / (genes * STEPS_PER_SD**2)
    variances, components = _leading_components(covariance)
    total, reach = np.trace(covariance), (1 + np.sqrt(conditions / genes)) ** 2
    count, rank = 0, max(conditions - 1, 1)  # centring the genes takes one dimension
    while True:
        noise = max(total - variances[:count].sum(), 1e-3 * total, 1e-9) / (rank - count)
        beyond = min(int(np.count_nonzero(variances > noise * reach)), rank // 2)
        if beyond <= count:
            break
        count = beyond
    factors = components[:, :count].astype(np.float64)
    return Background(covariance, factors, variances[:count], noise, noise * reach)


def _products(scores: Array) -> np.ndarray:
    """Conditions x conditions sums of products, exactly."""
    backend = active()

    def product(genes: slice) -> Array:
        return scores[genes].T @ scores[genes]

    total = backend.xp.zeros((scores.shape[1],) * 2, np.float64)
    for part in backend.map_slices(product, len(scores), _GENES_PER_EXACT_PRODUCT):
        total += part
    return backend.to_host(total)


def _leading_components(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Subspace iteration, from the conditions that are most correlated with the others."""
    matrix = covariance.astype(np.float32)
    first = np.argsort(-np.einsum("ij,ij->i", covariance, covariance), kind="stable")
    basis = np.linalg.qr(matrix[:, first[:_MOST_FACTORS]])[0]
    for _ in range(_POWER_STEPS - 1):
        basis = np.linalg.qr(matrix @ basis)[0]
    variances, rotation = np.linalg.eigh(basis.T @ (matrix @ basis))
    return variances[::-1].astype(np.float64), basis @ rotation[:, ::-1]
