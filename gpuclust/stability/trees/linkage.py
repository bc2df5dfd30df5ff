"""Trees as SciPy linkage matrices: building them, cutting them and finding their shared nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import fastcluster
import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.runtime.compiled import compiled
from gpuclust.stability.trees.diana import diana

COLUMNS = ("left", "right", "height", "size")
Linkage = Literal[
    "ward", "average", "complete", "single", "weighted", "centroid", "median", "diana"
]
LINKAGES = get_args(Linkage)


def sample_count(condensed: np.ndarray) -> int:
    """The number of samples behind a condensed distance matrix."""
    return math.isqrt(2 * len(condensed)) + 1


def build_tree(linkage: str, condensed: np.ndarray, k: int | None = None) -> np.ndarray:
    """The tree of contiguous float64 distances, which are overwritten.

    With `k`, the tree need only be right down to its cut into k clusters.
    """
    if linkage == "diana":
        samples = sample_count(condensed)
        return diana(condensed, samples, k or samples)
    return fastcluster.linkage(condensed, linkage, preserve_input=False)


def checked_tree(tree: Any, samples: int) -> np.ndarray:
    """A copy of the user's linkage matrix, if it is a tree of this many samples."""
    tree = np.array(tree, float, order="C")
    if tree.shape == (samples - 1, 4) and np.isfinite(tree).all():
        children = tree[:, :2]
        if np.array_equal(np.sort(children, axis=None), np.arange(2 * samples - 2)) and np.all(
            children.max(axis=1) < samples + np.arange(samples - 1)
        ):
            sizes = np.concatenate([np.ones(samples), tree[:, 3]])
            if np.array_equal(sizes[children.astype(int)].sum(axis=1), tree[:, 3]):
                return tree
    raise InputError(
        f"the tree is not a linkage matrix of {samples} samples; give what "
        f"scipy.cluster.hierarchy.linkage returns, of shape ({samples - 1}, 4)"
    )


def tree_table(tree: np.ndarray) -> pd.DataFrame:
    """A linkage matrix with named columns."""
    return pd.DataFrame(
        {
            name: column if name == "height" else column.astype(np.int64)
            for name, column in zip(COLUMNS, tree.T, strict=True)
        }
    )


def cut_trees(trees: np.ndarray, ks: Sequence[int]) -> np.ndarray:
    """Undo the last k - 1 merges of each tree, which gives k clusters even under ties.

    Returns labels of shape (trees, ks, samples), from 0 in order of first appearance.
    """
    samples = trees.shape[1] + 1
    labels = np.empty((len(trees), len(ks), samples), np.int32)
    _cut(trees, np.array(ks, np.int64), labels, np.empty((2, 2 * samples), np.int32))
    return labels


def cut_tree(tree: np.ndarray, k: int) -> np.ndarray:
    """The labels of one tree at one k."""
    return cut_trees(tree[None], [k])[0, 0]


@compiled
def _cut(trees: np.ndarray, ks: np.ndarray, labels: np.ndarray, scratch: np.ndarray) -> None:
    samples = labels.shape[2]
    root, number = scratch[0], scratch[1]
    for tree in range(len(trees)):
        for cut in range(len(ks)):
            for node in range(2 * samples):
                root[node], number[node] = node, -1
            for merge in range(samples - ks[cut] - 1, -1, -1):
                root[int(trees[tree, merge, 0])] = root[samples + merge]
                root[int(trees[tree, merge, 1])] = root[samples + merge]
            seen = 0
            for sample in range(samples):
                if number[root[sample]] < 0:
                    number[root[sample]] = seen
                    seen += 1
                labels[tree, cut, sample] = number[root[sample]]


@dataclass(frozen=True)
class Nodes:
    """A tree's nodes as runs of its leaf order, so that another tree is matched in linear time.

    This is Day's algorithm. No two right children start at one place and no two left children end
    at one place, so a run's two ends name the only two nodes that it can be.
    """

    first: np.ndarray
    size: np.ndarray
    by_end: np.ndarray

    @classmethod
    def of(cls, tree: np.ndarray) -> "Nodes":
        samples = len(tree) + 1
        size = [1] * samples + tree[:, 3].astype(int).tolist()
        first = [0] * len(size)
        by_end = np.full((2, samples), len(size) - 1)
        for merge, (left, right) in reversed(list(enumerate(tree[:, :2].astype(int).tolist()))):
            first[left] = first[samples + merge]
            first[right] = first[left] + size[left]
            if right >= samples:
                by_end[0, first[right]] = right
            if left >= samples:
                by_end[1, first[right] - 1] = left
        return cls(np.array(first), np.array(size), by_end)

    @property
    def leaf_order(self) -> np.ndarray:
        """The samples from left to right."""
        return np.argsort(self.first[: self.by_end.shape[1]])

    def found_in(self, trees: np.ndarray) -> np.ndarray:
        """Whether each of `trees` has each merge's set of samples: shape (trees, merges)."""
        found = np.zeros(trees.shape[:2], np.bool_)
        _match(trees, self.first, self.size, self.by_end, np.stack([self.first] * 2), found)
        return found


@compiled
def _match(
    trees: np.ndarray,
    first: np.ndarray,
    size: np.ndarray,
    by_end: np.ndarray,
    ends: np.ndarray,
    found: np.ndarray,
) -> None:
    samples = trees.shape[1] + 1
    for tree in range(len(trees)):
        for merge in range(samples - 1):
            left, right = int(trees[tree, merge, 0]), int(trees[tree, merge, 1])
            low = ends[0, left] if ends[0, left] < ends[0, right] else ends[0, right]
            high = ends[1, left] if ends[1, left] > ends[1, right] else ends[1, right]
            ends[0, samples + merge], ends[1, samples + merge] = low, high
            if high - low + 1 == trees[tree, merge, 3]:
                for node in (by_end[0, low], by_end[1, high]):
                    if first[node] == low and size[node] == high - low + 1:
                        found[tree, node - samples] = True
