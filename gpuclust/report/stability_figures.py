"""The figures of a stability analysis, other than its tree.

Each takes the `ax` to draw on, or makes a figure of its own, and returns the axes.
"""

from __future__ import annotations

from typing import Literal, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from gpuclust.data.names import shown_names
from gpuclust.errors import InputError
from gpuclust.options import check
from gpuclust.report import drawing
from gpuclust.report.dendrogram import clustered_things, display_order, member_names, sample_tracks
from gpuclust.report.tracks import cluster_track, draw_tracks, run_edges
from gpuclust.stability.measures.results import ConsensusResult
from gpuclust.stability.results import KEstimate, StabilityResult

Part = TypeVar("Part")

MOST_MARKERS = 48
MOST_CURVES = 10
MOST_CONSENSUS_SAMPLES = 600
MARKS = "osD^vP<X>*"
Score = Literal["stability", "adjusted", "contained", "jaccard"]
SCORE_NAMES = {
    "stability": "Subsets in which it reappears exactly",
    "adjusted": "Stability adjusted for size",
    "contained": "Subsets in which it stays together",
    "jaccard": "Overlap with its best match (Jaccard)",
}


def plot_markers(result: StabilityResult, ax: Axes | None = None) -> Axes:
    """Draw the heat map of each cluster's marker genes, each standardised over the samples."""
    markers = _needed(result.markers, "marker genes").reset_index(drop=True)
    if markers.empty:
        raise InputError("this result has no marker genes, as it has no clusters to tell apart")
    rank = markers.groupby("cluster").cumcount()
    best = rank[~markers["gene"].duplicated()].sort_values(kind="stable").index[:MOST_MARKERS]
    order = display_order(result)
    clusters = result.membership["cluster"].to_numpy()[order]
    # Markers follow their clusters from left to right, so that the blocks lie on the diagonal.
    shown = markers.loc[best].assign(
        place=lambda rows: [np.argmax(clusters == cluster) for cluster in rows["cluster"]]
    )
    shown = shown.sort_values(["place", "effect"], ascending=[True, False])
    levels = np.ma.masked_invalid(
        _needed(result.marker_levels, "marker levels")[order].T[shown.index]
    )
    usual = levels[:, clusters > 0]
    levels = (levels - usual.mean(axis=1, keepdims=True)) / usual.std(axis=1, keepdims=True)

    ax, scale = (
        drawing.axes(ax, drawing.WIDE - 0.5, 0.6 + 0.115 * len(shown)),
        drawing.level_scale(),
    )
    drawing.paint(ax, scale.to_rgba(levels, bytes=True))
    if result.k <= 2 * MOST_CURVES and len(run_edges(clusters)) <= result.k + 2:
        ax.vlines(run_edges(clusters)[1:-1], 0, len(shown), color=drawing.INK, linewidth=0.6)
        edges = run_edges(shown["cluster"].to_numpy())[1:-1]
        ax.hlines(edges, 0, len(order), color=drawing.INK, linewidth=0.6)
    drawing.write_rows(ax, shown_names(shown["gene"], shown.get("symbol")))
    drawing.colour_key(ax, scale, "Standard deviations from the mean")
    lowest = draw_tracks(ax, sample_tracks(result), order)
    names = member_names(result.membership)[order]
    drawing.write_columns(lowest, names, clustered_things(result))
    return ax


def plot_stability(
    result: StabilityResult,
    ax: Axes | None = None,
    *,
    score: Score = "stability",
) -> Axes:
    """Draw a `score` of the ten largest clusters against the fraction of genes kept.

    The bars are 95% Monte Carlo intervals.
    """
    check("score", score, Score)
    ax = drawing.axes(ax, drawing.NARROW - 0.7, 2.6)
    largest = result.clusters.nlargest(MOST_CURVES, "size").sort_values("cluster")
    largest = largest[largest["size"] >= min(2, largest["size"].max())]
    fractions = np.unique(result.scores["fraction"])[::-1]
    lines = []
    for place, cluster in enumerate(largest["cluster"]):
        rows = result.scores[result.scores["cluster"] == cluster].sort_values("fraction")
        # Side by side, since stable clusters would otherwise hide one another at 1.
        x = np.searchsorted(-fractions, -rows["fraction"])
        x = x + (place - (len(largest) - 1) / 2) * min(0.07, 0.45 / len(largest))
        colour = drawing.cluster_colour(cluster)
        ax.vlines(x, rows[f"{score}_low"], rows[f"{score}_high"], color=colour, linewidth=1)
        style = MARKS[place] + ("--" if cluster > len(drawing.CLUSTER_COLOURS) else "-")
        lines += ax.plot(x, rows[score], style, color=colour, markersize=4, linewidth=1.2)
    ax.set_xticks(range(len(fractions)), [f"{100 * fraction:.3g}%" for fraction in fractions])
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1])
    ax.set(xlim=(-0.4, len(fractions) - 0.6), ylim=(-0.03, 1.04))
    resampled = "Genes" if clustered_things(result) == "samples" else "Samples"
    drawing.label_axes(ax, f"{resampled} kept", SCORE_NAMES[score])
    names = [
        f"{drawing.short(getattr(row, 'name', row.cluster), 20)} (n = {row.size:,})"
        for row in largest.itertuples()
    ]
    _legend_beside(ax, lines, names, "Cluster")
    return ax


def plot_k_evidence(result: StabilityResult | KEstimate, ax: Axes | None = None) -> Axes:
    """Draw the silhouette of each k beside that of data with no clusters."""
    table = _needed(result.k_evidence, "evidence for k")
    ax = drawing.axes(ax, drawing.NARROW, 2.6)
    band = table["k"], table["reference_low"], table["reference_high"]
    if len(table) > 1:
        ax.fill_between(*band, color=drawing.PALE)
    else:
        ax.vlines(*band, color=drawing.PALE, linewidth=30)
    ax.plot(table["k"], table["reference"], "_--", color=drawing.GREY, linewidth=1)
    handles = [
        *ax.plot(table["k"], table["silhouette"], "o-", color=drawing.CLUSTER_COLOURS[0], ms=4),
        Patch(color=drawing.PALE),
    ]
    names = ["These data", "No clusters (95% range)"]
    if not (chosen := table[table["k"] == result.k]).empty:
        handles += ax.plot(
            chosen["k"], chosen["silhouette"], "o", ms=11, mfc="none", mec=drawing.INK
        )
        names.append(f"k = {result.k}")
    ax.set_xticks(table["k"][:: 1 + len(table) // 15])
    ax.locator_params(axis="y", nbins=5)
    drawing.label_axes(ax, "Number of clusters, k", "Separation (mean silhouette)")
    drawing.legend(ax, handles, names, columnspacing=1.2, **drawing.ABOVE)
    return ax


def plot_k_similarity(result: StabilityResult | KEstimate, ax: Axes | None = None) -> Axes:
    """Draw Ben-Hur's curves: how alike the clusterings of two subsamples are, for each k."""
    table = _needed(result.k_similarity, "subsample similarities").sort_values(["k", "jaccard"])
    curves = {
        k: (np.r_[values.iloc[0], values], np.linspace(0, 1, len(values) + 1))
        for k, values in table.groupby("k")["jaccard"]
    }
    return _distributions(
        ax, curves, "Agreement of two subsamples (Jaccard)", "Share of pairs at or below"
    )


def plot_consensus_cdf(result: ConsensusResult, ax: Axes | None = None) -> Axes:
    """Draw the distribution of consensus values for each k. A flat middle means clear clusters."""
    curves = {k: (rows["consensus"], rows["share"]) for k, rows in result.cdf.groupby("k")}
    return _distributions(ax, curves, "Consensus", "Share of pairs at or below")


def plot_consensus(
    result: StabilityResult | ConsensusResult, ax: Axes | None = None, *, k: int | None = None
) -> Axes:
    """Draw how often each two samples share a cluster.

    `k` chooses among the matrices of a `ConsensusResult`; the default has the lowest PAC.
    """
    if isinstance(result, ConsensusResult):
        k = clearest_k(result) if k is None else k
        matrix, clusters = result.matrix(k).to_numpy(), result.membership[f"k{k}"].to_numpy()
        firmness = np.nansum(matrix * (clusters[:, None] == clusters), axis=1)
        order = places = np.lexsort((-firmness, clusters))
        tracks = [cluster_track(clusters)]
    elif k not in (None, result.k):
        raise InputError(f"this result is for k = {result.k}; consensus_clustering covers others")
    else:
        matrix = _needed(result.consensus, "consensus matrix")
        order, places = (
            _needed(result.consensus_samples, "consensus matrix"),
            np.arange(len(matrix)),
        )
        tracks = sample_tracks(result)
    step = -(-len(order) // MOST_CONSENSUS_SAMPLES)
    ax, scale = drawing.axes(ax, drawing.NARROW, drawing.NARROW), drawing.scale_of("Blues", 0, 1)
    drawing.paint(ax, scale.to_rgba(matrix[np.ix_(places[::step], places[::step])], bytes=True))
    drawing.colour_key(ax, scale, "Share of trials in the same cluster")
    lowest = draw_tracks(ax, tracks, order[::step])
    names, everyone = member_names(result.membership)[order[::step]], len(result.membership)
    things = clustered_things(result)
    drawing.write_columns(
        lowest, names.tolist(), things if len(names) == everyone else f"of {everyone:,} {things}"
    )
    return ax


def clearest_k(result: ConsensusResult) -> int:
    """The k with the fewest ambiguous pairs."""
    return int(result.pac["k"].iloc[result.pac["pac"].argmin()])


def _distributions(ax: Axes | None, curves: dict, x: str, y: str) -> Axes:
    ax = drawing.axes(ax, drawing.NARROW - 0.7, 2.6)
    lines = []
    for place, (values, shares) in enumerate(curves.values()):
        colour, dashes = drawing.cluster_colour(place + 1), ("-", "--", ":")[place // 4 % 3]
        lines += ax.plot(values, shares, dashes, color=colour, drawstyle="steps-post", lw=1.3)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    drawing.label_axes(ax, x, y)
    _legend_beside(ax, lines, [str(k) for k in curves], "k")
    return ax


def _legend_beside(ax: Axes, lines: list, names: list[str], title: str) -> None:
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
    drawing.legend(ax, lines, names, title=title, title_fontsize=8.5, alignment="left", **place)


def _needed(part: Part | None, what: str) -> Part:
    if part is None:
        raise InputError(
            f"this result has no {what}; run the analysis with its defaults to get them"
        )
    return part
