"""Is each cluster real? It must beat the reference, stand apart from its neighbours, and return."""

import numpy as np
import pandas as pd

from gpuclust.runtime.execution import current
from gpuclust.stability.subtypes.bridges import is_bridged
from gpuclust.stability.subtypes.gaps import Gap, measure_gap, separations
from gpuclust.stability.subtypes.structure import STRUCTURE_ALPHA, Structure
from gpuclust.stability.trees.partitions import SMALLEST_CLUSTER

SUPPORTED, NOT_SUPPORTED, OUTLIER, NOT_TESTED = (
    "supported",
    "not supported",
    "outlier",
    "not tested",
)
# Hennig reads a mean Jaccard overlap below this as no pattern at all.
LEAST_JACCARD = 0.6
GAP_ALPHA = 0.05


def judge_clusters(
    structure: Structure,
    labels: np.ndarray,
    jaccard: np.ndarray,
    divides: bool,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """One row a cluster: its verdict, the gap to its nearest neighbour, and the reason.

    `divides` is whether the rule for k finds more than one cluster.
    """
    sizes = np.bincount(labels[labels >= 0])
    members = [np.flatnonzero(labels[structure.core] == c) for c in range(len(sizes))]
    apart = separations(structure.distances, labels[structure.core], len(sizes))
    pairs = [tuple(sorted(pair)) for pair in enumerate(apart.argmin(axis=1).tolist())]
    tested = sorted({pair for pair in pairs if np.isfinite(apart[pair])})

    def measure(task: tuple[tuple[int, ...], np.random.Generator]) -> Gap:
        (first, second), stream = task
        return measure_gap(structure.distances, members[first], members[second], stream)

    measured = current().map(measure, zip(tested, rng.spawn(len(tested)), strict=True))
    gaps, rows = dict(zip(tested, measured, strict=True)), []
    for cluster, size in enumerate(sizes):
        nearest, gap = int(apart[cluster].argmin()), gaps.get(pairs[cluster])
        if size == 1:
            verdict, reason = OUTLIER, "One alone is not a cluster."
        elif (structure.place[labels == cluster] < 0).all():
            verdict, reason = OUTLIER, "Its members are far from everything, and from each other."
        elif size < SMALLEST_CLUSTER:
            verdict, reason = NOT_SUPPORTED, "It is too small to tell from chance."
        elif len(members[cluster]) < SMALLEST_CLUSTER:
            verdict, reason = NOT_SUPPORTED, "Without replicates and outliers it is too small."
        else:
            verdict, reason = _weigh(structure, gap, nearest + 1, jaccard[cluster])
        if verdict == SUPPORTED and not divides:
            verdict, reason = NOT_SUPPORTED, "No clear gap divides the cohort as a whole."
        elif verdict == SUPPORTED and is_bridged(
            structure.distances, members[cluster], members[nearest]
        ):
            verdict = NOT_SUPPORTED
            reason = f"It runs into cluster {nearest + 1}, as the parts of one continuum do."
        rows.append(
            {
                "verdict": verdict,
                "nearest": nearest + 1 if gap else 0,
                "separation": gap.separation if gap else 0.0,
                "p_value": max(gap.p_value, structure.p_value) if gap else 1.0,
                "evidence": reason,
            }
        )
    return pd.DataFrame(rows)


def _weigh(structure: Structure, gap: Gap | None, nearest: int, jaccard: float) -> tuple[str, str]:
    if not structure.is_clustered:
        return NOT_SUPPORTED, (
            f"Data with no clusters can divide as well (p = {structure.p_value:.2f}; "
            f"clusters need {STRUCTURE_ALPHA})."
        )
    if gap is None:
        return NOT_SUPPORTED, "There is no other cluster for it to stand apart from."
    if gap.separation <= gap.gradient:
        return NOT_SUPPORTED, (
            f"No gap parts it from cluster {nearest} (separation {gap.separation:.1f}; "
            f"a smooth gradient can reach {gap.gradient:.1f})."
        )
    figures = f"cluster {nearest} (separation {gap.separation:.1f}, p = {gap.p_value:.2f})"
    if gap.p_value > GAP_ALPHA:
        return NOT_SUPPORTED, f"Chance could make its gap from {figures}."
    overlap = f"under resampling (mean overlap {jaccard:.2f})"
    if jaccard < LEAST_JACCARD:
        return NOT_SUPPORTED, f"It stands apart from {figures}, but falls apart {overlap}."
    return SUPPORTED, f"It stands apart from its nearest, {figures}, and returns {overlap}."
