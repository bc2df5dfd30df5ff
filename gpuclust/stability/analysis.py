"""Which clusters are real? The two stages of the paper, and the verdict."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from scipy.spatial.distance import squareform

from gpuclust.errors import InputError
from gpuclust.phrases import listed
from gpuclust.result import Rng
from gpuclust.runtime.execution import running
from gpuclust.stability.cohort import PAIR_BYTES, Cohort, check_k, load_cohort, subset_size
from gpuclust.stability.options import (
    Options,
    check_choice,
    check_count,
    check_fraction,
    resources_in,
)
from gpuclust.stability.results import KEstimate, StabilityResult
from gpuclust.stability.scores.intervals import interval_columns
from gpuclust.stability.scores.recovery import Details, score_clusters
from gpuclust.stability.subtypes import describe
from gpuclust.stability.subtypes.choose_k import K_RULES, choose_k
from gpuclust.stability.subtypes.groups import find_groups
from gpuclust.stability.subtypes.neighbours import FEWEST_SAMPLES
from gpuclust.stability.subtypes.reference import REFERENCES
from gpuclust.stability.subtypes.structure import Structure, find_structure
from gpuclust.stability.subtypes.verdict import NOT_TESTED, OUTLIER, judge_clusters
from gpuclust.stability.trees.linkage import checked_tree, cut_tree, tree_table
from gpuclust.stability.trees.partitions import renumbered, silhouettes

FRACTIONS = (0.85, 0.75, 0.5, 0.25)
REPLICATES = 100
MAX_K = 10
DEEPEST_TEST = 50


def cluster_stability(
    data: Any,
    k: int | None = None,
    *,
    fractions: Sequence[float] | None = None,
    replicates: int | None = None,
    verdict: bool = True,
    clusters: Any = None,
    tree: Any = None,
    max_k: int = MAX_K,
    k_rule: str | None = None,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> StabilityResult:
    """Cluster the samples, score each cluster on random subsets of the genes, and judge it.

    Parameters
    ----------
    data : array, DataFrame, CuPy array, sparse matrix or AnnData of shape (samples, genes)
        NaN is a missing value.
    k : int, optional
        Cut the tree into exactly this many clusters. By default k is estimated, outliers are set
        aside, and clusters that noise or continuous factors have blurred are mended.
    fractions : sequence of float, default (0.85, 0.75, 0.5, 0.25)
        The shares of the genes in a subset (the paper's d / p).
    replicates : int, default 100
        Subsets of each fraction (the paper's B).
    verdict : bool
        False computes the scores alone.
    clusters : sequence, Series or mapping, optional
        Your own cluster for each sample, to be scored. Subsets are clustered into as many.
    tree : array of shape (samples - 1, 4), optional
        Your own SciPy linkage matrix, to be cut at `k` and scored. Give the `metric` and `linkage`
        that made it, since subsets are clustered with them.
    max_k, k_rule
        As in `estimate_k`.
    rng : int, Generator or None
    **options
        `preset`, `metric`, `linkage`, `method`, `axis`, `scale`, `transform`, `top_genes`,
        `labels`, `batch`, `threads`, `memory` and the rest of `gpuclust.stability.options.Options`.

    Examples
    --------
    >>> data = np.random.default_rng(0).normal(size=(30, 300))
    >>> data[:10, :60] += 2
    >>> cluster_stability(data).clusters[["size", "verdict"]]
       size    verdict
    0    10  supported
    1    20  supported
    """
    k = None if k is None else check_count("k", k)
    replicates = check_count("replicates", REPLICATES if replicates is None else replicates)
    shares = np.ravel(FRACTIONS if fractions is None else fractions).tolist()
    if not shares or len(set(shares)) < len(shares):
        raise InputError(f"fractions must be one or more different numbers, not {fractions!r}")
    for fraction in shares:
        check_fraction(fraction)
    rule = _k_rule(k_rule, max_k, options)
    if clusters is not None and tree is not None:
        raise InputError("give either your own clusters or your own tree, not both")
    parameters = {"k": k, "fractions": shares, "replicates": replicates, "verdict": verdict}
    parameters |= {"max_k": max_k, "k_rule": rule, "references": REFERENCES}
    parameters |= {"own_clusters": clusters is not None, "own_tree": tree is not None}
    with running(**resources_in(options)):
        scores_alone = not verdict and (k is not None or clusters is not None)
        cohort = load_cohort(data, options, rng, PAIR_BYTES if scores_alone else 2 * PAIR_BYTES)
        for fraction in shares:
            subset_size(fraction, cohort)
        own_names = None
        if clusters is None:
            labels, tree = _given_clusters(cohort, k, tree)
        else:
            labels, own_names = _own_clusters(cohort, clusters, k)
        structure = choice = None
        divides = True
        if labels is None:
            choice = choose_k(cohort, max_k, rule, verdict and cohort.method.is_tree)
            cohort, structure = choice.cohort, choice.structure
            labels, tree = choice.labels, choice.tree
        elif verdict and len(cohort.names) >= FEWEST_SAMPLES:
            deepest = max(max_k, min(int(labels.max()) + 1, DEEPEST_TEST))
            structure = find_structure(*cohort.for_reference(), deepest, cohort.rng("reference"))
            divides = find_groups(structure, deepest, cohort.rng("gaps")).max() > 0
        core = cohort if choice is None else choice.core

        details = Details(labels, tree, cohort.method.is_tree) if verdict else None
        scores = score_clusters(core, labels, shares, replicates, details)
        table = scores.by_cluster
        table.insert(2, "verdict", [OUTLIER if n == 1 else NOT_TESTED for n in table["size"]])
        result = StabilityResult(
            run=cohort.record(**parameters),
            k=len(table),
            estimated=choice is not None,
            membership=cohort.membership(labels, None if choice is None else choice.kept),
            clusters=table if own_names is None else table.assign(name=own_names),
            scores=scores.by_fraction,
            tree=None if tree is None else tree_table(tree),
            k_evidence=None if structure is None else structure.evidence,
            k_similarity=None if choice is None else choice.similarity,
        )
        if details is None:
            return result
        result = _annotated(_detailed(result, core, details), cohort, options.get("labels"))
        if structure is None:
            return result
        return _judged(result, structure, divides, cohort.rng("verdict"))


def estimate_k(
    data: Any,
    *,
    max_k: int = MAX_K,
    k_rule: str | None = None,
    rng: Rng = 0,
    **options: Unpack[Options],
) -> KEstimate:
    """Estimate the number of clusters. It is 1 if data with no clusters divides as well.

    Parameters
    ----------
    data, rng, **options
        As in `cluster_stability`, which finds the same k.
    max_k : int
        The most clusters to consider.
    k_rule : {"reference", "ben-hur"}
        "reference" takes the k whose silhouette most exceeds that of data with no clusters.
        "ben-hur", the default of the preset "paper", takes the largest k at which the clusters of
        subsamples agree.
    """
    rule = _k_rule(k_rule, max_k, options)
    with running(**resources_in(options)):
        cohort = load_cohort(data, options, rng, 2 * PAIR_BYTES)
        if not cohort.method.takes_k:
            raise InputError("this method chooses k itself; give it to cluster_stability instead")
        choice = choose_k(cohort, max_k, rule, with_similarity=True)
        return KEstimate(
            run=cohort.record(max_k=max_k, k_rule=rule, references=REFERENCES),
            k=int(choice.labels.max()) + 1,
            membership=cohort.membership(choice.labels, choice.kept),
            k_evidence=choice.structure.evidence,
            k_similarity=choice.similarity,
        )


def _k_rule(rule: str | None, max_k: int, options: Options) -> str:
    check_count("max_k", max_k, 2)
    rule = rule or ("ben-hur" if options.get("preset") == "paper" else "reference")
    check_choice("k_rule", rule, K_RULES)
    return rule


def _own_clusters(cohort: Cohort, clusters: Any, k: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The user's clusters as labels, and the name of each."""
    own = cohort.matched(clusters).iloc[:, 0]
    if own.hasnans:
        absent = listed(cohort.names[own.isna()])
        raise InputError(f"no cluster is given for {absent}; give one, or remove them")
    if k not in (None, own.nunique()):
        raise InputError(f"k is {k}, but {own.nunique()} clusters are given; leave k out")
    return renumbered(own.to_numpy()), own.unique()


def _given_clusters(
    cohort: Cohort, k: int | None, tree: Any
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The labels and the tree, unless k has to be estimated first."""
    if tree is None and not cohort.method.takes_k:
        if k is not None:
            raise InputError("this method chooses the number of clusters itself; leave k out")
        return cohort.cluster(0)
    k = k or getattr(cohort.settings["method"], "n_clusters", None)
    if k is None:
        if tree is not None:
            raise InputError("give k to say where your tree is to be cut")
        return None, None
    check_k(k, cohort)
    if tree is None:
        return cohort.cluster(k)
    tree = checked_tree(tree, len(cohort.names))
    return cut_tree(tree, k), tree


def _detailed(result: StabilityResult, core: Cohort, details: Details) -> StabilityResult:
    """Add what the subsets said about samples, pairs and nodes."""
    kept = np.flatnonzero(result.membership["cluster"])
    widths = silhouettes(core.distances, details.labels[None])[0]
    firmness = describe.firmness(details.labels, details.affinity(), widths)
    # An outlier that was set aside belongs nowhere: its figures are 0, and it is not doubtful.
    filled = firmness.astype(float).set_axis(kept).reindex(result.membership.index, fill_value=0)
    consensus = squareform((details.together / details.subsets).astype(np.float32))
    np.fill_diagonal(consensus, 1)
    tree = result.tree
    if tree is not None and details.support is not None:
        tree = tree.assign(**interval_columns(["support"], [details.support.estimate()]))
    return replace(
        result,
        membership=result.membership.join(filled.astype(firmness.dtypes)),
        clusters=result.clusters.assign(
            silhouette=np.bincount(details.labels, widths) / details.sizes
        ),
        tree=tree,
        consensus=consensus,
        consensus_samples=kept[details.shown],
    )


def _annotated(result: StabilityResult, cohort: Cohort, given: Any) -> StabilityResult:
    """Add marker genes, and the annotations with their tests."""
    labels = result.membership["cluster"].to_numpy() - 1
    markers = describe.marker_genes(cohort.values, labels, cohort.features)
    levels = cohort.values[:, cohort.features.get_indexer(markers["gene"])]
    largest = np.finfo(np.float32).max
    levels = levels.clip(-largest, largest).astype(np.float32)
    result = replace(result, markers=markers, marker_levels=levels)
    if cohort.settings["axis"] == "genes":
        return result
    classes = annotations = cohort.prepared.labels
    if given is not None and not isinstance(given, str):
        annotations = cohort.matched(given)  # Has the numeric columns too.
    if classes is not None:
        table = classes.rename(columns={"sample": "sample label"}).reset_index(drop=True)
        result = replace(result, labels=result.membership[["sample"]].join(table))
    if annotations is None:
        return result
    tests = describe.associations(annotations, labels, cohort.rng("associations"))
    return replace(result, associations=tests)


def _judged(
    result: StabilityResult, structure: Structure, divides: bool, rng: np.random.Generator
) -> StabilityResult:
    labels = result.membership["cluster"].to_numpy() - 1
    jaccard = result.clusters["jaccard"].to_numpy()
    verdicts = judge_clusters(structure, labels, jaccard, divides, rng)
    return replace(result, clusters=result.clusters.assign(**verdicts))
