"""What the clusters mean: how firmly each sample belongs, marker genes, and known annotations."""

from typing import Any

import numpy as np
import pandas as pd

from gpuclust.data.labels import class_columns, is_measurement
from gpuclust.data.robust import known_mean
from gpuclust.runtime.execution import slices
from gpuclust.stability.trees.partitions import adjusted_rand, cross_table, indicators, renumbered

MARKERS_PER_CLUSTER = 20
FIRM_CONFIDENCE = 0.5
FIRM_LEAD = 0.4
PERMUTATIONS = 999


def firmness(labels: np.ndarray, affinity: np.ndarray, widths: np.ndarray) -> pd.DataFrame:
    """Each sample's confidence in its own cluster and in the next best, and its silhouette."""
    each = np.arange(len(labels))
    own, others = affinity[each, labels], affinity.copy()
    others[each, labels] = 0
    second = others.max(axis=1)
    return pd.DataFrame(
        {
            "confidence": own,
            "second_cluster": np.where(second > 0, others.argmax(axis=1) + 1, 0),
            "second_confidence": second,
            "silhouette": widths,
            "doubtful": (own < FIRM_CONFIDENCE) | (own - second < FIRM_LEAD) | (widths < 0),
        }
    )


def marker_genes(values: np.ndarray, labels: np.ndarray, genes: pd.Index) -> pd.DataFrame:
    """Each cluster's genes of largest effect against the other clusters, up or down."""
    members = indicators(labels).T
    blocks = slices(values.shape[1], max(1, 2**20 // len(values)))
    effect, inside, outside = np.concatenate([_effects(values[:, at], members) for at in blocks], 2)
    best = np.argsort(-np.abs(effect), axis=1, kind="stable")[:, :MARKERS_PER_CLUSTER]
    cluster, place = np.nonzero(np.take_along_axis(effect, best, axis=1))
    at = cluster, best[cluster, place]
    return pd.DataFrame(
        {
            "cluster": cluster + 1,
            "gene": genes[at[1]].to_numpy(),
            "effect": effect[at],
            "mean_inside": inside[at],
            "mean_outside": outside[at],
        }
    )


def _effects(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Cohen's d and the two means, each clusters x genes. d is 0 if a side has too few values."""
    known = ~np.isnan(values)
    centre = known_mean(values, 0)
    centred = np.where(known, values - centre, 0)
    count, total = members @ known, members @ centred
    rest = count.sum(axis=0) - count
    inside, outside = (
        total / np.maximum(count, 1),
        (total.sum(axis=0) - total) / np.maximum(rest, 1),
    )
    squares = members.sum(axis=0) @ np.square(centred)
    within = np.maximum(squares - count * inside**2 - rest * outside**2, 1e-6 * squares)
    sd = np.sqrt(within / np.maximum(count + rest - 2, 1))
    measured = (count >= np.maximum(2, members.sum(axis=1, keepdims=True) / 2)) & (rest >= 2)
    effect = np.where(measured & (sd > 0), (inside - outside) / np.where(sd > 0, sd, 1), 0)
    return np.stack([effect, inside + centre, outside + centre])


def associations(
    annotations: pd.DataFrame, labels: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame | None:
    """Test each annotation against the clusters, strongest first. Identifiers cannot be tested."""
    rows = []
    for name, column in annotations.items():
        known = column.notna().to_numpy() & (labels >= 0)
        column, clusters = column[known], renumbered(labels[known])
        if column.nunique() < 2 or clusters.max() < 1:
            continue
        if is_measurement(column):
            test = _test_numbers(pd.to_numeric(column).to_numpy(float), clusters)
        elif not class_columns(column.to_frame()).empty:
            test = _test_classes(renumbered(column.to_numpy()), clusters, rng)
        else:
            continue
        rows.append({"annotation": name, **test, "samples": len(column)})
    if not rows:
        return None
    return pd.DataFrame(rows).sort_values("strength", ascending=False, ignore_index=True)


def _test_classes(
    classes: np.ndarray, clusters: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    """Chi-squared by permutation, as small clusters spoil its usual tail. Cramer's V is corrected
    for what chance gives, so that a column with many classes does not win by that alone."""
    table = cross_table(clusters, classes)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(classes)
    chi_squared = (np.square(table - expected) / expected).sum()
    as_large = 1
    for batch in slices(PERMUTATIONS, 111):
        shuffled = rng.permuted(np.tile(clusters, (batch.stop - batch.start, 1)), axis=1)
        chance = (np.square(cross_table(shuffled, classes) - expected) / expected).sum(axis=(1, 2))
        as_large += (chance >= chi_squared - 1e-9).sum()
    usual = (table.shape[0] - 1) * (table.shape[1] - 1) * len(classes) / (len(classes) - 1)
    most = len(classes) * (min(table.shape) - 1)
    return {
        "measure": "Cramer's V",
        "strength": np.sqrt(np.clip((chi_squared - usual) / max(most - usual, 1e-9), 0, 1)),
        "adjusted_rand": adjusted_rand(table),
        "p_value": as_large / (1 + PERMUTATIONS),
    }


def _test_numbers(numbers: np.ndarray, clusters: np.ndarray) -> dict[str, Any]:
    """Kruskal and Wallis's test, and the correlation ratio of the ranks corrected for chance."""
    from scipy import stats  # A slow import, which most runs do not need.

    groups = [numbers[clusters == cluster] for cluster in range(clusters.max() + 1)]
    # Different texts can spell one number, and SciPy refuses numbers that are all the same.
    statistic = stats.kruskal(*groups).statistic if np.ptp(numbers) else 0.0
    freedom = len(groups) - 1
    return {
        "measure": "rank correlation ratio",
        "strength": np.sqrt(
            np.clip((statistic - freedom) / max(len(numbers) - 1 - freedom, 1), 0, 1)
        ),
        "adjusted_rand": np.nan,
        # kruskal's own is NaN in perfectly matched groups, if their statistic rounds to below 0.
        "p_value": stats.chi2.sf(statistic, freedom),
    }
