"""The clusters that are to be scored, and those that the user's k, tree or labels decide."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.data.labels import class_columns
from gpuclust.errors import InputError
from gpuclust.phrases import listed
from gpuclust.randomness import stream
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.subtypes.groups import find_groups
from gpuclust.stability.subtypes.neighbours import FEWEST_SAMPLES
from gpuclust.stability.subtypes.structure import Structure, find_structure
from gpuclust.stability.trees.linkage import checked_tree, cut_tree
from gpuclust.stability.trees.methods import Method
from gpuclust.stability.trees.partitions import renumbered

DEEPEST_TEST = 50


@dataclass(frozen=True)
class Division:
    """The `labels` and `tree` that `method` is held to, for the `core` of a `cohort`.

    Attributes
    ----------
    kept
        Which of the cohort are in the core, the rest being outliers. None unless k was estimated.
    own_names
        The user's name for each cluster.
    structure, divides
        The comparison with data that has no clusters, and whether it finds more than one.
    similarity
        Ben-Hur's distributions.
    steps, findings
        What has to be added to the record of the run.
    """

    cohort: Cohort
    core: Cohort
    method: Method
    labels: np.ndarray
    tree: np.ndarray | None
    kept: np.ndarray | None = None
    own_names: np.ndarray | None = None
    structure: Structure | None = None
    divides: bool = True
    similarity: pd.DataFrame | None = None
    steps: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()

    def membership(self) -> pd.DataFrame:
        """Each sample's cluster from 1, or 0 for an outlier."""
        table = self.cohort.membership(self.labels, self.kept)
        if self.own_names is not None:
            table["cluster_name"] = pd.Series(self.own_names[self.labels], dtype=object)
        return table


def given_division(
    cohort: Cohort, method: Method, k: int | None, clusters: Any, tree: Any
) -> Division | None:
    """The clusters that the arguments of `cluster_stability` decide, unless k must be estimated."""
    if clusters is not None:
        own, notes = _own_clusters(cohort, clusters, k)
        labels = renumbered(own.to_numpy())
        return Division(
            cohort, cohort, method, labels, None, own_names=own.unique(), findings=notes
        )
    if tree is None and not method.takes_k:
        if k is not None:
            raise InputError("this method chooses the number of clusters itself; leave k out")
        return Division(cohort, cohort, method, *cohort.cluster(method, 0))
    k = k or method.own_k
    if k is None:
        if tree is not None:
            raise InputError("give k to say where your tree is to be cut")
        return None
    cohort.check_k(k)
    if tree is None:
        return Division(cohort, cohort, method, *cohort.cluster(method, k))
    tree = checked_tree(tree, len(cohort.names))
    return Division(cohort, cohort, method, cut_tree(tree, k), tree)


def against_reference(division: Division, max_k: int, seed: int) -> Division:
    """Compare a given division's cohort with data that has no clusters, if it is large enough."""
    if len(division.cohort.names) < FEWEST_SAMPLES:
        return division
    deepest = max(max_k, min(int(division.labels.max()) + 1, DEEPEST_TEST))
    structure, groups = search_groups(division.cohort, deepest, seed)
    return replace(division, structure=structure, divides=bool(groups.max() > 0))


def search_groups(cohort: Cohort, max_k: int, seed: int) -> tuple[Structure, np.ndarray]:
    """The comparison with data that has no clusters, and the groups that it bears out."""
    structure = find_structure(*cohort.for_reference(), max_k, stream(seed, "reference"))
    return structure, find_groups(structure, max_k, stream(seed, "gaps"))


def _own_clusters(
    cohort: Cohort, clusters: Any, k: int | None
) -> tuple[pd.Series, tuple[str, ...]]:
    """Each sample's cluster by the user's name for it, and how the samples were matched."""
    table, notes = cohort.matched(clusters)
    titled = table.loc[:, table.columns.str.lower() == "cluster"]
    choices = [each for each in (titled, table, class_columns(table)) if each.shape[1] == 1]
    if not choices:
        raise InputError(
            f"the clusters have several columns ({listed(table.columns)}); name the one to be "
            "scored 'cluster'"
        )
    own = choices[0].iloc[:, 0]
    if table.shape[1] > 1 and titled.empty:
        notes.append(f"Took the column {own.name!r}, the only one that groups the {cohort.axis}.")
    if own.hasnans:
        absent = listed(cohort.names[own.isna()])
        raise InputError(f"no cluster is given for {absent}; give one, or remove them")
    if k not in (None, own.nunique()):
        raise InputError(f"k is {k}, but {own.nunique()} clusters are given; leave k out")
    return own, tuple(f"Your clusters: {note}" for note in notes)
