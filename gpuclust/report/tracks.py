"""Strips of colour that annotate the samples under a tree or a heat map."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.patches import Patch

from gpuclust.data.labels import is_measurement
from gpuclust.report import drawing

MOST_TRACKS = 4
STRIP_INCHES = 0.19
UNKNOWN = "#ffffff"


@dataclass(frozen=True)
class Track:
    """A colour for each sample, and what the colours mean. `numbers` are written on the strip."""

    title: str
    colours: np.ndarray
    key: list[tuple[str, str]]
    numbers: np.ndarray | None = None


def cluster_track(clusters: np.ndarray, names: Sequence[str] = ()) -> Track:
    """The strip of the clusters, whose key gives the user's own `names` for the first of them."""
    colours = np.array([drawing.cluster_colour(cluster) for cluster in clusters])
    key = [("set aside", drawing.GREY)] if (clusters == 0).any() else []
    for cluster, name in enumerate(list(names)[: len(drawing.CLUSTER_COLOURS)], 1):
        key.append((f"{cluster}: {name}", drawing.cluster_colour(cluster)))
    return Track("Cluster", colours, key, clusters)


def groupings(labels: pd.DataFrame | None) -> list[pd.Series]:
    """The columns of `labels` that put the samples in more than one class."""
    return [column for column in _varying(labels) if not is_measurement(column)]


def _varying(labels: pd.DataFrame | None) -> list[pd.Series]:
    return [] if labels is None else [each for _, each in labels.items() if each.nunique() > 1]


def annotation_tracks(labels: pd.DataFrame | None) -> list[Track]:
    """A track for each of the first columns of `labels`, classes before measurements."""
    # Each track takes up the colours where the last left off, so that neighbours look unalike.
    supply = cycle(drawing.CLASS_COLOURS)
    return [
        _measurement_track(column) if is_measurement(column) else _class_track(column, supply)
        for column in sorted(_varying(labels), key=is_measurement)[:MOST_TRACKS]
    ]


def _measurement_track(column: pd.Series) -> Track:
    """Shaded by rank, so that one extreme value does not wash out the rest."""
    numbers = pd.to_numeric(column)
    shades = np.array([to_hex(colour) for colour in colormaps["YlGnBu"](np.linspace(0.1, 1, 21))])
    steps = (numbers.rank(pct=True).fillna(0).to_numpy() * 20).round().astype(int)
    key = [(f"{numbers.quantile(step / 20):.4g}", str(shades[step])) for step in (0, 10, 20)]
    key += [("unknown", UNKNOWN)] * numbers.hasnans
    return Track(str(column.name), np.where(numbers.isna(), UNKNOWN, shades[steps]), key)


def _class_track(column: pd.Series, supply: Iterator[str]) -> Track:
    values = column.dropna().astype(str).reindex(column.index)
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    named = sorted(counts.index[: len(drawing.CLASS_COLOURS)], key=_digits_padded)
    palette = dict(zip(named, supply, strict=False))
    colours = values.map(palette).fillna(drawing.PALE).where(values.notna(), UNKNOWN)
    key = list(palette.items())
    if len(counts) > len(palette):
        key.append((f"{len(counts) - len(palette)} more", drawing.PALE))
    if values.hasnans:
        key.append(("unknown", UNKNOWN))
    return Track(str(column.name), colours.to_numpy(str), key)


def _digits_padded(name: str) -> str:
    """Sorts "day 2" before "day 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)


def draw_tracks(ax: Axes, tracks: Sequence[Track], order: np.ndarray) -> Axes:
    """Draw `tracks` under `ax` for the samples in `order`, with their key at its right.

    Returns the lowest axes, under which the samples' names go.
    """
    if not tracks:
        return ax
    width, height = drawing.inches(ax)
    depth = STRIP_INCHES * len(tracks) / height
    strips = ax.inset_axes((0, -depth - 0.05 / height, 1, depth))
    pixels = np.stack([_pixels(track.colours[order]) for track in tracks])
    drawing.paint(strips, pixels)
    strips.hlines(range(1, len(tracks)), 0, len(order), color="white", linewidth=1.5)
    drawing.write_rows(strips, [track.title for track in tracks], 20)
    for row, track in enumerate(tracks):
        if track.numbers is not None:
            _number_runs(strips, row, track.numbers[order], width)
    _draw_key(ax, tracks, height + STRIP_INCHES * len(tracks))
    return strips


def _pixels(colours: np.ndarray) -> np.ndarray:
    distinct, which = np.unique(colours, return_inverse=True)
    return (255 * to_rgba_array(distinct.tolist())).round().astype(np.uint8)[which]


def run_edges(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts, and where the last one ends."""
    return np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)]


def _number_runs(strips: Axes, row: int, numbers: np.ndarray, width: float) -> None:
    edges = run_edges(numbers)
    for start, stop in pairwise(edges):
        text = str(numbers[start])
        if numbers[start] and (stop - start) / len(numbers) * width > 0.06 + 0.07 * len(text):
            strips.text(
                (start + stop) / 2, row + 0.5, text, color="white", size=8.5, weight="bold",
                ha="center", va="center_baseline",
            )  # fmt: skip


def _draw_key(ax: Axes, tracks: Sequence[Track], height: float) -> None:
    entries = [
        entry for track in tracks if track.key for entry in [(track.title, "none"), *track.key]
    ]
    if not entries:
        return
    box = drawing.legend(
        ax,
        [
            Patch(facecolor=colour, edgecolor=drawing.PALE if colour == UNKNOWN else "none")
            for _, colour in entries
        ],
        [drawing.short(name, 26) for name, _ in entries],
        loc="upper left",
        bbox_to_anchor=(1.005, 1),
        ncols=1 if len(entries) * 0.17 < height + 1 else 2,
        handlelength=1,
        labelspacing=0.35,
        borderaxespad=0,
    )
    for text, (_, colour) in zip(box.get_texts(), entries, strict=True):
        if colour == "none":
            text.set_fontweight("bold")
