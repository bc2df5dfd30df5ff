"""Modules: sets of genes that are more alike than the correlations between conditions explain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gpuclust.biclustering.modules.background import FILTER_LENGTH
from gpuclust.biclustering.modules.directions import DAMPING, Directions
from gpuclust.biclustering.samba.null import log_choose
from gpuclust.runtime.execution import current

TIGHT = (12, 25, 25)
"""The sizes of a tight module's core in each round, as it moves from one gene to its centre."""
WIDE = (100, 100)
"""The same for a wide module, which starts from a tight one."""
CLOSE, CLEAR = 0.8, 6.0
"""A gene joins a core if its cosine with the centre is this share of that of the core's
fifth-nearest gene, and this many standard deviations."""
NEAR_MISS = 0.2
"""Cores are kept if their evidence falls short of the price of the search by less than this share.
The price is a crude bound, and marker genes of a class that is itself a factor often miss it."""

_PRODUCTS_FOR_STARTS = 1.5e10
_FEWEST_STARTS = 1000
_MOST_REFINED, _HOPEFUL = 3200, 16
_MOST_OF_A_SIZE = 4  # times max_biclusters
_GENES_PER_MEMBER = 4


@dataclass(frozen=True)
class Module:
    """Genes, their centre, and the natural log of their core's p-value against the background."""

    genes: np.ndarray
    centre: np.ndarray
    log_p: float


def find_modules(
    directions: Directions, starts: np.ndarray, overlap: float, most: int
) -> tuple[list[Module], list[Module]]:
    """The tight modules, most coherent first, and the wide ones, strongest first.

    Each gene of `starts` starts one, or an evenly spaced choice of them where that costs too much.
    """
    affordable = int(_PRODUCTS_FOR_STARTS / (directions.genes * directions.conditions))
    count = min(len(starts), max(affordable, _FEWEST_STARTS))
    starts = starts[np.arange(count) * len(starts) // max(count, 1)]
    centres = directions.of(starts)
    found: tuple[list[Module], list[Module]] = [], []
    for done, (sizes, modules) in enumerate(zip((TIGHT, WIDE), found, strict=True)):
        current().report("Finding modules", done, len(found))
        if not len(centres) or directions.genes < _GENES_PER_MEMBER * sizes[-1]:
            break
        cores, sums = _converge(directions, centres, sizes)
        log_p, strength = _against_background(sums, sizes[-1], directions)
        order = np.argsort(-strength, kind="stable") if sizes is WIDE else np.arange(len(cores))
        order = order[log_p[order] <= NEAR_MISS * log_choose(directions.genes, sizes[-1])]
        kept = order[_thin(cores[order], directions.genes, overlap, _MOST_OF_A_SIZE * most)]
        if not len(kept):
            break
        centres, fifth = sums[kept], cores[kept, 4]
        members = directions.close(centres, fifth, CLOSE, CLEAR / np.sqrt(directions.conditions))
        np.put_along_axis(members, cores[kept], True, axis=1)
        modules += map(Module, map(np.flatnonzero, members), sums[kept], log_p[kept])
    current().report("Finding modules", len(found), len(found))
    return found


def _converge(
    directions: Directions, centres: np.ndarray, sizes: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The different cores and their sums, longest first."""
    for size in sizes:
        cores, centres = directions.nearest(centres, size)
        squares = np.einsum("ij,ij->i", centres, centres, dtype=np.float64)
        best = np.unique(-squares, return_index=True)[1]
        # Many that fall short now will not later. Where hardly any pass, the rest are noise.
        sample = centres[best[: _MOST_REFINED // _HOPEFUL]]
        log_p = _against_background(sample, size, directions)[0]
        passing = np.count_nonzero(log_p < NEAR_MISS * log_choose(directions.genes, size))
        best = best[: _HOPEFUL * (passing + 1)]
        cores, centres = cores[best], centres[best]
    return cores, centres.astype(np.float64)


def _against_background(
    sums: np.ndarray, size: int, directions: Directions
) -> tuple[np.ndarray, np.ndarray]:
    """The log p-value of each sum of `size` directions, and its squared length before damping.

    If genes are independent draws from a normal with the background's covariance, a sum is
    chi-square. The p-value is Chernoff's bound on that, times the number of sets of genes.
    """
    background, sums = directions.background, sums.astype(np.float64)
    dimensions, left = sums.shape[1] - 1, background.left(DAMPING) ** 2
    variances, noise = background.variances * left, background.noise
    total = variances.sum() + (dimensions - len(variances)) * noise
    squares, along = (sums**2).sum(axis=1), (sums @ background.factors) ** 2
    whitened = squares / noise + along @ (1 / variances - 1 / noise)
    ratio = np.maximum(whitened * total / (FILTER_LENGTH**2 * dimensions * size), 1)
    tests = log_choose(directions.genes, size) + np.log(2)
    return tests - dimensions * (ratio - 1 - np.log(ratio)) / 2, squares + along @ (1 / left - 1)


def _thin(cores: np.ndarray, genes: int, overlap: float, most: int) -> np.ndarray:
    """The first `most` cores that share at most `overlap` of their genes with any earlier one."""
    alive, inside = np.arange(len(cores)), np.zeros(genes, bool)
    kept: list[int] = []
    while len(alive) and len(kept) < most:
        kept.append(alive[0])
        inside[cores[kept[-1]]] = True
        alive = alive[1:][inside[cores[alive[1:]]].sum(axis=1) <= overlap * cores.shape[1]]
        inside[cores[kept[-1]]] = False
    return np.array(kept, int)
