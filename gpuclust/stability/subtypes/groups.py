"""How many groups does a clustered cohort have, and who is in them?"""

from functools import cache

import numpy as np
from scipy.spatial.distance import squareform

from gpuclust.stability.subtypes.bridges import is_continuum
from gpuclust.stability.subtypes.consolidation import consolidated
from gpuclust.stability.subtypes.gaps import (
    GRADIENT_SEPARATION,
    Gap,
    gradient_reach,
    measure_gap,
    separations,
)
from gpuclust.stability.subtypes.structure import STRUCTURE_ALPHA, Structure
from gpuclust.stability.trees.linkage import build_tree, cut_trees
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER, without_strays

# The factors by which a split must beat both a gradient and chance, to count as clear.
NARROW_MARGIN, WIDE_MARGIN, WIDEST_MARGIN = 1.05, 1.25, 1.75
KEPT_EXCESS = 0.85
PLAIN_SILHOUETTE = 2


def find_groups(structure: Structure, max_k: int, rng: np.random.Generator) -> np.ndarray:
    """Each sample's group under Ward's linkage, at the k that fits best. -1 is an outlier."""
    labels = np.zeros(len(structure.core), np.int32)
    if structure.is_clustered:
        labels = _best_cut(structure, min(max_k, len(labels)), rng)
    return np.where(structure.place >= 0, labels[structure.place], -1)


def _best_cut(structure: Structure, max_k: int, rng: np.random.Generator) -> np.ndarray:
    """Start at the k whose silhouette is furthest above the reference, then follow the gaps.

    Further splits are made while they leave a clear gap, because the silhouette is a mean over
    samples and hardly notices a small cluster. Last splits that leave no gap are undone. If no
    split leaves a clear gap, or the clusters all run into each other, k is 1.
    """
    distances = structure.distances
    tree = build_tree("ward", squareform(distances, checks=False))
    cuts = cut_trees(tree[None], range(1, max_k + 1))[0]
    squared = np.square(distances) if structure.noisy else None

    @cache
    def cut(k: int) -> np.ndarray:
        return cuts[k - 1] if squared is None else consolidated(squared, cuts[k - 1])

    def parts(k: int) -> np.ndarray:
        """The two clusters that appear at k."""
        before, after = cuts[k - 2], cuts[k - 1]
        return np.unique(after[before == before[np.argmax(before != after)]])

    @cache
    def gap(k: int) -> Gap | None:
        """None if the split only sheds a stray sample or two."""
        first, second = (np.flatnonzero(cut(k) == part) for part in parts(k))
        if min(len(first), len(second)) < SMALLEST_CLUSTER:
            return None
        return measure_gap(distances, first, second, rng)

    def is_clear(k: int, plain: bool) -> bool:
        """Among many splits of a gradient one may look clear. So unless the structure is `plain`,
        one of the new clusters must stand well clear of all the others."""
        if (split := gap(k)) is None:
            return False
        if plain:
            return split.separation > NARROW_MARGIN * split.bar
        nearest = separations(distances, cut(k), k)[parts(k)].min(axis=1)
        return nearest.max() > WIDE_MARGIN * split.bar

    evidence = structure.evidence.set_index("k")
    excess = evidence["silhouette"] - evidence["reference"]
    k = start = int(excess[evidence["p_value"] <= STRUCTURE_ALPHA].idxmax())
    for further in filter(gap, range(start + 1, max_k + 1)):
        margin = NARROW_MARGIN
        if structure.noisy:
            # Consolidation fits a split to the noise, and to minor programmes within a cluster.
            borne_out = excess.get(further, 0) >= KEPT_EXCESS * excess[start]
            margin = WIDE_MARGIN if borne_out else WIDEST_MARGIN
        if (split := gap(further)) and split.separation <= margin * split.bar:
            break
        k = further
    while k > 1 and not (
        (last := gap(k)) and last.separation > max(GRADIENT_SEPARATION, last.chance)
    ):
        k -= 1
    best = evidence.loc[start]
    plain = k == 2 or best["silhouette"] >= PLAIN_SILHOUETTE * best["reference"]
    if not any(is_clear(split, plain) for split in range(k, 1, -1)):
        return cuts[0]
    labels = without_strays(cut(k) if squared is None else _rejoined(distances, squared, cut(k)))
    return cuts[0] if is_continuum(distances, labels) else labels


def _rejoined(distances: np.ndarray, squared: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Join clusters with no gap between them, which noise can put on different branches."""
    while True:
        sizes = np.maximum(np.bincount(labels), 1)
        margins = separations(distances, labels) / gradient_reach(sizes, sizes[:, None])
        if margins.min() > 1:
            return labels
        first, second = np.unravel_index(margins.argmin(), margins.shape)
        labels = consolidated(squared, np.where(labels == second, first, labels))
