"""What a sample's nearest neighbours say about it: a replicate, an outlier, or merely noisy.

All distances here are Euclidean and square.
"""

import numpy as np

from gpuclust.data.distortions import replicate_sets
from gpuclust.data.scaling import MAD_TO_SD
from gpuclust.runtime.execution import current
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER

FEWEST_SAMPLES = 2 * SMALLEST_CLUSTER
MOST_REPLICATES = 5
SAMPLES_PER_REPLICATE = 20
REPLICATE_RATIO = 0.85
NOISY_SHARE = 0.7
NOISE_STEPS = (0.5, 0.7, 0.7, 0.7, 0.7, 0.5)  # Full steps would swing: neighbours share each error.
FAR_RATIO, FAR_SDS = 1.2, 5
FEWEST_LOOSE = 5
CELLS_PER_TASK = 2**18


def originals(distances: np.ndarray) -> np.ndarray:
    """For each sample, the first of its set of replicates, which is usually the sample itself.

    Replicates are a few samples far closer to each other than to any other, and than samples
    usually are. Sets of three or more could be clusters, so they count only in a large cohort,
    or where the whole study is in replicates.
    """
    each = np.arange(len(distances))
    if len(each) <= FEWEST_SAMPLES:
        return each
    if ((first := replicate_sets(distances)) != each).any():
        return first
    most = int(np.clip(len(each) // SAMPLES_PER_REPLICATE, 2, MOST_REPLICATES))
    nearest, reach = _nearest(distances, most + 1)
    # With few genes or strong structure, wide steps from neighbour to neighbour are ordinary.
    ordinary = np.quantile(reach[:, -2] / np.maximum(reach[:, -1], 1e-300), 0.1)
    beyond = np.minimum(reach[:, 1:most], np.median(reach[:, most - 1]))
    steps = reach[:, : most - 1] < min(REPLICATE_RATIO, max(ordinary**4, 0.01)) * beyond
    inside = np.logical_or.accumulate(steps[:, ::-1], axis=1)[:, ::-1]
    close = np.where(inside, nearest[:, : most - 1], each[:, None])
    # A sample with little noise of its own is close to many, but they are not close to it alone.
    mutual = (close[close] == each[:, None, None]).any(axis=2)
    first = np.minimum(each, np.where(mutual, close, len(each)).min(axis=1))
    while (first != first[first]).any():
        first = first[first]
    return first if (first == each).sum() >= FEWEST_SAMPLES else each


def own_noise(distances: np.ndarray) -> np.ndarray | None:
    """What each sample adds to its squared distance from every other, if such noise is most of
    the distances. None where shared structure dominates, and the two cannot be told apart."""
    noise = np.zeros(len(distances))
    for step in NOISE_STEPS:
        nearest, reach = _nearest(distances, 2, noise)
        noise += step * ((reach**2 - noise[nearest]).mean(axis=1) - noise)
    mean_square = np.vdot(distances, distances) / (distances.size - len(distances))
    return np.maximum(noise, 0) if 2 * noise.mean() > NOISY_SHARE * mean_square else None


def level_noise(distances: np.ndarray, noise: np.ndarray) -> None:
    """Give every sample the median noise, in place. Otherwise quiet samples cluster together."""
    excess = noise - np.median(noise)
    np.square(distances, out=distances)
    distances -= excess
    distances -= excess[:, None]
    np.sqrt(np.maximum(distances, 0, out=distances), out=distances)
    np.fill_diagonal(distances, 0)


def isolated_samples(distances: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
    """Samples far from their second nearest neighbour, or noisy, by the standards of the cohort.

    The second, so that two outliers cannot vouch for each other. Far samples that keep together
    are a loose cluster, and stay.
    """
    if len(distances) <= FEWEST_SAMPLES:
        return np.zeros(len(distances), bool)
    nearest, reach = _nearest(distances, 2)
    far = _far(reach[:, 1])
    if noise is not None:
        spread = np.sqrt(noise)
        far |= _far(spread)
        if far.sum() >= FEWEST_LOOSE and _lean_one_way(distances, far):
            far &= spread > FAR_RATIO * np.median(spread[far])
    return far & ~far[nearest].all(axis=1)


def _far(lengths: np.ndarray) -> np.ndarray:
    usual, high = np.quantile(lengths, [0.5, 0.8])
    limit = max(usual + FAR_SDS * MAD_TO_SD * np.median(np.abs(lengths - usual)), FAR_RATIO * high)
    return (lengths > limit) & (limit > 0)


def _lean_one_way(distances: np.ndarray, far: np.ndarray) -> bool:
    """Whether the `far` samples, seen from the centre, are more alike than they are like others."""
    means = np.einsum("ij,ij->i", distances, distances) / len(distances)
    squares = np.maximum(means - means.mean() / 2, 1e-12 * means)
    lengths = np.sqrt(squares)
    cosines = (squares[far, None] + squares - distances[far] ** 2) / lengths[far, None] / lengths
    among, others = cosines[:, far][np.triu_indices(far.sum(), 1)], cosines[:, ~far]
    return bool((among.mean() - others.mean()) * len(among) ** 0.5 > 3 * others.std())


def _nearest(
    distances: np.ndarray, count: int, noise: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's `count` nearest others, less their `noise`, and their distances, in order."""

    def of(samples: slice) -> np.ndarray:
        left = np.square(distances[samples]) - noise
        np.fill_diagonal(left[:, samples], np.inf)
        nearest = np.empty((len(left), count), np.intp)
        for column in nearest.T:
            column[:] = left.argmin(axis=1)
            left[np.arange(len(left)), column] = np.inf
        return nearest

    rows = CELLS_PER_TASK // len(distances)
    nearest = np.concatenate(current().for_slices(of, len(distances), rows))
    return nearest, np.take_along_axis(distances, nearest, axis=1)
