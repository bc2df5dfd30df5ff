"""Is there a gap between two groups of samples, wider than a gradient or chance would leave?"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpuclust.stability.subtypes.reference import (
    REFERENCES,
    p_value,
    random_axes,
    spectrum_of,
    uses_per_basis,
)
from gpuclust.stability.trees.methods import gram_matrix
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER, evenly

# Cutting an even gradient anywhere leaves two parts this far apart, in units of their summed SDs.
GRADIENT_SEPARATION = math.sqrt(3)
MAX_SEPARATION = 1000.0  # Stands in for infinity when both groups are exact copies.
SPLIT_SAMPLES = 200
SEARCH_ROUNDS = 5


@dataclass(frozen=True)
class Gap:
    """How clearly two groups of samples stand apart.

    `separation` is the distance between their means along the line that joins them, over the sum of
    their standard deviations along it. `gradient` is what an even gradient seldom exceeds with this
    many samples. `chance` is what the best split of a rotation of the two groups exceeds one time
    in twenty, and `p_value` is against those splits.
    """

    separation: float
    gradient: float
    chance: float
    p_value: float

    @property
    def bar(self) -> float:
        """What the separation must exceed to rule out both."""
        return max(self.gradient, self.chance)


def gradient_reach(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`Gap.gradient` of groups of these sizes: about two standard errors above the mean."""
    return GRADIENT_SEPARATION + 1.25 * np.sqrt(1 / first + 1 / second)


def separations(distances: np.ndarray, labels: np.ndarray, clusters: int = 0) -> np.ndarray:
    """`Gap.separation` of each two of at least `clusters`; infinite if one is too small."""
    sizes = np.bincount(labels[labels >= 0], minlength=clusters)
    apart = np.full((len(sizes), len(sizes)), np.inf)
    for first, second in itertools.combinations(np.flatnonzero(sizes >= SMALLEST_CLUSTER), 2):
        pair = pair_gram(distances, *(np.flatnonzero(labels == c) for c in (first, second)))
        apart[first, second] = apart[second, first] = _observed_separation(*pair)
    return apart


def measure_gap(
    distances: np.ndarray, first: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> Gap:
    """Test the gap between two groups of sample positions."""
    gram, inside = pair_gram(distances, first, second)
    observed = _observed_separation(gram, inside)
    rotated = _rotated_separations(spectrum_of(gram), min(inside.sum(), (~inside).sum()), rng)
    gradient = float(gradient_reach(inside.sum(), (~inside).sum()))
    chance = float(np.quantile(rotated, 0.95))
    return Gap(observed, gradient, chance, float(p_value(observed, rotated)))


def pair_gram(
    distances: np.ndarray, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The Gram matrix of two groups, thinned in proportion if large, and which are the first's."""
    share = SPLIT_SAMPLES / (len(first) + len(second))
    first, second = (evenly(g, max(20, round(share * len(g)))) for g in (first, second))
    both = np.concatenate([first, second])
    distances = distances[np.ix_(both, both)]
    return gram_matrix(distances / (distances.max() or 1)), np.arange(len(both)) < len(first)


def _observed_separation(gram: np.ndarray, inside: np.ndarray) -> float:
    others = gram - np.diag(gram.diagonal())
    return float(_separations(others.__matmul__, inside[:, None])[0][0])


def _separations(
    others_times: Callable[[np.ndarray], np.ndarray], inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The separation of each split (..., samples, splits), and the samples' places on its line.

    `others_times` multiplies by the Gram matrix without its diagonal. Each sample is thus placed on
    a line drawn without it; with thousands of genes, any split would otherwise look like a gap.
    """
    sides = np.stack([inside, ~inside]).astype(np.float32)
    sizes = sides.sum(axis=-2, keepdims=True)
    likeness = others_times(sides) / np.maximum(sizes - sides, 1)
    position = likeness[0] - likeness[1]
    means = (position * sides).sum(axis=-2, keepdims=True) / np.maximum(sizes, 1)
    squares = (np.square(position - means) * sides).sum(axis=-2, keepdims=True)
    spread = np.sqrt(squares / np.maximum(sizes - 1, 1)).sum(axis=0)
    apart = means[0] - means[1]
    ratio = apart / np.maximum(spread, np.abs(apart) / MAX_SEPARATION + 1e-30)
    return np.where(sizes.min(axis=0) > 1, ratio, 0)[..., 0, :], position


def _rotated_separations(spectrum: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The clearest group of `size` in each rotation, sought from both ends of its leading axes."""
    samples = len(spectrum) + 1
    uses = uses_per_basis(samples)
    axes = random_axes(rng, REFERENCES // uses, samples)
    ranks = np.broadcast_to(np.arange(samples - 1)[:, None], (len(axes), samples - 1, uses))
    ranks = rng.permuted(ranks, axis=1)
    leading = np.argsort(-ranks, axis=1)[:, :2].reshape(len(axes), 1, 2 * uses)
    position = np.take_along_axis(axes, leading, axis=2)
    position = np.concatenate([position, -position], axis=2)
    spectra = np.tile(spectrum[ranks], 4)
    diagonals = np.square(axes) @ spectra

    def others_times(sides: np.ndarray) -> np.ndarray:
        return axes @ (spectra * (axes.mT @ sides)) - diagonals * sides

    found = []
    for _ in range(SEARCH_ROUNDS):
        inside = position >= np.sort(position, axis=1)[:, [-size]]
        ratios, position = _separations(others_times, inside)
        found.append(ratios.reshape(len(axes), 4, uses))
    return np.max(found, axis=(0, 2)).ravel()
