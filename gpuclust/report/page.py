"""The report: one HTML file that holds its own figures, style and script."""

from __future__ import annotations

import base64
import math
import os
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from gpuclust.biclustering.attachments import SIGNIFICANCE_LEVEL
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.data.names import shown_names
from gpuclust.errors import InputError
from gpuclust.phrases import counted
from gpuclust.report import drawing, methods
from gpuclust.report.bicluster_data import browser_data, table_rows
from gpuclust.report.bicluster_figures import BEST_SHOWN, known_classes
from gpuclust.report.dendrogram import clustered_things, member_names, ranked_labels
from gpuclust.report.files import figures_of, render
from gpuclust.report.numbers import decimals, p_text
from gpuclust.report.stability_figures import clearest_k
from gpuclust.report.tracks import groupings
from gpuclust.result import Result
from gpuclust.stability.measures.results import BootstrapResult, ConsensusResult
from gpuclust.stability.results import KEstimate, StabilityResult

REPORTED = (StabilityResult, BiclusterResult, ConsensusResult, BootstrapResult, KEstimate)


def has_report(result: Result) -> bool:
    """Whether `write_report` has a page for this kind of result."""
    return isinstance(result, REPORTED)


def write_report(result: Result, path: str | os.PathLike[str]) -> Path:
    """Write `result` as one page that opens offline.

    Parameters
    ----------
    result
        From `cluster_stability`, `find_biclusters`, `estimate_k`, `consensus_clustering` or
        `multiscale_bootstrap`.
    path
        The HTML file, which is replaced if it exists.

    Returns
    -------
    The path.
    """
    if not has_report(result):
        raise InputError(f"a {type(result).__name__} has no report; print it to see its summary")
    if isinstance(result, BiclusterResult):
        classes = known_classes(result)
        template, figures = "biclusters.html", figures_of(result, classes)
        context = {
            "classes": classes,
            "rows": table_rows(result, classes),
            "data": browser_data(result),
            "best_shown": min(BEST_SHOWN, len(result.biclusters)),
            "log10_alpha": math.log10(SIGNIFICANCE_LEVEL),
        }
    else:
        template, figures = "stability.html", figures_of(result)
        context = {"things": clustered_things(result)}
        if isinstance(result, StabilityResult):
            context |= _cluster_context(result)
        elif isinstance(result, ConsensusResult):
            context |= {"clearest_k": clearest_k(result)}
    images = {
        name: base64.b64encode(render(draw, "svg")).decode() for name, draw in figures.items()
    }
    page = (
        _templates()
        .get_template(template)
        .render(
            result=result,
            run=result.run,
            answer=result.summary().split("\n\n")[0].splitlines(),
            figures=images,
            methods=methods.describe(result),
            python_call=methods.python_call(result),
            **context,
        )
    )
    Path(path).write_text(page, encoding="utf-8", errors="replace")
    return Path(path)


def _cluster_context(result: StabilityResult) -> dict[str, Any]:
    """Each cluster with its members, its markers and the classes that it is made of."""
    membership, names = result.membership, member_names(result.membership)
    closest = next(iter(groupings(ranked_labels(result))), None)
    clusters = result.clusters.to_dict("records")
    for cluster in clusters:
        inside = (membership["cluster"] == cluster["cluster"]).to_numpy()
        cluster["members"] = names[inside].tolist()
        if closest is not None:
            counts = closest[inside].value_counts()
            cluster["classes"] = list(counts[counts > 0].items())
        if result.markers is not None:
            own = result.markers[result.markers["cluster"] == cluster["cluster"]]
            for side, rows in (
                ("higher", own[own["effect"] > 0]),
                ("lower", own[own["effect"] < 0]),
            ):
                cluster[side] = shown_names(rows["gene"], rows.get("symbol"))
    context = {"clusters": clusters, "closest": None if closest is None else closest.name}
    if "doubtful" in membership:
        doubtful = membership.assign(
            sample=names, label=None if closest is None else closest.to_numpy()
        )
        doubtful = doubtful[doubtful["doubtful"] & (doubtful["cluster"] > 0)]
        context["doubtful"] = doubtful.sort_values("confidence", kind="stable").to_dict("records")
    return context


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gpuclust.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(
        counted=counted, decimals=decimals, p_text=p_text, colour=drawing.cluster_colour
    )
    return environment
