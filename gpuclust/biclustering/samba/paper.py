"""The search of Tanay, Sharan and Shamir (2002), one function to each of its phases."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gpuclust.backends.weight_tables import binomial_table
from gpuclust.biclustering.found import Found
from gpuclust.biclustering.options import Settings
from gpuclust.biclustering.samba import null
from gpuclust.biclustering.samba.graph import MISSING, Graph, response_graph, strongest_responses
from gpuclust.biclustering.samba.improve import improve
from gpuclust.biclustering.samba.seeds import heaviest_bicliques
from gpuclust.biclustering.samba.select import filter_overlaps
from gpuclust.biclustering.samba.significance import NullCells, null_cells, significance
from gpuclust.biclustering.samba.weights import (
    UNIT,
    EdgeProbability,
    Weights,
    binomial_weights,
    likelihood_table,
    likelihood_weights,
)

P_C_CANDIDATES = (0.6, 0.7, 0.8, 0.9, 0.95)
BICLUSTERS_THAT_CHOOSE_P_C = 10


@dataclass(frozen=True)
class Model:
    """A graph and its null: the chance of each edge, which is None where all have the same."""

    graph: Graph
    degrees: null.Degrees
    probability: EdgeProbability | None

    @property
    def density(self) -> float:
        """The share of measured cells with an edge; in a signed graph, an edge of one sign."""
        return self.degrees.density / (1 + self.graph.signed)


def search(levels: np.ndarray, settings: Settings, rng: np.random.Generator) -> Found:
    """Graph, weights, seeds, local improvement, overlap filter, significance."""
    model = fit_model(levels, settings, rng)
    seed_graph = strongest_responses(model.graph, levels, settings.max_degree)
    if settings.p_c == "auto":
        return choose_p_c(model, seed_graph, settings)
    return heaviest_subgraphs(model, seed_graph, settings, settings.p_c)


def fit_model(levels: np.ndarray, settings: Settings, rng: np.random.Generator) -> Model:
    """The response graph, and p(u, v) under the null model that `settings` names."""
    assert settings.threshold is not None
    graph = response_graph(levels, settings.threshold, bool(settings.signed))
    degrees = null.Degrees(graph)
    if settings.weighting == "binomial":
        return Model(graph, degrees, None)
    if settings.null == "monte-carlo":
        return Model(graph, degrees, null.monte_carlo_probability(graph, rng))
    return Model(graph, degrees, null.max_entropy_probability(graph, degrees))


def weigh(model: Model, p_c: float | None) -> tuple[Weights, NullCells]:
    """The weight of every cell, and how those weights are distributed under the null."""
    graph, probability = model.graph, model.probability
    if probability is None or p_c is None:
        weights, tables = binomial_weights(graph), binomial_table(model.density)
        gene_class, condition_class = (np.zeros(side, np.int32) for side in graph.edges.shape)
        chance = np.full((1, 1), model.degrees.density)
        probability = EdgeProbability(gene_class, condition_class, chance)
    else:
        weights = likelihood_weights(graph, probability, p_c)
        tables = likelihood_table(probability, p_c, graph.signed)
    return weights, null_cells(graph, model.degrees, probability, *tables)


def heaviest_subgraphs(
    model: Model, seed_graph: Graph, settings: Settings, p_c: float | None
) -> Found:
    """The heaviest distinct local optima that the heaviest bicliques lead to."""
    weights, cells = weigh(model, p_c)
    seeds = heaviest_bicliques(
        seed_graph,
        weights,
        min_size=settings.min_seed_size,
        max_size=settings.max_seed_size,
        keep=settings.seeds_kept,
    )
    optima = improve(weights, seeds)
    taken, gene_signs, condition_signs = filter_overlaps(
        optima.members, len(optima), settings.overlap, settings.max_biclusters
    )
    weight = optima.weight[taken]
    value, log10_p = significance(cells, condition_signs, weight)
    scores = {"weight": weight / UNIT, "log10_p": _tidy(log10_p), "significance": _tidy(value)}
    if model.probability is None:
        scores["log10_binomial_tail"] = _tidy(binomial_tails(model, gene_signs, condition_signs))
    return Found(gene_signs, condition_signs, scores)


def choose_p_c(model: Model, seed_graph: Graph, settings: Settings) -> Found:
    """Search with each candidate p_c, and keep the most significant best biclusters."""
    searches = (
        (p_c, heaviest_subgraphs(model, seed_graph, settings, p_c)) for p_c in P_C_CANDIDATES
    )
    p_c, found = min(
        searches,
        key=lambda tried: np.sort(tried[1].scores["log10_p"])[:BICLUSTERS_THAT_CHOOSE_P_C].sum(),
    )
    # Taking the best of several searches is one more multiple comparison.
    log10_p = np.minimum(found.scores["log10_p"] + np.log10(len(P_C_CANDIDATES)), 0)
    scores = found.scores | {"log10_p": _tidy(log10_p)}
    return replace(found, scores=scores, chosen={"chosen_p_c": p_c})


def binomial_tails(model: Model, gene_signs: np.ndarray, condition_signs: np.ndarray) -> np.ndarray:
    """log10 p(H) of the simple model: the chance of so many agreeing edges in so many cells."""
    tails = []
    for genes, conditions in zip(gene_signs, condition_signs, strict=True):
        edges = model.graph.edges[np.ix_(genes != 0, conditions != 0)]
        agreeing = edges == np.outer(genes[genes != 0], conditions[conditions != 0])
        tails.append(null.binomial_tail(agreeing.sum(), (edges != MISSING).sum(), model.density))
    return np.array(tails)


def _tidy(values: np.ndarray) -> np.ndarray:
    """Six significant digits: more than is known, and fewer than differ between machines."""
    return np.array([float(f"{value:.6g}") for value in values])
