"""One pipeline for both presets: prepare, search, orient, tabulate."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np

from gpuclust.biclustering.found import orient
from gpuclust.biclustering.levels import read_levels
from gpuclust.biclustering.modules import default
from gpuclust.biclustering.options import Options, settings_of
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.biclustering.samba import paper
from gpuclust.biclustering.tables import tabulate
from gpuclust.options import Preset, checked
from gpuclust.randomness import Rng, resolve_rng
from gpuclust.runtime.execution import resources_in, running


@checked
def find_biclusters(
    data: Any, *, preset: Preset | None = None, rng: Rng = 0, **options: Unpack[Options]
) -> BiclusterResult:
    """Find groups of genes that respond together under some of the conditions.

    An option left as None takes its default, or the value that is given for the preset "paper".
    One with no default belongs to that preset alone.

    Parameters
    ----------
    data : array, DataFrame, CuPy array, sparse matrix or AnnData of shape (conditions, genes)
        NaN is a missing value.
    preset : {"default", "paper"}
        "paper" is the algorithm of Tanay, Sharan and Shamir (2002), with its parameters.
    rng : int, Generator or None, default 0
        The seed. None draws a fresh one.
    max_biclusters : int, default 100, paper 500
        The most that are reported.
    overlap : float, default 0.4, paper 0.3
        L: a bicluster is dropped when more than this share of its cells lie in one better one.
    max_degree : int, default 12, paper 40
        D: a gene seeds with at most this many of its strongest responses.
    min_seed_size : int, default 3, paper 4
        N1: the fewest conditions in a seed.
    max_seed_size : int, default 4, paper 6
        N2: the most conditions in a seed.
    seeds_kept : int, default 1, paper 20
        k: the heaviest seeds kept for every gene and every condition.
    signed : bool, paper True
        Whether genes must respond in consistent directions, or merely respond.
    threshold : float, paper 1.0
        A gene responds where its standardised level is beyond plus or minus this.
    weighting : {"likelihood", "binomial"}, paper "likelihood"
        "likelihood" allows for each gene's and condition's own rate of response, and "binomial"
        assumes one rate for all.
    null : {"max-entropy", "monte-carlo"}, paper "max-entropy"
        How likelihood weights get the chance of an edge: in closed form, or by sampling graphs
        with the same degrees.
    p_c : float or "auto", paper 0.9
        The chance of a response inside a bicluster. "auto" takes the value that gives the most
        significant biclusters.
    min_values : int, optional
        Genes with fewer measured values are set aside. By default 10, or half the conditions if
        that is less.
    transform : {"auto", "none", "log2", "logcpm"}, default "auto", paper "none"
    top_genes : int or "all", default "all"
    scale : {"genes", "center", "none"}, default "center", paper "genes"
        Preparation, as in `cluster_stability`. The default preset normalises the conditions under
        every scale, given 20 genes.
    labels : DataFrame, Series, mapping or sequence, optional
        Annotations of the conditions. The search never sees them.
    batch : str, Series, mapping or sequence, optional
        A column of `labels`, or each condition's study. Genes are standardised within each study,
        and each bicluster's studies are listed.
    adjust, layer, samples_in_rows, threads, memory, client, progress, checkpoint
        As in `cluster_stability`. A search keeps no checkpoint.

    Returns
    -------
    The biclusters, best first, and their members.

    Examples
    --------
    >>> data = np.random.default_rng(0).normal(size=(40, 500))
    >>> data[:8, :30] += 5
    >>> find_biclusters(data).biclusters[["genes", "conditions"]]
       genes  conditions
    0     30           8
    """
    settings, seed = settings_of(preset, options), resolve_rng(rng)
    with running(**resources_in(options)):
        levels = read_levels(data, settings, options)
        if settings.preset == "paper":
            found = paper.search(levels.values, settings, np.random.default_rng(seed))
        else:
            found = default.search(levels.values, settings)
        run = levels.record(settings, seed).noting(**found.chosen)
        return tabulate(orient(found), levels, run, signed=settings.signed is not False)
