"""How closely two collections of biclusters agree, cell by cell."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from gpuclust.study.incidence import axis_incidence, bicluster_numbers, members_of

if TYPE_CHECKING:
    from gpuclust.biclustering.result import BiclusterResult


class MatchScores(NamedTuple):
    """The mean best overlap of each true bicluster (recovery) and each found one (relevance)."""

    recovery: float
    relevance: float


def cell_jaccard(
    first: BiclusterResult | pd.DataFrame, second: BiclusterResult | pd.DataFrame
) -> pd.DataFrame:
    """For each pair of biclusters, the cells in both as a share of the cells in either.

    Each argument is a result or a members table (`bicluster`, `axis`, `name`). The biclusters
    of `first` index the rows, and those of `second` the columns.
    """
    tables = members_of(first), members_of(second)
    names = pd.Index(np.concatenate([table["name"] for table in tables])).unique()
    shared, cells_first, cells_second = np.ones((3, 1, 1))
    for axis in ("gene", "condition"):
        ours, theirs = (axis_incidence(table, axis, names) for table in tables)
        shared = shared * (ours @ theirs.T).toarray()
        cells_first = cells_first * ours.sum(axis=1)[:, None]
        cells_second = cells_second * theirs.sum(axis=1)
    jaccard = shared / np.maximum(cells_first + cells_second - shared, 1)
    return pd.DataFrame(jaccard, *map(bicluster_numbers, tables))


def match_scores(
    found: BiclusterResult | pd.DataFrame, truth: BiclusterResult | pd.DataFrame
) -> MatchScores:
    """Score biclusters against a known truth. Both scores are 0 when either side is empty.

    Parameters
    ----------
    found, truth : BiclusterResult or DataFrame
        Results, or members tables with the columns `bicluster`, `axis` and `name`.

    Returns
    -------
    MatchScores
        `recovery` is 1 when every true bicluster was found exactly, and `relevance` is 1 when
        every bicluster found is a true one.
    """
    jaccard = cell_jaccard(found, truth).to_numpy()
    if not jaccard.size:
        return MatchScores(0.0, 0.0)
    return MatchScores(float(jaccard.max(axis=0).mean()), float(jaccard.max(axis=1).mean()))
