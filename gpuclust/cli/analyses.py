"""The commands that turn a matrix into a result folder."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import gpuclust
from gpuclust.cli import interrupts
from gpuclust.cli.terminal import Progress, show, show_list
from gpuclust.data.matrix import Matrix
from gpuclust.errors import GpuclustError, InputError
from gpuclust.io.readers.matrices import Source
from gpuclust.io.results.destination import DAMAGED, REPORT, check_destination
from gpuclust.io.results.folder import ReportError
from gpuclust.result import Result
from gpuclust.runtime.execution import running

READING = ("samples_in_rows", "samples", "gene_column", "layer", "sheet", "decimal", "encoding")
SECONDS_TO_CONNECT = 10


def stability(clusters: Path | None = None, **options: Any) -> None:
    if clusters is not None:
        options["clusters"] = gpuclust.read_labels(clusters, **_encoding(options))
    _analyse(gpuclust.cluster_stability, ["membership", "clusters", "scores"], **options)


def consensus(**options: Any) -> None:
    _analyse(gpuclust.consensus_clustering, ["membership"], **options)


def bootstrap(**options: Any) -> None:
    _analyse(gpuclust.multiscale_bootstrap, [], **options)


def noise(**options: Any) -> None:
    _analyse(gpuclust.noise_indices, ["membership", "clusters"], **options)


def bicluster(
    gene_sets: Path | None = None,
    ontology: Path | None = None,
    control: bool = False,
    **options: Any,
) -> None:
    if ontology is not None and gene_sets is None:
        raise InputError("--ontology goes with a GAF file; give that as --gene-sets")
    if control and options.get("preset") != "paper":
        raise InputError("--control belongs to the paper's search; add --preset paper")

    def search(matrix: Matrix, **options: Any) -> Result:
        sets = None if gene_sets is None else gpuclust.read_gene_sets(gene_sets, ontology)
        if sets is not None:
            sets.check_matches(matrix.genes, matrix.symbols)
        result = gpuclust.find_biclusters(matrix, **options)
        if control:
            result = replace(result, control=gpuclust.random_graph_control(matrix, **options))
        if sets is None:
            return result
        return replace(sets.lend_symbols(result), enrichment=gpuclust.enrich(result, sets))

    _analyse(search, ["biclusters", "members"], **options)


def _analyse(
    analysis: Callable[..., Result],
    tables: Sequence[str],
    *,
    matrix: Path,
    out: Path,
    command: str,
    labels: Path | None = None,
    overwrite: bool = False,
    report: bool = True,
    quiet: bool = False,
    threads: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> None:
    """Check the folder, read, run `analysis`, save, and print the answer."""
    names = [f"{table}.tsv" for table in tables] + [REPORT] * report
    check_destination(out, overwrite=overwrite, names=names)
    reading = {name: options.pop(name) for name in READING if name in options}
    checkpoint, failure = _checkpoint_for(out), None
    interrupts.checkpoints[:] = [checkpoint]
    with Progress(quiet).shown() as progress:
        with (
            _connected(scheduler) as client,
            running(
                threads=threads,
                memory=memory,
                client=client,
                progress=progress,
                checkpoint=checkpoint,
            ),
        ):
            progress(f"Reading {matrix.name}")
            source, known = read_inputs(matrix, labels, reading)
            progress("Analysing")
            result = analysis(source.data, labels=known, **options)
        result = replace(result, run=replace(result.run, command=command))
        progress("Drawing the report" if report else "Saving")
        try:
            result.save(out, overwrite=overwrite, report=report)
        except ReportError as error:
            failure = error
    shutil.rmtree(checkpoint, ignore_errors=True)
    if not quiet:
        show(result.summary())
        show_list("What was done to the data:", result.run.steps)
        show_list("Check before you rely on this:", result.run.findings)
        show_where(out)
    if failure is not None:
        raise failure


def read_inputs(
    matrix: Path, labels: Path | None, reading: dict[str, Any]
) -> tuple[Source, pd.DataFrame | None]:
    """The matrix and any labels. The labels are small, so they are read, or refused, first."""
    known = None if labels is None else gpuclust.read_labels(labels, **_encoding(reading))
    return gpuclust.read_source(matrix, **reading), known


def show_where(folder: Path) -> None:
    """Say where a result is."""
    page = f"; open {folder / REPORT}" if (folder / REPORT).exists() else ""
    print(f"\nSaved in {folder}{page}")
    for kept in sorted(folder.glob(f"{DAMAGED}*")):
        print(f"The files of an earlier, damaged result are kept in {kept}")


def _checkpoint_for(out: Path) -> Path:
    """A hidden folder inside `out`, or beside it while `out` is yet to appear."""
    name = ".gpuclust-checkpoint"
    beside = out.parent / f".{out.name[:50]}{name}"
    return out / name if out.is_dir() and not beside.is_dir() else beside


def _encoding(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name == "encoding"}


@contextmanager
def _connected(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise GpuclustError('--scheduler needs Dask; run pip install "gpuclust[dask]"') from None
    try:
        client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {scheduler} ({error}); check the address"
        ) from error
    with client:
        yield client
