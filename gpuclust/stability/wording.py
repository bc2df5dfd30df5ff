"""Results in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from gpuclust.phrases import counted, listed
from gpuclust.stability.subtypes.structure import STRUCTURE_ALPHA
from gpuclust.stability.subtypes.verdict import NOT_TESTED, OUTLIER, SUPPORTED

if TYPE_CHECKING:
    from gpuclust.result import Result
    from gpuclust.stability.results import (
        BootstrapResult,
        ConsensusResult,
        KEstimate,
        NoiseResult,
        StabilityResult,
    )

MOST_ROWS = 16
STRONG_ASSOCIATION = 0.5
METHOD_FAILS = (
    "The data has clusters, but this method only peels off single samples; try Ward linkage."
)


def headline(result: StabilityResult) -> str:
    """How many clusters, and which of them are supported."""
    if result.estimated and result.k == 1:
        return _no_clusters(result)
    verdicts = result.clusters.set_index("cluster")["verdict"]
    samples = _counted(result, len(result.leaves))
    opening = f"The {samples} were divided into {counted(result.k, 'cluster')}, as asked"
    if result.estimated:
        opening = f"The {samples} fall into {result.k} clusters"
    if (verdicts == NOT_TESTED).any():
        return f"{opening}. They were scored, but not tested against data with no clusters."
    good = verdicts.index[verdicts == SUPPORTED].astype(str).tolist()
    if len(good) == result.k:
        return f"{opening}, and {'both' if result.k == 2 else 'all'} are supported."
    if not good:
        return f"{opening}, but none is supported."
    if len(good) == 1:
        return f"{opening}. Only cluster {good[0]} is supported."
    return f"{opening}. Clusters {', '.join(good[:-1])} and {good[-1]} are supported."


def summary(result: StabilityResult) -> str:
    """The headline, what qualifies it, and the clusters."""
    lines = [headline(result), *_association(result), *_caveats(result)]
    if result.estimated and result.k == 1:
        return "\n".join(lines)
    if "doubtful" in result.membership and result.k > 1:
        in_clusters = result.clusters["cluster"][result.clusters["verdict"] != OUTLIER]
        samples = result.membership[result.membership["cluster"].isin(in_clusters)]
        if len(doubtful := samples["sample"][samples["doubtful"]].tolist()) > 0:
            lines.append(f"Doubtful members: {listed(doubtful)}.")
    columns = ["cluster", "size", "verdict", "stability", "adjusted", "jaccard"]
    lines += ["", _table(result.clusters[columns])]
    if "evidence" in result.clusters:
        reasons = result.clusters.head(MOST_ROWS).groupby("evidence", sort=False)["cluster"]
        lines += ["", *(f"{', '.join(map(str, which))}: {reason}" for reason, which in reasons)]
    lines += [
        "",
        "stability: how often the cluster returns exactly from a subset of the "
        f"{'samples' if _noun(result) == 'gene' else 'genes'}; adjusted: the same, allowing for "
        "its size; jaccard: its mean overlap with the best match.",
    ]
    return "\n".join(lines)


def estimate_summary(result: KEstimate) -> str:
    """The estimate, and the evidence for each k."""
    sizes = result.membership["cluster"][lambda cluster: cluster > 0].value_counts().sort_index()
    answer = f"k = {result.k}: clusters of {', '.join(map(str, sizes))} {_noun(result)}s."
    agreement = result.k_similarity.groupby("k")["jaccard"].median().rename("median_jaccard")
    table = result.k_evidence[["k", "silhouette", "reference", "p_value"]].join(agreement, on="k")
    answer = _no_clusters(result) if result.k == 1 else answer
    return "\n".join([answer, *_caveats(result), "", _table(table, 3)])


def consensus_summary(result: ConsensusResult) -> str:
    """The least ambiguous k, and a warning against reading too much into it."""
    best = result.pac.iloc[result.pac["pac"].argmin()]
    return (
        f"The consensus is least ambiguous at k = {best['k']:.0f} (PAC {best['pac']:.2f}).\n"
        "Data with no clusters can have a low PAC too; cluster_stability tests for that.\n\n"
        + _table(result.pac, 3)
    )


def bootstrap_summary(result: BootstrapResult) -> str:
    """The largest nodes with a high AU value."""
    nodes = result.tree.iloc[:-1]
    firm = nodes[nodes["au"] >= 0.95].sort_values("size", ascending=False, kind="stable")
    answer = f"{len(firm)} of the tree's {counted(len(nodes), 'node')} have AU of 0.95 or more."
    table = firm[["size", "height", "au", "bp"]].reset_index(names="merge")
    return answer if firm.empty else f"{answer}\n\n{_table(table, 3)}"


def noise_summary(result: NoiseResult) -> str:
    """The two indices, overall and for each cluster."""
    return (
        f"Under noise of standard deviation {result.noise:.3g}, {result.r_index:.0%} of the pairs "
        f"in a cluster stay together (R-index), and {result.d_index:.1f} {_noun(result)}s are lost "
        f"or gained (D-index).\n\n{_table(result.clusters)}"
    )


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


def _noun(result: Result) -> str:
    return "gene" if result.run.parameters.get("axis") == "genes" else "sample"


def _counted(result: Result, number: int) -> str:
    return counted(number, _noun(result))


def _table(table: pd.DataFrame, digits: int = 2) -> str:
    text = table.head(MOST_ROWS).to_string(index=False, float_format=f"{{:.{digits}f}}".format)
    return text if len(table) <= MOST_ROWS else f"{text}\n... and {len(table) - MOST_ROWS} more"
