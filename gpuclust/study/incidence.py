"""Memberships as sparse 0/1 matrices, so that every overlap count is one product."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from gpuclust.errors import InputError

if TYPE_CHECKING:
    from gpuclust.biclustering.result import BiclusterResult


def incidence(groups: ArrayLike, items: ArrayLike, shape: tuple[int, int]) -> sparse.csr_array:
    """A groups x items matrix with 1 for each pair given. A position of -1 is left out."""
    groups, items = np.asarray(groups, dtype=np.int64), np.asarray(items, dtype=np.int64)
    known = (groups >= 0) & (items >= 0)
    ones = np.ones(known.sum(), dtype=np.int32)
    return binary(sparse.csr_array((ones, (groups[known], items[known])), shape=shape))


def binary(counts: sparse.csr_array) -> sparse.csr_array:
    """1 wherever `counts` is positive."""
    return (counts > 0).astype(np.int32)


def members_of(biclusters: BiclusterResult | pd.DataFrame) -> pd.DataFrame:
    """The members table of a result, or a table like it from anywhere else."""
    members = (
        biclusters if isinstance(biclusters, pd.DataFrame) else getattr(biclusters, "members", None)
    )
    if members is None or not {"bicluster", "axis", "name"} <= set(members.columns):
        raise InputError(
            "expected biclusters: give the result of find_biclusters, "
            "or a table with the columns bicluster, axis and name"
        )
    return members.astype({"name": str})


def bicluster_numbers(members: pd.DataFrame) -> pd.Index:
    """The biclusters in order of first appearance, which is best first."""
    return pd.Index(members["bicluster"].unique(), name="bicluster")


def axis_incidence(members: pd.DataFrame, axis: str, names: pd.Index) -> sparse.csr_array:
    """Biclusters x `names`, for the "gene" or "condition" axis."""
    numbers, rows = bicluster_numbers(members), members[members["axis"] == axis]
    return incidence(
        numbers.get_indexer(rows["bicluster"]),
        names.get_indexer(rows["name"]),
        (len(numbers), len(names)),
    )
