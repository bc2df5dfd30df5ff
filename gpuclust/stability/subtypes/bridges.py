"""Do two groups run into each other, like the pieces of a curved path or a cloud and its tail?

The line that joins their means cannot tell: a curve folds up at both ends of it, and a thin tail
has wide gaps by chance. So this looks only at the ends of the groups that face each other.
"""

import itertools

import numpy as np
from scipy.sparse.csgraph import connected_components

from gpuclust.stability.subtypes.gaps import pair_gram
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER

END_SHARE = 0.25
FEWEST_TO_REACH, REACH_ERRORS = 8, 3
# An even, straight path has a step of a quarter of the two reaches. Bends add to that, and so does
# chance, in inverse proportion to the smaller group as the spacings in an exponential tail do.
PATH_STEP, CHANCE_STEP = 0.45, 8


def is_bridged(distances: np.ndarray, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the step between the facing ends is short beside the groups' reach towards them."""
    gram, inside = pair_gram(distances, first, second)
    one, other = np.flatnonzero(inside), np.flatnonzero(~inside)
    near, far = one, other
    for _ in range(2):
        near = _end(gram, one, far)
        far = _end(gram, other, near)
    reach = _reach(gram, one, near) + _reach(gram, other, far)
    smaller, larger = sorted((len(first), len(second)))
    limit = PATH_STEP + CHANCE_STEP * (1 / smaller - 0.5 / larger)
    return _between(gram, near, far) < limit * reach


def is_continuum(distances: np.ndarray, labels: np.ndarray) -> bool:
    """Whether bridges join all the clusters into one."""
    members = [np.flatnonzero(labels == cluster) for cluster in range(labels.max() + 1)]
    members = [group for group in members if len(group) >= SMALLEST_CLUSTER]
    bridges = np.zeros((len(members), len(members)), bool)
    for first, second in itertools.combinations(range(len(members)), 2):
        bridges[first, second] = is_bridged(distances, members[first], members[second])
    return bool(connected_components(bridges, directed=False)[0] <= 1)


def _end(gram: np.ndarray, group: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The members of `group` that are nearest to the mean of `target`."""
    away = gram[group, group] - 2 * gram[np.ix_(group, target)].mean(axis=1)
    return group[np.argsort(away, kind="stable")[: max(2, round(END_SHARE * len(group)))]]


def _reach(gram: np.ndarray, group: np.ndarray, end: np.ndarray) -> float:
    """From a group's `end` to the rest of it; 0 if any of its members might lie as far off."""
    if len(group) < FEWEST_TO_REACH:
        return 0.0
    rest, own = np.setdiff1d(group, end), gram[np.ix_(group, group)]
    products = (own - own.mean(axis=0) - own.mean(axis=1)[:, None])[np.triu_indices(len(own), 1)]
    error = 2**0.5 * products.std() * (1 / len(end) + 1 / len(rest))
    reach = _between(gram, end, rest)
    return reach if reach**2 > REACH_ERRORS * error else 0.0


def _between(gram: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The distance between two means, without what each sample's own noise adds to it."""
    squared = -2 * gram[np.ix_(first, second)].mean()
    for group in (first, second):
        squared += gram[np.ix_(group, group)][np.triu_indices(len(group), 1)].mean()
    return float(np.sqrt(max(squared, 0)))
