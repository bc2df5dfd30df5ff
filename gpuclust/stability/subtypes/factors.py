"""Groups that are hidden by stronger, continuous factors, such as purity or proliferation.

Distances are then mostly the factors', and no tree finds the groups. But with the leading principal
components scaled alike, a group still stands apart along some direction, and a factor does not.
"""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from gpuclust.data.robust import known_mean
from gpuclust.stability.subtypes.bridges import is_continuum
from gpuclust.stability.trees.methods import gram_matrix
from gpuclust.stability.trees.partitions import indicators, without_strays

FEWEST_SAMPLES = 30
SAMPLES_PER_COMPONENT, MOST_COMPONENTS = 8, 16
STARTS, ROUNDS = 150, 25
SMALLEST_SIDE = 6
# Normal, uniform, skewed and heavy-tailed factors stay well below this plus the second over n.
CLEAR_SEPARATION, SMALL_COHORT_MARGIN = 2.8, 40
FACTOR_SHARE = 0.7


def hiding_factors(distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Samples x factors: the strong variation within groups that stand clearly apart, if any."""
    none = np.empty((len(distances), 0))
    if len(distances) < FEWEST_SAMPLES:
        return none
    spread, axes = _components(distances)
    if len(spread) < 2:
        return none
    sides = _clear_splits(axes, rng)
    groups = without_strays(np.unique(sides, axis=0, return_inverse=True)[1].ravel())
    if is_continuum(squareform(pdist(axes)), groups):
        return none
    members = indicators(groups)
    places = axes * np.sqrt(spread)
    between = members @ (members.T @ places / members.sum(axis=0)[:, None])
    factors, lengths, _ = np.linalg.svd((places - between) * (groups >= 0)[:, None], False)
    # A weaker direction may be a small group that was missed, and hides little.
    weakest = np.linalg.svd(between, compute_uv=False)[: groups.max()].min()
    return factors[:, lengths**2 > FACTOR_SHARE * weakest**2]


def without_factors(values: np.ndarray, chosen: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """`values` less the patterns of genes that follow the `factors` of the `chosen` samples."""
    known = ~np.isnan(values)
    centred = np.where(known, values - known_mean(values[chosen], 0), 0)
    patterns = np.linalg.qr(centred[chosen].T @ factors)[0]
    scores = centred @ patterns / np.maximum(known @ patterns**2, 0.1)
    return values - scores @ patterns.T


def _components(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances and unit axes of the principal components that stand out of the noise."""
    spread, axes = np.linalg.eigh(gram_matrix(distances))
    low, middle = np.maximum(np.quantile(spread[1:], [0.25, 0.6]), 1e-9 * spread[-1] or 1)
    # The eigenvalues of pure noise end a little below where their middle points.
    edge = 1.1 * middle * (middle / low) ** 1.8
    count = min((spread > edge).sum(), len(spread) // SAMPLES_PER_COMPONENT, MOST_COMPONENTS)
    return spread[len(spread) - count :], axes[:, len(spread) - count :]


def _clear_splits(axes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Samples x splits. On unit axes, 2-means finds the split of best linear discrimination."""
    samples = len(axes)

    def means(position: np.ndarray) -> np.ndarray:
        return np.stack(
            [(position * s).sum(axis=0) / np.maximum(s.sum(axis=0), 1) for s in (side, ~side)]
        )

    position = axes @ axes[rng.permutation(samples)[:STARTS]].T
    side = position > np.quantile(position, 0.75, axis=0)
    for _ in range(ROUNDS):
        position = axes @ (axes.T @ side)
        side = position > means(position).mean(axis=0)
    # Each sample is placed on a line that was drawn without it.
    sizes, leverage = side.sum(axis=0), np.square(axes).sum(axis=1, keepdims=True) + 1 / samples
    position = axes @ (axes.T @ side) + sizes / samples - leverage * side
    position /= np.maximum(1 - leverage, 1e-6)
    inside, outside = means(position)
    spread = (position - np.where(side, inside, outside)).std(axis=0, ddof=2)
    clear = inside - outside > 2 * spread * (CLEAR_SEPARATION + SMALL_COHORT_MARGIN / samples)
    return side[:, clear & (np.minimum(sizes, samples - sizes) >= SMALLEST_SIDE)]
