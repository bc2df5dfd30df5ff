"""Do the biclusters' conditions agree with classes that are already known?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gpuclust.biclustering.result import BiclusterResult
from gpuclust.errors import InputError
from gpuclust.options import Count, checked
from gpuclust.randomness import Rng, resolve_rng
from gpuclust.study.incidence import axis_incidence, bicluster_numbers, incidence, members_of
from gpuclust.study.tails import log10_tail

MATCHED_BELOW = -3.0  # log10 p


@dataclass(frozen=True, eq=False, repr=False)
class Correspondence:
    """How well each bicluster's conditions fall into one known class.

    Attributes
    ----------
    table : DataFrame
        One row a bicluster: `bicluster`, its commonest `class`, how many are `in_class` of its
        labelled `conditions`, the `class_size`, and `log10_p`.
    reference : ndarray of shape (shuffles, biclusters)
        The same `log10_p` with the labels shuffled, which keeps the sizes of the classes.
    """

    table: pd.DataFrame
    reference: np.ndarray

    def summary(self) -> str:
        """The outcome in plain words."""
        if self.table.empty:
            return "There are no biclusters to compare with the known classes."
        matched = self.table[self.table["log10_p"] < MATCHED_BELOW]
        found = (
            f"{len(matched)} of the {len(self.table)} best biclusters match a known class at "
            f"p < {10**MATCHED_BELOW:g} (classes matched: {matched['class'].nunique()})."
        )
        if not self.reference.size:
            return found
        return f"{found} With shuffled labels, {(self.reference < MATCHED_BELOW).mean():.1%} do."

    __repr__ = summary


@checked
def correspondence(
    result: BiclusterResult | pd.DataFrame,
    labels: pd.Series,
    *,
    best: Count | None = 100,
    shuffles: Count = 100,
    rng: Rng = 0,
) -> Correspondence:
    """The paper's correspondence p-value of each bicluster, with a random-label reference.

    The p-value is the chance that as many conditions, drawn at random, hold at least as many of
    the bicluster's commonest class. It does not allow for choosing that class; the reference does.

    Parameters
    ----------
    result : BiclusterResult or DataFrame
        A result, or a members table (`bicluster`, `axis`, `name`), best first.
    labels : Series
        The class of each condition, indexed by name. Conditions without one are left out.
    best : int or None
        How many biclusters to judge. None judges all.
    shuffles : int
        How often the labels are shuffled for the reference.
    rng : int, Generator or None

    Returns
    -------
    Correspondence
    """
    members, labels = members_of(result), _known_labels(result, labels)
    codes, names = pd.factorize(labels.astype(str), sort=True)
    groups = axis_incidence(members, "condition", labels.index)[:best]
    if groups.shape[0] and not groups.nnz:
        raise InputError(
            "the labels name none of the biclusters' conditions; index them by condition name"
        )

    def judge(classes: np.ndarray) -> pd.DataFrame:
        shape = (len(labels), len(names))
        return commonest_class(groups, incidence(np.arange(len(labels)), classes, shape))

    found, generator = judge(codes), np.random.default_rng(resolve_rng(rng))
    reference = np.empty((shuffles, len(found)))
    for row in reference:
        row[:] = judge(generator.permutation(codes))["log10_p"]
    table = pd.DataFrame(
        {
            "bicluster": bicluster_numbers(members)[:best],
            "class": np.where(found["size"] > 0, names[found["class"]], ""),
            "in_class": found["in_class"],
            "conditions": found["size"],
            "class_size": np.bincount(codes)[found["class"]],
            "log10_p": found["log10_p"],
        }
    )
    return Correspondence(table, reference)


def _known_labels(result: BiclusterResult | pd.DataFrame, labels: pd.Series) -> pd.Series:
    """The labels of the conditions that were analysed and have one."""
    if isinstance(labels, pd.DataFrame) and labels.shape[1] != 1:
        raise InputError(f"labels has {labels.shape[1]} columns; choose one, as in labels['type']")
    labels = labels.iloc[:, 0] if isinstance(labels, pd.DataFrame) else pd.Series(labels)
    labels = labels.dropna().rename(index=str)
    if labels.index.has_duplicates:
        repeated = labels.index[labels.index.duplicated()][0]
        raise InputError(f"the labels name condition {repeated!r} twice; keep one label for each")
    if not isinstance(result, pd.DataFrame):
        labels = labels[labels.index.isin(result.conditions)]
    if labels.empty:
        raise InputError("the labels name none of the conditions; index them by condition name")
    return labels


def commonest_class(groups: sparse.csr_array, classes: sparse.csr_array) -> pd.DataFrame:
    """Each group's most abundant class and its hypergeometric tail. Ties go to the smaller class.

    `groups` is groups x items and `classes` is items x classes. The columns are `group`, `class`
    (both positions), `in_class`, the group's `size` and `log10_p`.
    """
    class_sizes, sizes = classes.sum(axis=0), groups.sum(axis=1)
    smallest_first = np.argsort(class_sizes, kind="stable")
    counts = (groups @ classes).toarray()[:, smallest_first]
    best, hits = smallest_first[counts.argmax(axis=1)], counts.max(axis=1).astype(np.int64)
    return pd.DataFrame(
        {
            "group": np.arange(len(best)),
            "class": best,
            "in_class": hits,
            "size": sizes,
            "log10_p": log10_tail(hits, sizes, class_sizes[best], classes.shape[0]),
        }
    )
