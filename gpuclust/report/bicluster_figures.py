"""The figures of a biclustering run.

Each takes the `ax` to draw on, or makes a figure of its own, and returns the axes.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gpuclust.biclustering.attachments import RandomGraphControl
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.data.names import shown_names, symbols_of
from gpuclust.errors import InputError
from gpuclust.report import drawing
from gpuclust.report.tracks import MOST_TRACKS, annotation_tracks, draw_tracks, groupings
from gpuclust.study import Correspondence, correspondence
from gpuclust.study.incidence import axis_incidence

BEST_SHOWN = 30
REFERENCE_SHUFFLES = 20


def condition_labels(result: BiclusterResult) -> pd.DataFrame:
    """The annotations of the conditions, with their studies if those are not among them."""
    labels = pd.DataFrame(index=result.conditions) if result.labels is None else result.labels
    if result.batches is not None and result.batches.name not in labels:
        return labels.assign(study=result.batches)
    return labels


def known_classes(result: BiclusterResult) -> dict[str, Correspondence]:
    """The correspondence with each annotation that groups the conditions, closest first."""
    columns = groupings(condition_labels(result))
    used = result.members.loc[result.members["axis"] == "condition"]
    found = {
        str(column.name): correspondence(
            used, column, shuffles=REFERENCE_SHUFFLES, rng=result.run.seed
        )
        for column in columns[: 2 * MOST_TRACKS]
        if column.dropna().index.isin(used["name"]).any()
    }
    ranked = sorted(found, key=lambda name: found[name].table["log10_p"].mean())
    return {name: found[name] for name in ranked[:MOST_TRACKS]}


def level_key(result: BiclusterResult) -> tuple[float, str]:
    """Where the heat maps' colours saturate, and what the levels are."""
    scale = result.run.parameters["scale"]
    if scale == "genes" or result.batches is not None:
        return drawing.LEVEL_LIMIT, "Standardised level"
    sizes = np.abs(result.excerpt.levels[:BEST_SHOWN])
    sizes = sizes[sizes > 0]
    limit = float(f"{np.quantile(sizes, 0.97):.1g}") if sizes.size else 1.0
    return limit, "Level minus gene's mean" if scale == "center" else "Level"


def plot_bicluster(result: BiclusterResult, bicluster: int = 1, ax: Axes | None = None) -> Axes:
    """Draw one bicluster's heat map, with conditions from outside it for comparison."""
    levels = result.expression(bicluster)
    genes, conditions = levels.shape
    inside = levels.columns.isin(result.conditions_of(bicluster).index).sum()
    width = min(drawing.WIDE + 2, 2.5 + 0.1 * conditions)
    limit, meaning = level_key(result)
    ax, scale = drawing.axes(ax, width, 0.6 + 0.105 * genes), drawing.level_scale(limit)
    drawing.paint(ax, scale.to_rgba(levels.to_numpy(), bytes=True))
    drawing.write_rows(ax, shown_names(levels.index, symbols_of(levels.index, result.symbols)))
    drawing.colour_key(ax, scale, meaning)
    if inside < conditions:
        ax.axvline(inside, color=drawing.INK, linewidth=2)
    title = f"Bicluster {bicluster}" + " (left of the line) and other conditions" * bool(
        inside < conditions
    )
    ax.set_title(title, loc="left", pad=32, fontsize=10, fontweight="bold", color=drawing.INK)
    order = result.conditions.get_indexer(levels.columns)
    lowest = draw_tracks(ax, annotation_tracks(condition_labels(result)), order)
    drawing.write_columns(lowest, levels.columns.tolist(), "conditions")
    return ax


def plot_conditions(
    result: BiclusterResult, ax: Axes | None = None, *, best: int = BEST_SHOWN
) -> Axes:
    """Draw the conditions that each of the `best` biclusters holds, grouped by annotation.

    A condition is red where most of the bicluster's genes are induced, and blue otherwise.
    """
    members = _best_members(result, best)
    rows, count = members[members["axis"] == "condition"], members["bicluster"].max()
    signs = np.zeros((count, len(result.conditions)), np.int8)
    signs[rows["bicluster"] - 1, result.conditions.get_indexer(rows["name"])] = rows["sign"]
    genes = members[members["axis"] == "gene"]
    signs[np.bincount(genes["bicluster"] - 1, genes["sign"]) < 0] *= -1
    tracks = annotation_tracks(condition_labels(result))
    # Neighbouring conditions of a file are often a time course, so without labels they stay put.
    order = np.arange(signs.shape[1])
    if columns := groupings(condition_labels(result)):
        order = np.argsort(pd.factorize(columns[0])[0], kind="stable")
    ax = drawing.axes(ax, drawing.WIDE, 0.3 + 0.125 * count)
    colours = drawing.level_scale(1.25).to_rgba(np.array([[-1, 0, 1]]), bytes=True)[0]
    drawing.paint(ax, colours[signs[:, order] + 1])
    ax.hlines(range(1, count), 0, len(order), color="white", linewidth=1)
    sizes = result.biclusters["genes"].head(count)
    drawing.write_rows(ax, [f"{number} ({genes:,} genes)" for number, genes in enumerate(sizes, 1)])
    lowest = draw_tracks(ax, tracks, order)
    drawing.write_columns(lowest, result.conditions[order].tolist(), "conditions")
    return ax


def plot_overlap(
    result: BiclusterResult, ax: Axes | None = None, *, best: int = BEST_SHOWN
) -> Axes:
    """Draw the Jaccard overlap of the `best` biclusters: in genes above the diagonal, and in
    conditions below it."""
    members = _best_members(result, best)
    count = members["bicluster"].max()
    side = min(drawing.NARROW, 2.6 + 0.1 * count)
    ax = drawing.axes(ax, side, side)
    pixels = np.full((count, count, 4), (217, 220, 223, 255), np.uint8)
    above = np.triu(np.ones((count, count), bool), 1)
    for axis, names, colours, cells, place in (
        ("condition", result.conditions, "Purples", above.T, 0),
        ("gene", result.genes, "Oranges", above, 2),
    ):
        held = axis_incidence(members, axis, names)
        shared = (held @ held.T).toarray()
        jaccard = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
        scale = drawing.scale_of(colours, 0, 1)
        pixels[cells] = scale.to_rgba(jaccard, bytes=True)[cells]
        drawing.colour_key(ax, scale, f"{axis.capitalize()}s", place)
    drawing.paint(ax, pixels)
    numbers = list(range(1, count + 1))
    drawing.write_rows(ax, numbers)
    drawing.write_columns(ax, numbers, "biclusters")
    return ax


def plot_correspondence(
    result: BiclusterResult | Correspondence | Mapping[str, Correspondence], ax: Axes | None = None
) -> Axes:
    """Draw the paper's correspondence plot: the share of biclusters at or below each p-value.

    Give a result that has labels, the outcome of `correspondence`, or several by name. The
    shuffled-label reference is that of the first.
    """
    if isinstance(result, BiclusterResult):
        result = known_classes(result)
    curves = {"Known classes": result} if isinstance(result, Correspondence) else result
    if not any(len(found.table) for found in curves.values()):
        raise InputError(
            "a correspondence plot needs biclusters, and labels that group the conditions"
        )
    ax, lines = drawing.axes(ax, drawing.NARROW, 2.8), []
    values = [found.table["log10_p"].to_numpy() for found in curves.values()]
    lowest = min(-4, *(1.04 * np.min(log10_p, initial=0) for log10_p in values))
    for place, log10_p in enumerate([*values, next(iter(curves.values())).reference.ravel()], 1):
        x, share = np.r_[lowest, np.sort(log10_p), 0], np.r_[np.linspace(0, 1, len(log10_p) + 1), 1]
        colour, dashes = (
            (drawing.cluster_colour(place), "-") if place <= len(values) else (drawing.GREY, "--")
        )
        lines += ax.plot(x, share, dashes, drawstyle="steps-post", color=colour, linewidth=1.6)
    ax.set(xlim=(lowest, 0), ylim=(-0.01, 1.01))
    ax.locator_params(axis="x", nbins=6, integer=True)
    drawing.label_axes(ax, "log10 p of the match to one class", "Share of biclusters at or below")
    drawing.legend(ax, lines, [*map(drawing.short, curves), "Shuffled labels"], loc="upper left")
    return ax


def plot_control(result: BiclusterResult | RandomGraphControl, ax: Axes | None = None) -> Axes:
    """Draw weight against the paper's significance value, for the data and for a random graph."""
    control = result if isinstance(result, RandomGraphControl) else result.control
    if control is None:
        raise InputError("this result has no control; random_graph_control makes one")
    ax, marks = drawing.axes(ax, drawing.NARROW, 2.8), []
    for graph, mark, colour in (
        ("data", "o", drawing.CLUSTER_COLOURS[0]),
        ("random", "x", drawing.CLUSTER_COLOURS[1]),
    ):
        rows = control.biclusters[control.biclusters["graph"] == graph]
        marks += ax.plot(
            rows["significance"], rows["weight"], mark, color=colour, ms=3.5, alpha=0.7
        )
    ax.axvline(0, color=drawing.GREY, linewidth=0.8, linestyle=":")
    ax.set_xscale("symlog", linthresh=10, linscale=0.7)
    ax.margins(x=0.05)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="y", nbins=5)
    drawing.label_axes(ax, "Significance value (lower is more significant)", "Weight")
    drawing.legend(ax, marks, ["These data", "Random graph, same degrees"], **drawing.ABOVE)
    return ax


def _best_members(result: BiclusterResult, best: int) -> pd.DataFrame:
    members = result.members[result.members["bicluster"] <= best]
    if members.empty:
        raise InputError("there are no biclusters to draw")
    return members
