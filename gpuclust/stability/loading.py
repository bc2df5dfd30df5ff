"""From the user's data and options to what every stability analysis starts with."""

from __future__ import annotations

from typing import Any

import numpy as np

from gpuclust.data.matrix import as_matrix
from gpuclust.data.normalisation import LARGEST_PANEL
from gpuclust.data.prepare import prepare
from gpuclust.errors import InputError
from gpuclust.randomness import Rng, resolve_rng
from gpuclust.result import RunInfo
from gpuclust.runtime import machine
from gpuclust.runtime.execution import current
from gpuclust.stability.cohort import Cohort
from gpuclust.stability.options import Options, Settings, settings_of
from gpuclust.stability.trees.distances import RANKED_BYTES
from gpuclust.stability.trees.methods import Method, choose_method

# Condensed float64 matrices alive at the peak: the data's, one being clustered, a square one.
PAIR_BYTES = 4 * 8


def load_cohort(
    data: Any, options: Options, rng: Rng, pair_bytes: int = PAIR_BYTES
) -> tuple[Cohort, Method, RunInfo]:
    """The prepared `data`, the way to cluster it, and the record of the run so far."""
    settings, seed = settings_of(options), resolve_rng(rng)
    method = choose_method(settings.method, settings.linkage, settings.metric, seed)
    matrix = as_matrix(data, layer=settings.layer, samples_in_rows=options.get("samples_in_rows"))
    _check_fits(matrix.shape, settings, pair_bytes)
    prepared = prepare(
        matrix,
        transform=settings.transform,
        top_genes=settings.top_genes,
        scale=settings.scale,
        normalise_from=LARGEST_PANEL + 1 if settings.scale == "robust" else None,
        labels=options.get("labels"),
        batch=options.get("batch"),
        adjust=options.get("adjust"),
        batch_scale=settings.batch_scale,
    )
    named = prepared.values, prepared.samples, prepared.genes, matrix.samples, prepared.labels
    if settings.axis == "genes":
        if len(prepared.genes) < 2:
            raise InputError("one gene cannot be clustered; keep more genes")
        by_gene = np.ascontiguousarray(prepared.values.T)
        named = by_gene, prepared.genes, prepared.samples, matrix.genes, None
    cohort = Cohort(
        *named,
        settings.axis,
        settings.metric,
        settings.scale == "robust",
        matrix.annotations,
        prepared.symbols,
    )
    run = RunInfo.of(prepared, seed, vars(settings) | prepared.removed)
    if method.metric is not None:
        _ = cohort.distances  # Refuses a pair that has no distance, before any long work.
    elif np.isnan(cohort.values).any():
        run = run.noting(steps=["Filled in missing values with means for the clustering method."])
    return cohort, method, run


def _check_fits(shape: tuple[int, int], settings: Settings, pair_bytes: int) -> None:
    samples, genes = shape
    if settings.top_genes != "all":
        genes = min(genes, settings.top_genes)
    count = genes if settings.axis == "genes" else samples
    value_bytes = 2 * 8 + RANKED_BYTES * (settings.metric == "spearman")
    needed = pair_bytes * count * (count - 1) // 2 + value_bytes * samples * genes
    if needed > current().memory:
        fewer = "keep fewer genes (top_genes)"
        if settings.axis == "samples" and pair_bytes * samples > 32 * genes:
            fewer = "cluster a random subset of the samples, or averages of similar cells"
        raise InputError(
            f"clustering {count:,} {settings.axis} needs {machine.format_size(needed)} of "
            f"memory, and {machine.format_size(current().memory)} is allowed; {fewer}, or allow "
            "more memory"
        )
