"""One pipeline for both presets: prepare, search, orient, tabulate."""

from __future__ import annotations

from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from gpuclust.biclustering.found import orient
from gpuclust.biclustering.levels import read_levels
from gpuclust.biclustering.modules import default
from gpuclust.biclustering.options import resolve_options
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.biclustering.samba import paper
from gpuclust.biclustering.tables import tabulate
from gpuclust.result import Rng, RunInfo, resolve_rng
from gpuclust.runtime.execution import Resources, running


def find_biclusters(
    data: Any,
    *,
    preset: Literal["default", "paper"] | None = None,
    signed: bool | None = None,
    threshold: float | None = None,
    weighting: Literal["likelihood", "binomial"] | None = None,
    null: Literal["max-entropy", "monte-carlo"] | None = None,
    p_c: float | Literal["auto"] | None = None,
    max_degree: int | None = None,
    min_seed_size: int | None = None,
    max_seed_size: int | None = None,
    seeds_kept: int | None = None,
    overlap: float | None = None,
    max_biclusters: int | None = None,
    min_values: int | None = None,
    transform: str | None = None,
    top_genes: int | Literal["all"] | None = None,
    scale: Literal["genes", "center", "none"] | None = None,
    labels: pd.DataFrame | pd.Series | None = None,
    batch: Any = None,
    layer: str | None = None,
    samples_in_rows: bool | None = None,
    rng: Rng = 0,
    **resources: Unpack[Resources],
) -> BiclusterResult:
    """Find groups of genes that respond together under some of the conditions.

    An option left as None takes the preset's value; the paper's value is given in brackets.

    Parameters
    ----------
    data
        Conditions x genes: an array, DataFrame, sparse matrix or AnnData. NaN is missing.
    preset
        ``"paper"`` is the algorithm of Tanay, Sharan and Shamir (2002), with its parameters.
    signed
        Whether genes must respond in consistent directions, or merely respond (True).
    threshold
        A gene responds where its standardised level is beyond plus or minus this (1).
    weighting
        ``"likelihood"`` allows for each gene's and condition's own rate of response;
        ``"binomial"`` assumes one rate for all (likelihood).
    null
        How likelihood weights get the chance of an edge: in closed form, or by sampling graphs
        with the same degrees (max-entropy).
    p_c
        The chance of a response inside a bicluster, or ``"auto"`` for the value that gives the
        most significant biclusters (0.9).
    max_degree
        D: a gene seeds with at most this many of its strongest responses (40).
    min_seed_size, max_seed_size
        N1 and N2: the number of conditions in a seed (4 and 6).
    seeds_kept
        k: the heaviest seeds kept for every gene and every condition (20).
    overlap
        L: a bicluster is dropped when more than this share of its cells lie in one better
        bicluster (0.3).
    max_biclusters
        The most that are reported (500).
    min_values
        Genes with fewer measured values are set aside (10, or half the conditions if less).
    transform, top_genes, scale
        Preparation, in this order, with `batch` after the transform (none, all, genes).
    labels
        Annotations of the conditions, by name. The search never sees them.
    batch
        The column of `labels` that names each condition's study. Genes are standardised within
        each study, and each bicluster's studies are listed.
    layer
        The layer of an AnnData to use.
    samples_in_rows
        True insists that a table which looks transposed does have conditions in rows.
    rng
        The seed, or a Generator, or None for a fresh seed.
    **resources
        ``threads``, ``memory``, ``client`` and ``progress``. None of them changes the result.

    Returns
    -------
    The biclusters, best first, and their members.
    """
    options = resolve_options(
        preset,
        signed=signed,
        threshold=threshold,
        weighting=weighting,
        null=null,
        p_c=p_c,
        max_degree=max_degree,
        min_seed_size=min_seed_size,
        max_seed_size=max_seed_size,
        seeds_kept=seeds_kept,
        overlap=overlap,
        max_biclusters=max_biclusters,
        min_values=min_values,
        transform=transform,
        top_genes=top_genes,
        scale=scale,
    )
    seed = resolve_rng(rng)
    with running(**resources):
        levels = read_levels(
            data, options, labels=labels, batch=batch, layer=layer, samples_in_rows=samples_in_rows
        )
        if options.preset == "paper":
            found = paper.search(levels.values, options, np.random.default_rng(seed))
        else:
            found = default.search(levels.values, levels.centres, options)
        run = RunInfo.of(levels.prepared, seed, levels.parameters(options) | found.chosen)
        return tabulate(orient(found), levels, run, signed=options.signed is not False)
