"""Give clusters their names, their markers and their verdicts: the tables of a result."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from gpuclust.data.names import symbols_of
from gpuclust.randomness import stream
from gpuclust.result import RunInfo
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.results import StabilityResult
from gpuclust.stability.scores.intervals import interval_columns
from gpuclust.stability.scores.recovery import Details, Scores
from gpuclust.stability.subtypes import describe
from gpuclust.stability.subtypes.division import Division
from gpuclust.stability.subtypes.verdict import NOT_TESTED, OUTLIER, judge_clusters
from gpuclust.stability.trees.linkage import tree_table
from gpuclust.stability.trees.partitions import silhouettes


def tabulate(division: Division, scores: Scores, run: RunInfo) -> StabilityResult:
    """The result that holds the clusters and their scores, with no verdict."""
    table = scores.by_cluster.copy()
    table.insert(2, "verdict", [OUTLIER if size == 1 else NOT_TESTED for size in table["size"]])
    return StabilityResult(
        run=run.noting(steps=division.steps, findings=division.findings),
        k=len(table),
        estimated=division.kept is not None,
        membership=division.membership(),
        clusters=table if division.own_names is None else table.assign(name=division.own_names),
        scores=scores.by_fraction,
        tree=None if division.tree is None else tree_table(division.tree),
        k_evidence=None if division.structure is None else division.structure.evidence,
        k_similarity=division.similarity,
    )


def with_details(result: StabilityResult, core: Cohort, details: Details) -> StabilityResult:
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


def with_markers(result: StabilityResult, cohort: Cohort, given: Any) -> StabilityResult:
    """Add marker genes, and the annotations with their tests."""
    labels = result.membership["cluster"].to_numpy() - 1
    markers = describe.marker_genes(cohort.values, labels, cohort.features)
    markers["symbol"] = symbols_of(
        markers["gene"], cohort.symbols if cohort.axis == "samples" else None
    )
    levels = cohort.values[:, cohort.features.get_indexer(markers["gene"])]
    largest = np.finfo(np.float32).max
    levels = levels.clip(-largest, largest).astype(np.float32)
    result = replace(result, markers=markers, marker_levels=levels)
    if cohort.axis == "genes":
        return result
    classes = annotations = cohort.classes
    if given is not None and not isinstance(given, str):
        annotations = cohort.matched(given)[0]  # Has the numeric columns too.
    if classes is not None:
        table = classes.rename(columns={"sample": "sample label"}).reset_index(drop=True)
        result = replace(result, labels=result.membership[["sample"]].join(table))
    if annotations is None:
        return result
    tests = describe.associations(annotations, labels, stream(result.run.seed, "associations"))
    return replace(result, associations=tests)


def with_verdicts(result: StabilityResult, division: Division) -> StabilityResult:
    """Add each cluster's verdict, if the cohort was compared with data that has no clusters."""
    if division.structure is None:
        return result
    labels = result.membership["cluster"].to_numpy() - 1
    jaccard, rng = result.clusters["jaccard"].to_numpy(), stream(result.run.seed, "verdict")
    verdicts = judge_clusters(division.structure, labels, jaccard, division.divides, rng)
    return replace(result, clusters=result.clusters.assign(**verdicts))
