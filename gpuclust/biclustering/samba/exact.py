"""The paper's exact solvers, for small instances: heaviest bicliques and heaviest subgraphs."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice, product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpuclust.biclustering.levels import read_levels
from gpuclust.biclustering.options import Options, settings_of
from gpuclust.biclustering.samba import paper
from gpuclust.biclustering.samba.weights import UNIT
from gpuclust.errors import InputError
from gpuclust.options import Count, checked
from gpuclust.randomness import Rng, resolve_rng
from gpuclust.runtime.execution import Resources, current, resources_in, running

MOST_HASHED_SUBSETS = 2**22
MOST_SUMS = 2**32
_BYTES_PER_HASHED_SUBSET = 160
_OVERHEAD_PER_SET = 64  # listing a set of conditions costs about as much as this many genes' sums
_SUMS_PER_BATCH = 2**18
# Sums of floats that should cancel may not: this share of the largest weight counts as nothing.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Subgraph:
    """A solution: its weight, and the sign of each of its genes and conditions, by name."""

    weight: float
    genes: dict[Any, int]
    conditions: dict[Any, int]


@checked
def weighted_graph(
    data: Any, *, rng: Rng = 0, **options: Unpack[Options]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The weights and edge signs that the paper preset searches, for the exact solvers.

    Parameters
    ----------
    data, rng, **options
        As for `find_biclusters`.

    Returns
    -------
    The weights and the signs, conditions x genes. An unsigned graph has None for its signs.
    """
    settings = settings_of("paper", options)
    if settings.p_c == "auto":
        raise InputError("p_c can only be chosen by a search: give a number between 0 and 1")
    with running(**resources_in(options)):
        levels = read_levels(data, settings, options)
        model = paper.fit_model(levels.values, settings, np.random.default_rng(resolve_rng(rng)))
        matrix = paper.weigh(model, settings.p_c)[0].matrix().T
    weights = pd.DataFrame(matrix / UNIT, levels.prepared.samples, levels.genes)
    return weights, (weights > 0) * model.graph.edges.T if settings.signed else None


@checked
def exact_bicliques(
    weights: Any, signs: Any = None, *, k: Count = 1, **resources: Unpack[Resources]
) -> list[Subgraph]:
    """The `k` sets of conditions with the heaviest bicliques (Theorem 1, Proposition 10).

    Every subset of every gene's neighbours is hashed, as in the paper's Figure 2.

    Parameters
    ----------
    weights
        Conditions x genes, an array or a DataFrame. A positive weight is an edge.
    signs
        The direction of each edge, +1 or -1. Given these, bicliques must be consistent.
    k
        The most solutions to return.

    Returns
    -------
    The solutions, heaviest first. Each has all the genes that fit its conditions.
    """
    graph = _Instance(weights, signs)
    degrees = np.count_nonzero(graph.edges, axis=0).tolist()
    with running(**resources) as run:
        most = min(MOST_HASHED_SUBSETS, run.memory // _BYTES_PER_HASHED_SUBSET)
        if sum(2**degree for degree in degrees) > most:
            raise InputError(
                f"the instance is too large for an exact search: {len(degrees):,} genes with up to "
                f"{max(degrees)} edges each have more than {most:,} subsets to hash; raise the "
                "threshold, use fewer conditions, or use find_biclusters"
            )
        totals: dict[int, float] = defaultdict(float)
        for done, edges in enumerate(graph.edges.T, 1):
            for subset, weight in _subsets_of_neighbours(edges):
                totals[subset] += weight
            run.report("Hashing subsets", done, len(degrees))
    solutions = []
    for subset in heapq.nlargest(k, totals, key=totals.__getitem__):
        codes = np.array([subset >> 2 * place & 3 for place in range(len(graph.edges))])
        conditions = (codes & 1) - (codes >> 1)
        agreement = conditions @ np.sign(graph.edges)
        genes = np.sign(agreement) * (np.abs(agreement) == np.count_nonzero(conditions))
        solutions.append(graph.name(totals[subset], genes, conditions))
    return solutions


def _subsets_of_neighbours(edges: np.ndarray) -> Iterator[tuple[int, float]]:
    """Each subset, as two bits a condition (up, down), mirrored so that its first is up."""
    places = np.flatnonzero(edges).tolist()
    for start, first in enumerate(places, 1):
        subsets, sums = [1 << 2 * first], [abs(float(edges[first]))]
        for place in places[start:]:
            bit = 1 << 2 * place + bool((edges[place] > 0) != (edges[first] > 0))
            weight = abs(float(edges[place]))
            subsets += [subset | bit for subset in subsets]
            sums += [total + weight for total in sums]
        yield from zip(subsets, sums, strict=True)


@checked
def exact_subgraphs(
    weights: Any, signs: Any = None, *, k: Count = 1, **resources: Unpack[Resources]
) -> list[Subgraph]:
    """The `k` heaviest non-redundant subgraphs (Theorems 6, 8 and 11).

    A set of conditions takes every gene that adds weight to it, and is redundant if one of its
    conditions then adds none. Every set that is small enough to give a gene weight is tried.

    Parameters
    ----------
    weights
        Conditions x genes, an array or a DataFrame: positive for an edge, negative for a
        non-edge, and 0 or NaN for a missing value.
    signs
        The direction of each edge, +1 or -1. Given these, an edge that goes against the signs of
        its gene and condition counts minus its weight (Problem 3).
    k
        The most solutions to return.

    Returns
    -------
    The solutions, heaviest first.
    """
    graph = _Instance(weights, signs)
    usable = np.flatnonzero(graph.edges.any(axis=1))
    largest = _most_conditions(graph, usable)
    total = 0
    for size in range(1, largest + 1):
        total += math.comb(len(usable), size) * 2 ** ((size - 1) * graph.signed)
        if total * (sum(graph.edges.shape) + _OVERHEAD_PER_SET) > MOST_SUMS:
            raise InputError(
                f"the instance is too large for an exact search: up to {largest} of "
                f"{len(usable):,} conditions can be chosen in at least {total:,} ways, each to be "
                f"weighed on {len(graph.genes):,} genes; use fewer conditions, or find_biclusters"
            )
    best: list[Subgraph] = []
    done = 0
    with running(**resources):
        for sets in _condition_sets(graph, usable, largest):
            floor = best[-1].weight if len(best) == k else 0
            best += _heaviest_non_redundant(graph, sets, floor, k)
            best = heapq.nlargest(k, best, key=lambda solution: solution.weight)
            done += len(sets)
            current().report("Trying sets of conditions", done, total)
    return best


def _most_conditions(graph: _Instance, usable: np.ndarray) -> int:
    """The largest set in which some gene can weigh anything; at most the paper's (r + 1) d."""
    heaviest_first = -np.sort(-(np.abs(graph.edges) + graph.non_edges)[usable], axis=0)
    return int((heaviest_first.cumsum(axis=0) > graph.nothing).sum(axis=0).max(initial=0))


def _condition_sets(graph: _Instance, usable: np.ndarray, largest: int) -> Iterator[np.ndarray]:
    """Batches of sign vectors, without mirror images."""
    batch = max(1, _SUMS_PER_BATCH // sum(graph.edges.shape))
    for size in range(1, largest + 1):
        others = [(1, -1) if graph.signed else (1,)] * (size - 1)
        patterns = np.array(list(product((1,), *others)), np.int8)
        choices = combinations(usable.tolist(), size)
        while chosen := list(islice(choices, max(1, batch // len(patterns)))):
            for some in np.array_split(patterns, -(-len(patterns) // batch)):
                sets = np.zeros((len(chosen) * len(some), len(graph.edges)))
                places = np.repeat(chosen, len(some), axis=0)
                np.put_along_axis(sets, places, np.tile(some, (len(chosen), 1)), axis=1)
                yield sets


def _heaviest_non_redundant(
    graph: _Instance, sets: np.ndarray, floor: float, k: int
) -> list[Subgraph]:
    agreement = sets @ graph.edges
    gains = np.abs(agreement) + np.abs(sets) @ graph.non_edges
    gains *= gains > graph.nothing
    totals = gains.sum(axis=1)
    heavy = totals > floor
    sets, totals, genes = sets[heavy], totals[heavy], np.sign(agreement[heavy] * gains[heavy])
    added = sets * (genes @ graph.edges.T) + np.abs(genes) @ graph.non_edges.T
    sound = np.flatnonzero(((added > graph.nothing) | (sets == 0)).all(axis=1))
    rows = sound[np.argsort(-totals[sound], kind="stable")[:k]]
    return [graph.name(totals[row], genes[row], sets[row]) for row in rows]


class _Instance:
    """A checked instance, as the weights of edges times their signs and those of non-edges."""

    def __init__(self, weights: Any, signs: Any) -> None:
        try:
            table = pd.DataFrame(weights, dtype=float)
        except (TypeError, ValueError):
            raise InputError("weights must be a table of numbers, conditions x genes") from None
        values = table.fillna(0).to_numpy()
        if np.isinf(values).any():
            raise InputError("weights must be finite; use 0 or NaN for a missing value")
        if not (table.index.is_unique and table.columns.is_unique):
            raise InputError("weights has repeated names of genes or conditions; make them unique")
        self.conditions, self.genes, self.signed = table.index, table.columns, signs is not None
        self.edges, self.non_edges = np.maximum(values, 0), np.minimum(values, 0)
        self.nothing = _ROUNDING * np.abs(values).max(initial=0)
        if self.signed:
            if isinstance(signs, pd.DataFrame) and isinstance(weights, pd.DataFrame):
                signs = signs.reindex_like(table)
            signs = np.asarray(signs)
            if signs.shape != values.shape or not np.isin(signs[values > 0], (-1, 1)).all():
                raise InputError("signs must have the shape of weights, and +1 or -1 at every edge")
            self.edges[signs == -1] *= -1

    def name(self, weight: float, genes: np.ndarray, conditions: np.ndarray) -> Subgraph:
        """The solution with these signs, mirrored if most of its conditions are negative."""
        flip = -1 if conditions.sum() < 0 else 1

        def members(names: pd.Index, signs: np.ndarray) -> dict[Any, int]:
            return dict(zip(names[signs != 0], map(int, flip * signs[signs != 0]), strict=True))

        return Subgraph(
            float(weight), members(self.genes, genes), members(self.conditions, conditions)
        )
