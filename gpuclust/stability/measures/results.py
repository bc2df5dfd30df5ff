"""What consensus clustering, the bootstrap and the noise indices return."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.phrases import counted, excerpt
from gpuclust.result import Result
from gpuclust.stability.results import noun_of
from gpuclust.stability.trees.newick import newick


@dataclass(frozen=True, repr=False, eq=False)
class ConsensusResult(Result):
    """Consensus clustering for k = 2, 3, ...

    Attributes
    ----------
    membership
        ``sample``, and for each k a column ``k2``, ``k3``, ... with the consensus clusters.
        Genes that have symbols add ``symbol``.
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
        best = self.pac.iloc[self.pac["pac"].argmin()]
        return (
            f"The consensus is least ambiguous at k = {best['k']:.0f} (PAC {best['pac']:.2f}).\n"
            "Data with no clusters can have a low PAC too; cluster_stability tests for that.\n\n"
            + excerpt(self.pac, 3)
        )


@dataclass(frozen=True, repr=False, eq=False)
class BootstrapResult(Result):
    """AU and BP values for every node of a tree.

    Attributes
    ----------
    samples
        ``sample``: the leaves. Genes that have symbols add ``symbol``.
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
        nodes = self.tree.iloc[:-1]
        firm = nodes[nodes["au"] >= 0.95].sort_values("size", ascending=False, kind="stable")
        answer = f"{len(firm)} of the tree's {counted(len(nodes), 'node')} have AU of 0.95 or more."
        table = firm[["size", "height", "au", "bp"]].reset_index(names="merge")
        return answer if firm.empty else f"{answer}\n\n{excerpt(table, 3)}"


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
        return (
            f"Under noise of standard deviation {self.noise:.3g}, {self.r_index:.0%} of the pairs "
            f"in a cluster stay together (R-index), and {self.d_index:.1f} {noun_of(self)}s are "
            f"lost or gained (D-index).\n\n{excerpt(self.clusters)}"
        )
