"""What `cluster_stability` and `estimate_k` return, and how it reads in plain words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.phrases import MOST_ROWS, counted, excerpt, listed
from gpuclust.result import Result
from gpuclust.stability.subtypes.choose_k import METHOD_FAILS
from gpuclust.stability.subtypes.structure import STRUCTURE_ALPHA
from gpuclust.stability.subtypes.verdict import NOT_TESTED, OUTLIER, SUPPORTED
from gpuclust.stability.trees.newick import newick

STRONG_ASSOCIATION = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class StabilityResult(Result):
    """Clusters, their stability scores and the verdict on each.

    With ``verdict=False`` only `membership` (without figures), `clusters`, `scores` and `tree`
    (without support) are filled in. Each score ``x`` has a 95% Monte Carlo interval in the columns
    ``x_low`` and ``x_high``. When genes are clustered, read "gene" for "sample" and the reverse.

    Attributes
    ----------
    k
        The number of clusters, outliers that were set aside not counted. 1 means no clusters.
    estimated
        Whether `k` was estimated rather than given.
    membership
        One row a sample, in input order: ``sample``, ``cluster`` (0: set aside as an outlier),
        ``confidence`` (how often it stays with its cluster's other members), ``second_cluster``
        (0: none), ``second_confidence``, ``silhouette`` and ``doubtful``. Your own clusters add
        ``cluster_name``, and genes that have symbols add ``symbol``.
    clusters
        One row a cluster: ``cluster``, ``size``, ``verdict`` ("supported", "not supported",
        "outlier" or "not tested"), the scores averaged over the fractions, ``silhouette``,
        the ``nearest`` cluster (0: none) and the ``separation`` from it, ``p_value`` (against the
        reference with no clusters) and ``evidence`` (a sentence). Your own clusters keep
        their ``name``.
    scores
        One row a cluster and fraction of the genes: ``cluster``, ``size``, ``fraction``,
        ``stability``, ``adjusted``, ``contained`` and ``jaccard``.
    tree
        One row a merge: SciPy's ``left``, ``right``, ``height`` and ``size``, and ``support`` (the
        share of gene subsets whose tree has that node). Its leaves are `leaves`. None for a method
        that builds no tree.
    k_evidence
        One row a k: ``k``, ``silhouette``, the no-cluster ``reference`` (its mean) with
        ``reference_low`` and ``reference_high`` (its central 95%); the share of the variance
        ``explained``, ``reference_explained``, and the ``p_value`` of that share.
    k_similarity
        Ben-Hur's distributions, one row a k and pair of subsamples: ``k``, ``jaccard`` and
        ``fowlkes_mallows``. None when k was given.
    consensus
        How often two samples share a cluster, over all gene subsets.
    consensus_samples
        The positions in `membership` of the samples in `consensus`, in the order of the tree's
        leaves. Large cohorts are thinned evenly.
    markers
        The genes that best set each cluster apart, best first: ``cluster``, ``gene``, ``effect``
        (Cohen's d against the other clusters, signed), ``mean_inside``, ``mean_outside`` and the
        gene's ``symbol``.
    marker_levels
        Prepared levels, one row a sample of `membership` and one column a row of `markers`.
    labels
        ``sample`` and the annotation columns, in the order of `membership`.
    associations
        One row an annotation, strongest first: ``annotation``, ``measure``, ``strength`` (0 to 1),
        ``adjusted_rand`` (for categories), ``p_value`` and ``samples``.
    """

    k: int
    estimated: bool
    membership: pd.DataFrame
    clusters: pd.DataFrame
    scores: pd.DataFrame
    tree: pd.DataFrame | None = None
    k_evidence: pd.DataFrame | None = None
    k_similarity: pd.DataFrame | None = None
    consensus: np.ndarray | None = None
    consensus_samples: np.ndarray | None = None
    markers: pd.DataFrame | None = None
    marker_levels: np.ndarray | None = None
    labels: pd.DataFrame | None = None
    associations: pd.DataFrame | None = None

    @property
    def leaves(self) -> list[str]:
        """The samples in the tree: those not set aside, in input order."""
        return self.membership["sample"][self.membership["cluster"] > 0].tolist()

    @property
    def outliers(self) -> list[str]:
        """The samples that were set aside."""
        return self.membership["sample"][self.membership["cluster"] == 0].tolist()

    @property
    def linkage_matrix(self) -> np.ndarray:
        """The tree as `scipy.cluster.hierarchy` takes it."""
        if self.tree is None:
            raise InputError("this clustering method builds no tree; use a linkage to get one")
        return self.tree.iloc[:, :4].to_numpy(float)

    def newick(self) -> str:
        """The tree in Newick format, each node labelled with its support."""
        support = None if self.tree is None else self.tree.get("support")
        labels = None if support is None else [f"{share:.3f}" for share in support]
        return newick(self.linkage_matrix, self.leaves, labels)

    def title_of(self, cluster: int) -> str:
        """A cluster's number, with your own name for it if you gave the clusters."""
        if "name" not in self.clusters:
            return str(cluster)
        return f"{cluster} ({self.clusters['name'].iloc[cluster - 1]!r})"

    def headline(self) -> str:
        """The answer in a sentence or two."""
        if self.estimated and self.k == 1:
            return _no_clusters(self)
        verdicts = self.clusters.set_index("cluster")["verdict"]
        samples = _counted(self, len(self.leaves))
        opening = f"The {samples} were divided into {counted(self.k, 'cluster')}, as asked"
        if self.estimated:
            opening = f"The {samples} fall into {self.k} clusters"
        if (verdicts == NOT_TESTED).any():
            return f"{opening}. They were scored, but not tested against data with no clusters."
        good = [self.title_of(cluster) for cluster in verdicts.index[verdicts == SUPPORTED]]
        if len(good) == self.k:
            return f"{opening}, and {'both' if self.k == 2 else 'all'} are supported."
        if not good:
            return f"{opening}, but none is supported."
        if len(good) == 1:
            return f"{opening}. Only cluster {good[0]} is supported."
        return f"{opening}. Clusters {', '.join(good[:-1])} and {good[-1]} are supported."

    def summary(self) -> str:
        """The answer in plain words, then each cluster with its evidence."""
        lines = [self.headline(), *_association(self), *_caveats(self)]
        if self.estimated and self.k == 1:
            return "\n".join(lines)
        if "doubtful" in self.membership and self.k > 1:
            in_clusters = self.clusters["cluster"][self.clusters["verdict"] != OUTLIER]
            samples = self.membership[self.membership["cluster"].isin(in_clusters)]
            if len(doubtful := samples["sample"][samples["doubtful"]].tolist()) > 0:
                lines.append(f"Doubtful members: {listed(doubtful)}.")
        columns = ["cluster", "name", "size", "verdict", "stability", "adjusted", "jaccard"]
        lines += ["", excerpt(self.clusters.filter(columns))]
        if "evidence" in self.clusters:
            reasons = self.clusters.head(MOST_ROWS).groupby("evidence", sort=False)["cluster"]
            lines += ["", *(f"{', '.join(map(str, which))}: {reason}" for reason, which in reasons)]
        lines += [
            "",
            "stability: how often the cluster returns exactly from a subset of the "
            f"{'samples' if noun_of(self) == 'gene' else 'genes'}; adjusted: the same, allowing "
            "for its size; jaccard: its mean overlap with the best match.",
        ]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False, eq=False)
class KEstimate(Result):
    """The estimated number of clusters.

    Attributes
    ----------
    k
        Outliers are not counted. 1 means that the data show no clusters.
    membership
        ``sample`` and ``cluster`` at that k; 0 is an outlier that was set aside.
    k_evidence, k_similarity
        As in `StabilityResult`.
    """

    k: int
    membership: pd.DataFrame
    k_evidence: pd.DataFrame
    k_similarity: pd.DataFrame

    def summary(self) -> str:
        """The answer in plain words, then the evidence for each k."""
        sizes = self.membership["cluster"][lambda cluster: cluster > 0].value_counts().sort_index()
        answer = f"k = {self.k}: clusters of {', '.join(map(str, sizes))} {noun_of(self)}s."
        agreement = self.k_similarity.groupby("k")["jaccard"].median().rename("median_jaccard")
        table = self.k_evidence[["k", "silhouette", "reference", "p_value"]].join(agreement, on="k")
        answer = _no_clusters(self) if self.k == 1 else answer
        return "\n".join([answer, *_caveats(self), "", excerpt(table, 3)])


def _no_clusters(result: StabilityResult | KEstimate) -> str:
    assert result.k_evidence is not None
    samples = _counted(result, int((result.membership["cluster"] > 0).sum()))
    p_value = result.k_evidence["p_value"].min()
    if METHOD_FAILS in result.run.findings:
        return f"The {samples} were not divided (k = 1). {METHOD_FAILS}"
    if p_value > STRUCTURE_ALPHA:
        return (
            f"No clusters (k = 1): the {samples} do not divide clearly better than data made to "
            f"have none (p = {p_value:.2f}; clusters need {STRUCTURE_ALPHA})."
        )
    return (
        f"No clusters (k = 1): the {samples} have some structure, such as a gradient or groups "
        "that overlap, but no clear gap divides them. Give k to score a division anyway."
    )


def _caveats(result: StabilityResult | KEstimate) -> list[str]:
    lines = []
    if outliers := result.membership["sample"][result.membership["cluster"] == 0].tolist():
        lines.append(f"Set aside {counted(len(outliers), 'outlier')}: {listed(outliers)}.")
    parameters = result.run.parameters
    if getattr(result, "estimated", True) and result.k == parameters["max_k"]:
        lines.append(f"{result.k} is the most that was tried (max_k), so there may be more.")
    return lines


def _association(result: StabilityResult) -> list[str]:
    if result.associations is None:
        return []
    tests = result.associations
    clear = tests[tests["p_value"] <= max(0.05 / len(tests), 0.001)]
    best = (tests if clear.empty else clear).iloc[0]
    chance = "p <= 0.001" if best["p_value"] <= 0.001 else f"p = {best['p_value']:.2g}"
    figures = f"{best['annotation']!r} ({best['measure']} {best['strength']:.2f}, {chance})"
    if clear.empty:
        return [f"The clusters follow no annotation; the nearest is {figures}."]
    if best["strength"] < STRONG_ASSOCIATION:
        return [f"The clusters are loosely related to {figures}."]
    return [f"The clusters follow {figures}. If that is technical, they are a batch effect."]


def noun_of(result: Result) -> str:
    """What was clustered."""
    return "gene" if result.run.parameters.get("axis") == "genes" else "sample"


def _counted(result: Result, number: int) -> str:
    return counted(number, noun_of(result))
