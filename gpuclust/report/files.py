"""Which figures a result has, and each of them as the bytes of a file."""

from __future__ import annotations

import io
import os
import threading
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure

from gpuclust.biclustering.attachments import RandomGraphControl
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.options import checked
from gpuclust.report import bicluster_figures, stability_figures
from gpuclust.report.dendrogram import plot_dendrogram
from gpuclust.result import Result
from gpuclust.stability.measures.results import ConsensusResult
from gpuclust.stability.results import StabilityResult
from gpuclust.study import Correspondence

Figures = dict[str, Callable[[], Axes]]

HEAT_MAPS_SAVED = 10
MARGIN_INCHES = 0.12
# Without a date, the same result always gives the same bytes.
METADATA: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
STYLE = {
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "pdf.fonttype": 42,  # text stays text, for editing in a drawing program
    "svg.fonttype": "none",
    "svg.hashsalt": "gpuclust",
}
# Matplotlib reads these settings only from its process-wide table, so renderings take turns to
# borrow it, and put it back.
_borrowing_settings = threading.Lock()


def figures_of(result: Result, classes: dict[str, Correspondence] | None = None) -> Figures:
    """The figures that `result` has the data for, by name, in the order of the report."""
    if isinstance(result, BiclusterResult):
        classes = bicluster_figures.known_classes(result) if classes is None else classes
        count = len(result.biclusters)
        offered = {
            "conditions": (count > 0, bicluster_figures.plot_conditions),
            "overlap": (count > 1, bicluster_figures.plot_overlap),
            "correspondence": (
                bool(classes),
                lambda _: bicluster_figures.plot_correspondence(classes),
            ),
            "control": (result.control is not None, bicluster_figures.plot_control),
        }
    else:

        def has(field: str) -> bool:
            part = getattr(result, field, None)
            return part is not None and len(part) > 0

        scored = isinstance(result, StabilityResult) and result.k > 1
        offered = {
            "dendrogram": (has("tree"), plot_dendrogram),
            "markers": (has("markers"), stability_figures.plot_markers),
            "stability": (scored, stability_figures.plot_stability),
            "jaccard": (scored, partial(stability_figures.plot_stability, score="jaccard")),
            "k_evidence": (has("k_evidence"), stability_figures.plot_k_evidence),
            "k_similarity": (has("k_similarity"), stability_figures.plot_k_similarity),
            "consensus": (
                isinstance(result, ConsensusResult) or (scored and has("consensus")),
                stability_figures.plot_consensus,
            ),
            "consensus_cdf": (has("cdf"), stability_figures.plot_consensus_cdf),
            "control": (isinstance(result, RandomGraphControl), bicluster_figures.plot_control),
        }
    return {name: partial(plot, result) for name, (wanted, plot) in offered.items() if wanted}


def render(draw: Callable[[], Axes], format: str) -> bytes:
    """Draw a figure in the report's own style, whatever the caller's matplotlib settings are."""
    file = io.BytesIO()
    with (
        _borrowing_settings,
        matplotlib.style.context(["default", STYLE]),
        warnings.catch_warnings(),
    ):
        # An SVG viewer finds such letters in its own fonts. Elsewhere the warning is deserved.
        if format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)
        figure = draw().figure
        assert isinstance(figure, Figure)
        # bbox_inches="tight" would draw the whole figure twice.
        edges = figure.get_tightbbox(RendererAgg(1, 1, figure.dpi)).padded(MARGIN_INCHES)
        figure.savefig(file, format=format, dpi=300, metadata=METADATA[format], bbox_inches=edges)
    return file.getvalue()


@checked
def save_figures(
    result: Result, folder: str | os.PathLike[str], format: Literal["pdf", "svg", "png"] = "pdf"
) -> list[Path]:
    """Save each figure of the report, and the heat maps of the ten best biclusters.

    Parameters
    ----------
    result
        Any result that has a report.
    folder
        It is made if need be. Earlier figures of the same names are replaced.
    format : {"pdf", "svg", "png"}
        Text stays editable in the first two. PNG has 300 dots an inch.

    Returns
    -------
    The files written.
    """
    figures = figures_of(result)
    if isinstance(result, BiclusterResult):
        for number in result.biclusters["bicluster"].head(HEAT_MAPS_SAVED):
            figures[f"bicluster_{number}"] = partial(
                bicluster_figures.plot_bicluster, result, number
            )
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder) / f"{name}.{format}" for name in figures]
    for path, draw in zip(paths, figures.values(), strict=True):
        path.write_bytes(render(draw, format))
    return paths
