"""The tree of the samples, with its support values."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from gpuclust.data.names import shown_names
from gpuclust.report import drawing
from gpuclust.report.tracks import Track, annotation_tracks, cluster_track, draw_tracks
from gpuclust.result import Result
from gpuclust.stability.measures.results import BootstrapResult
from gpuclust.stability.results import StabilityResult
from gpuclust.stability.trees.linkage import Nodes

MOST_SUPPORT_VALUES = 30


def clustered_things(result: Result) -> str:
    """What was clustered: "samples" or "genes"."""
    return result.run.parameters.get("axis", "samples")


def member_names(membership: pd.DataFrame) -> np.ndarray:
    """The names of what was clustered, with symbols for the genes that have them."""
    return np.array(shown_names(membership["sample"], membership.get("symbol")), dtype=object)


def display_order(result: StabilityResult) -> np.ndarray:
    """Positions in `membership` from left to right: the tree's leaves, then the outliers."""
    clusters = result.membership["cluster"].to_numpy()
    kept = np.flatnonzero(clusters > 0)
    if result.tree is None:
        order = np.argsort(clusters[kept], kind="stable")
    else:
        order = Nodes.of(result.linkage_matrix).leaf_order
    return np.r_[kept[order], np.flatnonzero(clusters == 0)]


def ranked_labels(result: StabilityResult) -> pd.DataFrame | None:
    """The samples' labels, those that agree best with the clusters first."""
    if result.labels is None:
        return None
    labels = result.labels.iloc[:, 1:]
    best = [] if result.associations is None else result.associations["annotation"].tolist()
    return labels[list(dict.fromkeys([*(name for name in best if name in labels), *labels]))]


def sample_tracks(result: StabilityResult) -> list[Track]:
    """The clusters, if there are any, and then the annotations."""
    clusters = result.membership["cluster"].to_numpy()
    own = [cluster_track(clusters, result.clusters.get("name", ()))] if result.k > 1 else []
    return own + annotation_tracks(ranked_labels(result))


def plot_dendrogram(result: StabilityResult | BootstrapResult, ax: Axes | None = None) -> Axes:
    """Draw the tree, coloured by cluster, with support values at its main branches.

    Parameters
    ----------
    result : StabilityResult or BootstrapResult
        Support is the percentage of gene subsets whose tree has the branch, or its AU value.
    ax : Axes, optional
        Where to draw. Default: a new figure, which is ``ax.figure`` of the axes returned.

    Returns
    -------
    Axes
    """
    tree, ax = result.linkage_matrix, drawing.axes(ax, drawing.WIDE, 2.9)
    assert result.tree is not None
    leaves, tracks = len(tree) + 1, []
    if isinstance(result, BootstrapResult):
        order, names, support = Nodes.of(tree).leaf_order, result.samples, result.tree["au"]
        clusters = np.ones(leaves, int)
    else:
        order, names, support = display_order(result), result.membership, result.tree.get("support")
        clusters, tracks = names["cluster"].to_numpy(), sample_tracks(result)
        clusters = clusters[clusters > 0]

    children = tree[:, :2].astype(int)
    x = Nodes.of(tree).first + 0.5
    height, owner = np.r_[np.zeros(leaves), tree[:, 2]], np.r_[clusters, np.zeros(len(tree), int)]
    for node, (left, right) in enumerate(children.tolist(), leaves):
        x[node] = (x[left] + x[right]) / 2
        owner[node] = owner[left] if owner[left] == owner[right] else 0
    # Expression trees are mostly leaf: starting above zero leaves the room to the branches.
    top = tree[:, 2].max() or 1.0
    floor = max(0, tree[:, 2].min() - 0.08 * (np.ptp(tree[:, 2]) or top))
    corners = np.c_[
        children[:, 0], np.arange(leaves, len(x)).repeat(2).reshape(-1, 2), children[:, 1]
    ]
    branches = np.stack([x[children[:, [0, 0, 1, 1]]], np.maximum(height[corners], floor)], axis=2)
    width = float(np.clip(200 / leaves, 0.35, 1.3))
    for cluster in np.unique(owner[leaves:]):
        colour = drawing.cluster_colour(cluster) if cluster and clusters.max() > 1 else "#555c64"
        # One path a colour, broken by NaN, is several times quicker than one a branch.
        own = branches[owner[leaves:] == cluster]
        path = np.pad(own, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
        ax.plot(
            *path.T, color=colour, linewidth=width if cluster else 1.1, solid_capstyle="projecting"
        )

    ax.set(xlim=(0, len(order)), ylim=(floor, top + 0.04 * (top - floor)), xticks=[])
    ax.locator_params(axis="y", nbins=5)
    drawing.label_axes(ax, "", "Height")
    ax.spines["bottom"].set_visible(False)
    if support is not None:
        is_cluster = np.zeros(len(x), bool)
        is_cluster[children[owner[leaves:] == 0]] = True
        priority = np.lexsort((-tree[:, 3], ~(is_cluster & (owner > 0))[leaves:]))
        worth = (tree[:, 3] < leaves) & (tree[:, 3] >= leaves / 40)
        if isinstance(result, StabilityResult):
            worth &= (is_cluster | (owner == 0))[leaves:] | (support.to_numpy() >= 0.5)
        shown = priority[worth[priority]]
        _write_support(ax, np.c_[x, height][leaves + shown], support.to_numpy()[shown])
    lowest = draw_tracks(ax, tracks, order)
    drawing.write_columns(lowest, member_names(names)[order], clustered_things(result))
    return ax


def _write_support(ax: Axes, places: np.ndarray, support: np.ndarray) -> None:
    """Write each value, in the order given, unless it would touch an earlier one."""
    points = ax.transData.transform(places) * 72 / ax.figure.dpi
    beside = offset_copy(ax.transData, ax.figure, x=1.5, y=1.5, units="points")  # type: ignore[arg-type]
    written = np.empty((0, 2))
    for place, point, share in zip(places, points, support, strict=True):
        if len(written) == MOST_SUPPORT_VALUES:
            break
        if np.isnan(share) or (np.abs(written - point) < (17, 10)).all(axis=1).any():
            continue
        written = np.vstack([written, point])
        ax.text(
            place[0], place[1], f"{100 * share:.0f}", transform=beside, va="bottom", size=7.5,
            color=drawing.INK, weight="bold" if share >= 0.945 else "normal",
        )  # fmt: skip
