"""Give biclusters their names: the tables and the heat-map excerpt of a result."""

from __future__ import annotations

from functools import partial

import numpy as np
import pandas as pd

from gpuclust.biclustering.found import Found
from gpuclust.biclustering.levels import Levels
from gpuclust.biclustering.result import BiclusterResult, Excerpt
from gpuclust.result import RunInfo
from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current

BICLUSTERS_SHOWN = 200
GENES_SHOWN = 60
CONDITIONS_SHOWN_INSIDE = 80
CONDITIONS_SHOWN_OUTSIDE = 40
_BICLUSTERS_PER_TASK = 16


def tabulate(found: Found, levels: Levels, run: RunInfo, *, signed: bool) -> BiclusterResult:
    """The result that reports `found`."""
    prepared = levels.prepared
    searched = len(levels.genes)
    starts = range(0, max(1, len(found.gene_signs)), _BICLUSTERS_PER_TASK)
    parts = current().map(partial(_describe, found, levels.values, signed), starts)
    (number, vertex, sign, response, induced, shown_genes, shown_conditions, shown) = map(
        np.concatenate, zip(*parts, strict=True)
    )
    axes = pd.Index(["gene", "condition"], dtype=object)
    members = {
        "bicluster": number,
        "axis": axes.take((vertex >= searched).view(np.int8)),
        "name": levels.genes.append(prepared.samples).take(vertex),
        "sign": sign,
        "response": response,
    }
    biclusters = found.table()
    if signed:
        biclusters["induced"], biclusters["repressed"] = induced, biclusters["genes"] - induced
    if prepared.batches is not None:
        biclusters["studies"] = _studies(found.condition_signs, prepared.batches)
    place = np.append(prepared.measured_genes.get_indexer(levels.genes), -1)
    return BiclusterResult(
        biclusters=biclusters,
        members=pd.DataFrame(members, copy=False),
        genes=prepared.measured_genes,
        conditions=prepared.samples,
        set_aside=levels.set_aside,
        excerpt=Excerpt(place[shown_genes], shown_conditions, shown),
        labels=prepared.labels,
        batches=prepared.batches,
        run=run,
    ).with_symbols(prepared.symbols)


def _describe(found: Found, levels: np.ndarray, signed: bool, start: int) -> tuple[np.ndarray, ...]:
    """The members, induced genes and excerpts of a few biclusters. Vertices number genes first."""
    some = slice(start, start + _BICLUSTERS_PER_TASK)
    signs = np.hstack([found.gene_signs[some], found.condition_signs[some]])
    cells = np.flatnonzero(signs != 0)
    row, vertex = np.divmod(cells, signs.shape[1])
    sign = signs.ravel()[cells].astype(np.int64)
    side = 2 * row + (vertex >= len(levels))
    bounds = np.searchsorted(side, np.arange(2 * len(signs) + 1))
    totals = np.zeros((len(cells), 2))
    _sum_levels(levels, signed, vertex, sign, bounds, totals)
    response = (totals[:, 0] / np.maximum(totals[:, 1], 1)).round(3)
    order = np.lexsort((-sign * response, side))
    induced = np.bincount(side[sign > 0], minlength=2 * len(signs))[::2]
    excerpt = _excerpt(levels, vertex, response, bounds[: 2 * max(0, BICLUSTERS_SHOWN - start) + 1])
    members = start + 1 + row, vertex[order], sign[order], response[order]
    return *members, induced, *excerpt


@compiled
def _sum_levels(
    levels: np.ndarray,
    signed: bool,
    vertex: np.ndarray,
    sign: np.ndarray,
    bounds: np.ndarray,
    totals: np.ndarray,
) -> None:
    """For each member, the sum and the number of its signed levels inside its bicluster."""
    for side in range(0, len(bounds) - 1, 2):
        for gene in range(bounds[side], bounds[side + 1]):
            for condition in range(bounds[side + 1], bounds[side + 2]):
                level = levels[vertex[gene], vertex[condition] - len(levels)]
                if level == level:
                    level = level if signed else abs(level)
                    totals[gene, 0] += level * sign[condition]
                    totals[gene, 1] += 1
                    totals[condition, 0] += level * sign[gene]
                    totals[condition, 1] += 1


def _excerpt(
    levels: np.ndarray, vertex: np.ndarray, response: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = len(bounds) // 2
    width = min(levels.shape[1], CONDITIONS_SHOWN_INSIDE + CONDITIONS_SHOWN_OUTSIDE)
    genes, conditions = np.full((count, GENES_SHOWN), -1), np.full((count, width), -1)

    def ranked(side: int) -> np.ndarray:
        members = slice(bounds[side], bounds[side + 1])
        return vertex[members][np.argsort(-response[members], kind="stable")]

    for row in range(count):
        shown = _thin(ranked(2 * row), GENES_SHOWN)
        genes[row, : len(shown)] = shown
        inside = ranked(2 * row + 1) - len(levels)
        outside = np.delete(np.arange(levels.shape[1]), inside)
        shown = np.append(
            _thin(inside, CONDITIONS_SHOWN_INSIDE), _thin(outside, CONDITIONS_SHOWN_OUTSIDE)
        )
        conditions[row, : len(shown)] = shown
    return genes, conditions, levels[genes[:, :, None], conditions[:, None, :]]


def _thin(items: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `items`, evenly spaced, the first and the last among them."""
    return items if len(items) <= most else items[np.arange(most) * (len(items) - 1) // (most - 1)]


def _studies(condition_signs: np.ndarray, batches: pd.Series) -> np.ndarray:
    """The studies of each bicluster, the one that gave most conditions first."""
    study, names = pd.factorize(batches.astype(str))
    lists = []
    for signs in condition_signs:
        counts = np.bincount(study[signs != 0])
        ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        lists.append(", ".join(names[number] for number in ranked))
    return np.array(lists, dtype=object)
