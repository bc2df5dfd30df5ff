"""Cluster stability scores and SAMBA biclustering for gene expression data."""

from importlib import import_module
from typing import TYPE_CHECKING

from gpuclust.backends import backend_name
from gpuclust.errors import BackendError, GpuclustError, InputError
from gpuclust.version import __version__

# A public name is imported on first use, so that `import gpuclust` and `--help` are quick.
# Each is listed twice: here for type checkers, and in _MODULES for Python.
if TYPE_CHECKING:
    from gpuclust.biclustering.analysis import find_biclusters as find_biclusters
    from gpuclust.biclustering.result import BiclusterResult as BiclusterResult
    from gpuclust.biclustering.samba.control import random_graph_control as random_graph_control
    from gpuclust.biclustering.samba.exact import exact_bicliques as exact_bicliques
    from gpuclust.biclustering.samba.exact import exact_subgraphs as exact_subgraphs
    from gpuclust.biclustering.samba.exact import weighted_graph as weighted_graph
    from gpuclust.biclustering.samba.null import binomial_tail as binomial_tail
    from gpuclust.biclustering.samba.null import binomial_tail_bound as binomial_tail_bound
    from gpuclust.data.simulate import simulate_cohort as simulate_cohort
    from gpuclust.io import read_labels as read_labels
    from gpuclust.io import read_matrix as read_matrix
    from gpuclust.io import read_source as read_source
    from gpuclust.io.readers.gene_sets import read_gene_sets as read_gene_sets
    from gpuclust.io.results.export import export as export
    from gpuclust.io.results.folder import load as load
    from gpuclust.io.results.write_back import add_to_anndata as add_to_anndata
    from gpuclust.stability.analysis import cluster_stability as cluster_stability
    from gpuclust.stability.analysis import estimate_k as estimate_k
    from gpuclust.stability.measures.bootstrap import multiscale_bootstrap as multiscale_bootstrap
    from gpuclust.stability.measures.consensus import consensus_clustering as consensus_clustering
    from gpuclust.stability.measures.noise import noise_indices as noise_indices
    from gpuclust.stability.measures.results import BootstrapResult as BootstrapResult
    from gpuclust.stability.measures.results import ConsensusResult as ConsensusResult
    from gpuclust.stability.measures.results import NoiseResult as NoiseResult
    from gpuclust.stability.results import KEstimate as KEstimate
    from gpuclust.stability.results import StabilityResult as StabilityResult
    from gpuclust.study import annotate as annotate
    from gpuclust.study import correspondence as correspondence
    from gpuclust.study import enrich as enrich
    from gpuclust.study import match_scores as match_scores

_MODULES = {
    "random_graph_control": "biclustering.samba.control",
    "exact_bicliques": "biclustering.samba.exact",
    "exact_subgraphs": "biclustering.samba.exact",
    "weighted_graph": "biclustering.samba.exact",
    "binomial_tail": "biclustering.samba.null",
    "binomial_tail_bound": "biclustering.samba.null",
    "find_biclusters": "biclustering.analysis",
    "BiclusterResult": "biclustering.result",
    "annotate": "study",
    "correspondence": "study",
    "enrich": "study",
    "match_scores": "study",
    "read_labels": "io",
    "read_matrix": "io",
    "read_source": "io",
    "export": "io.results.export",
    "load": "io.results.folder",
    "read_gene_sets": "io.readers.gene_sets",
    "add_to_anndata": "io.results.write_back",
    "simulate_cohort": "data.simulate",
    "cluster_stability": "stability.analysis",
    "estimate_k": "stability.analysis",
    "multiscale_bootstrap": "stability.measures.bootstrap",
    "consensus_clustering": "stability.measures.consensus",
    "noise_indices": "stability.measures.noise",
    "BootstrapResult": "stability.measures.results",
    "ConsensusResult": "stability.measures.results",
    "KEstimate": "stability.results",
    "NoiseResult": "stability.measures.results",
    "StabilityResult": "stability.results",
}

__all__ = ["BackendError", "GpuclustError", "InputError", "__version__", "backend_name"]
__all__ += _MODULES

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__():
        return sorted(__all__)
