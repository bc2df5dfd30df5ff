"""The commands that work on a saved result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gpuclust
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.cli.analyses import show_where
from gpuclust.cli.terminal import Progress, show
from gpuclust.errors import InputError
from gpuclust.io.results.destination import FIGURES, REPORT, check_destination
from gpuclust.io.results.folder import add_files, save
from gpuclust.result import Result, draw_report


def enrich(**options: Any) -> None:
    _attach("enrichment", gpuclust.enrich, **options)


def annotate(**options: Any) -> None:
    _attach("annotation", gpuclust.annotate, **options)


def _attach(
    field: str,
    evaluate: Callable[..., Any],
    *,
    folder: Path,
    gene_sets: Path,
    ontology: Path | None = None,
    report: bool = True,
    quiet: bool = False,
    **options: Any,
) -> None:
    """Evaluate saved biclusters against gene sets, and save them again with the outcome."""
    result = gpuclust.load(folder)
    if not isinstance(result, BiclusterResult):
        raise InputError(f"{folder} holds no biclusters; give a folder from `gpuclust bicluster`")
    check_destination(folder, overwrite=True)
    with Progress(quiet).shown() as progress:
        progress(f"Testing against {gene_sets.name}")
        sets = gpuclust.read_gene_sets(gene_sets, ontology)
        outcome = evaluate(result, sets, **options)
        progress("Saving")
        result = replace(sets.lend_symbols(result), **{field: outcome})
        save(
            result, folder, overwrite=True, draw=draw_report if report else None, keep_figures=True
        )
    if not quiet:
        show(outcome.summary())
        show_where(folder)


def report(folder: Path, figures: Sequence[Any] = ()) -> None:
    def draw(result: Result, draft: Path) -> None:
        from gpuclust.report import has_report, save_figures, write_report

        if not has_report(result):
            raise InputError(f"the kind of result in {folder} has tables only, and no report")
        write_report(result, draft / REPORT)
        for ending in figures:
            save_figures(result, draft / FIGURES, ending)

    with Progress(quiet=False).shown() as progress:
        progress("Drawing")
        written = add_files(folder, draw)
    print(*written, sep="\n")


def export(folder: Path, out: Path, **options: Any) -> None:
    print(gpuclust.export(gpuclust.load(folder), out, **options))
