"""A methods paragraph from a run's real settings, and the Python call that repeats the run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from gpuclust.biclustering.analysis import find_biclusters
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.phrases import counted
from gpuclust.result import Result
from gpuclust.stability.analysis import cluster_stability, estimate_k
from gpuclust.stability.measures.bootstrap import multiscale_bootstrap
from gpuclust.stability.measures.consensus import consensus_clustering
from gpuclust.stability.measures.results import BootstrapResult, ConsensusResult
from gpuclust.stability.results import KEstimate, StabilityResult
from gpuclust.stability.subtypes import ben_hur, verdict

REFERENCES = {
    "Ben-Hur et al. 2002": "Ben-Hur A, Elisseeff A, Guyon I (2002). A stability based method for "
    "discovering structure in clustered data. Pacific Symposium on Biocomputing, 6-17.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate. Journal of the Royal Statistical Society B 57, 289-300.",
    "Monti et al. 2003": "Monti S, Tamayo P, Mesirov J, Golub T (2003). Consensus clustering. "
    "Machine Learning 52, 91-118.",
    "Smolkin and Ghosh 2003": "Smolkin M, Ghosh D (2003). Cluster stability scores for microarray "
    "data in cancer studies. BMC Bioinformatics 4, 36.",
    "Suzuki and Shimodaira 2006": "Suzuki R, Shimodaira H (2006). Pvclust: an R package for "
    "assessing the uncertainty in hierarchical clustering. Bioinformatics 22, 1540-1542.",
    "Tanay et al. 2002": "Tanay A, Sharan R, Shamir R (2002). Discovering statistically "
    "significant biclusters in gene expression data. Bioinformatics 18 Suppl. 1, S136-S144.",
}
FUNCTIONS: dict[type, Callable[..., Any]] = {
    BiclusterResult: find_biclusters,
    BootstrapResult: multiscale_bootstrap,
    ConsensusResult: consensus_clustering,
    KEstimate: estimate_k,
    StabilityResult: cluster_stability,
}
PROPER_NAMES = {
    "euclidean": "Euclidean",
    "manhattan": "Manhattan",
    "canberra": "Canberra",
    "correlation": "Pearson correlation",
    "spearman": "Spearman correlation",
    "ward": "Ward's linkage",
    "diana": "divisive analysis (DIANA)",
    "kmeans": "k-means",
    "pam": "partitioning around medoids",
}


@dataclass(frozen=True)
class Methods:
    """The paragraph, and the works that it cites."""

    text: str
    references: list[str]


def describe(result: Result) -> Methods:
    """What was done, as the methods section of a paper would say it."""
    run = result.run
    analysis = _biclustering(result) if isinstance(result, BiclusterResult) else _clustering(result)
    steps = "; ".join(step[:1].lower() + step[1:].rstrip(".") for step in run.steps)
    text = " ".join(
        [
            f"A matrix of {counted(run.shape[1], 'gene')} and {counted(run.shape[0], 'sample')} "
            f"was analysed with gpuclust {run.version} (seed {run.seed}).",
            *([f"Preparation: {steps}."] if steps else []),
            *analysis,
        ]
    )
    return Methods(text, [reference for cited, reference in REFERENCES.items() if cited in text])


def python_call(result: Result) -> str:
    """The call that gives `result` again from the same data."""
    function, settings = FUNCTIONS[type(result)], result.run.parameters
    accepted = inspect.signature(function).parameters
    given = {
        key: repr(value) for key, value in settings.items() if key in accepted and value is not None
    }
    if settings.get("method") not in (None, "kmeans", "pam"):
        given["method"] = "method"
    # What the caller supplied is named, not spelled out.
    given |= {own: own for own in ("clusters", "tree") if settings.get(f"own_{own}")}
    if getattr(result, "labels", None) is not None:
        given["labels"] = "labels"
    arguments = [
        "data",
        *(f"{key}={value}" for key, value in given.items()),
        f"rng={result.run.seed}",
    ]
    return f"gpuclust.{function.__name__}({', '.join(arguments)})"


def _clustering(result: Result) -> Iterator[str]:
    settings = result.run.parameters
    things, features = ("genes", "samples") if settings["axis"] == "genes" else ("samples", "genes")
    method, linkage = settings["method"], settings["linkage"]
    how = PROPER_NAMES.get(method or linkage, method or f"{linkage} linkage")
    if method in (None, "pam"):
        how += f" on {PROPER_NAMES.get(settings['metric'], settings['metric'])} distance"
    if settings.get("own_clusters") or settings.get("own_tree"):
        yield f"The clusters were given; resampled data was clustered by {how}."
    else:
        yield f"The {things} were clustered by {how}."

    if isinstance(result, ConsensusResult):
        resampled = {"samples": things, "genes": features}.get(
            settings["resample"], "samples and genes"
        )
        yield (
            f"Consensus matrices (Monti et al. 2003) for k = 2 to {settings['max_k']} came from "
            f"{settings['replicates']:,} subsets of {settings['fraction']:.0%} of the {resampled}."
        )
    elif isinstance(result, BootstrapResult):
        scales = settings["scales"]
        yield (
            "Approximately unbiased (AU) values came from the multiscale bootstrap (Suzuki and "
            f"Shimodaira 2006), with {settings['replicates']:,} resamples of the {features} at "
            f"each of {len(scales)} sizes from {min(scales):g} to {max(scales):g} times the data."
        )
    elif isinstance(result, KEstimate):
        yield _choice_of_k(result, things)
    elif isinstance(result, StabilityResult):
        fractions = ", ".join(f"{100 * fraction:g}%" for fraction in settings["fractions"])
        yield (
            _choice_of_k(result, things)
            if result.estimated
            else f"There were k = {result.k} clusters."
        )
        yield (
            f"Stability (Smolkin and Ghosh 2003) is the share of {settings['replicates']:,} random "
            f"subsets of the {features}, at each fraction kept ({fractions}), in which a cluster "
            "reappeared exactly."
        )
        if "evidence" in result.clusters:
            yield (
                f"A cluster was called supported if clustering explained more of the {things} "
                f"than in {settings['references']} random rotations of themselves, which keep the "
                f"covariances of the {features} but have no clusters; if a significant gap parted "
                "it from its nearest cluster, at their facing ends too; and if its mean Jaccard "
                f"overlap over the subsets was at least {verdict.LEAST_JACCARD}."
            )


def _choice_of_k(result: StabilityResult | KEstimate, things: str) -> str:
    settings = result.run.parameters
    rule = (
        f"the mean silhouette against that of {settings['references']} random rotations of the "
        "data, and the gaps between clusters"
    )
    if settings["k_rule"] == "ben-hur":
        rule = (
            f"the agreement of {ben_hur.BEN_HUR_PAIRS} pairs of subsamples, each with "
            f"{ben_hur.BEN_HUR_FRACTION:.0%} of the {things} (Ben-Hur et al. 2002)"
        )
    outliers = int((result.membership["cluster"] == 0).sum())
    aside = f", after setting aside {counted(outliers, 'outlier')}" if outliers else ""
    return (
        f"The number of clusters, k = {result.k}, was chosen from 1 to {settings['max_k']} by "
        f"{rule}{aside}."
    )


def _biclustering(result: BiclusterResult) -> Iterator[str]:
    settings = result.run.parameters
    seeds = (
        f"the heaviest {counted(settings['seeds_kept'], 'biclique').removeprefix('1 ')} of "
        f"{settings['min_seed_size']} to "
        f"{settings['max_seed_size']} conditions for each gene and condition, among each gene's "
        f"{settings['max_degree']} strongest responses"
    )
    if settings["preset"] == "paper":
        weights = "binomial weights"
        if settings["weighting"] == "likelihood":
            p_c = settings.get("chosen_p_c", settings["p_c"])
            weights = f"likelihood weights (p_c = {p_c}, {settings['null']} null model)"
        yield (
            f"Biclusters were found by SAMBA (Tanay et al. 2002) in the "
            f"{'signed' if settings['signed'] else 'unsigned'} graph of levels beyond "
            f"±{settings['threshold']:g}, with {weights}. Local improvement started from {seeds}. "
            f"A bicluster was dropped if over {settings['overlap']:.0%} of its cells lay in a "
            "better one. The p-values allow for the search."
        )
    else:
        yield (
            f"Biclusters were seeded as in SAMBA (Tanay et al. 2002), from {seeds}, and refined on "
            "graded expression levels. Modules of co-expressed genes were added by a search among "
            "each gene's nearest neighbours. Only biclusters that were significant after allowing "
            "for the search (p ≤ 0.01) were kept."
        )
    if (enrichment := result.enrichment) is not None:
        yield (
            f"Their genes, together and by sign, were tested against the {enrichment.sets:,} sets "
            f"of {enrichment.source} that hold {enrichment.min_size} to {enrichment.max_size} "
            "measured genes, by the hypergeometric tail with the measured genes as background, at "
            f"a false discovery rate of {enrichment.max_q:g} (Benjamini and Hochberg 1995)."
        )
    if result.annotation is not None:
        yield (
            "A class was proposed for the unannotated genes of a bicluster if over "
            "{min_share:.0%} of its annotated genes had it, with p < {max_p:g}; this was "
            "cross-validated by hiding {hidden:.0%} of the annotated genes, {runs} times."
        ).format(**result.annotation.parameters)
