"""What the stability analyses return."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.result import Result
from gpuclust.stability import wording
from gpuclust.stability.trees.newick import newick


@dataclass(frozen=True, repr=False, eq=False)
class StabilityResult(Result):
    """Clusters, their stability scores and the verdict on each.

    With ``verdict=False`` only `membership` (two columns), `clusters`, `scores` and `tree`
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
        (0: none), ``second_confidence``, ``silhouette`` and ``doubtful``.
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
        (Cohen's d against the other clusters, signed), ``mean_inside`` and ``mean_outside``.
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

    def headline(self) -> str:
        """The answer in a sentence or two."""
        return wording.headline(self)

    def summary(self) -> str:
        """The answer in plain words, then each cluster with its evidence."""
        return wording.summary(self)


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
        return wording.estimate_summary(self)


@dataclass(frozen=True, repr=False, eq=False)
class ConsensusResult(Result):
    """Consensus clustering for k = 2, 3, ...

    Attributes
    ----------
    membership
        ``sample``, and for each k a column ``k2``, ``k3``, ... with the consensus clusters.
    matrices
        Shape (number of k, samples, samples): how often two samples share a cluster, among the
        resamples that hold both.
    pac
        One row a k: ``k``, ``pac`` (the share of pairs with a consensus between 0.1 and 0.9) and
        ``area`` (under the CDF).
    cdf
        ``k``, ``consensus`` and ``share`` (of the pairs at or below that consensus).
    """

    membership: pd.DataFrame
    matrices: np.ndarray
    pac: pd.DataFrame
    cdf: pd.DataFrame

    def matrix(self, k: int) -> pd.DataFrame:
        """The consensus matrix for `k` clusters, samples x samples."""
        ks, samples = self.pac["k"].tolist(), self.membership["sample"].tolist()
        if k not in ks:
            raise InputError(f"the consensus covers k = {ks[0]} to {ks[-1]}, not {k}")
        return pd.DataFrame(self.matrices[ks.index(k)], index=samples, columns=samples)

    def summary(self) -> str:
        """The least ambiguous k, then PAC for each."""
        return wording.consensus_summary(self)


@dataclass(frozen=True, repr=False, eq=False)
class BootstrapResult(Result):
    """AU and BP values for every node of a tree.

    Attributes
    ----------
    samples
        ``sample``: the leaves.
    tree
        One row a merge: SciPy's ``left``, ``right``, ``height`` and ``size``, then ``au``, ``bp``
        and their standard errors ``au_se`` and ``bp_se``.
    """

    samples: pd.DataFrame
    tree: pd.DataFrame

    @property
    def linkage_matrix(self) -> np.ndarray:
        """The tree as `scipy.cluster.hierarchy` takes it."""
        return self.tree.iloc[:, :4].to_numpy(float)

    def newick(self) -> str:
        """The tree in Newick format, each node labelled AU/BP."""
        labels = [f"{au:.3f}/{bp:.3f}" for au, bp in self.tree[["au", "bp"]].to_numpy()]
        return newick(self.linkage_matrix, self.samples["sample"].tolist(), labels)

    def summary(self) -> str:
        """How many nodes have an AU value of 0.95 or more, and the largest of them."""
        return wording.bootstrap_summary(self)


@dataclass(frozen=True, repr=False, eq=False)
class NoiseResult(Result):
    """McShane's indices of how clusters stand up to added noise.

    Attributes
    ----------
    noise
        The standard deviation of the noise.
    r_index, d_index
        Over all clusters: the share of pairs that stay together, and the number of samples lost or
        gained against the best matching new clusters.
    membership
        ``sample`` and ``cluster``.
    clusters
        ``cluster``, ``size``, ``r_index``, ``omissions``, ``additions`` and ``d_index``.
    """

    k: int
    noise: float
    r_index: float
    d_index: float
    membership: pd.DataFrame
    clusters: pd.DataFrame

    def summary(self) -> str:
        """The overall indices, then each cluster's."""
        return wording.noise_summary(self)
