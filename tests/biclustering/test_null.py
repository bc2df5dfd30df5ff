import math
from collections import Counter
from fractions import Fraction
from itertools import islice, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust import InputError, binomial_tail, binomial_tail_bound
from gpuclust.biclustering.samba import null
from gpuclust.biclustering.samba.graph import MISSING, Graph
from gpuclust.biclustering.samba.weights import UNIT, binomial_weights
from gpuclust.runtime.execution import running


def uneven_graph(genes, conditions, missing=0.0, seed=0):
    rng = np.random.default_rng(seed)
    odds = np.outer(rng.lognormal(-1, 0.7, genes), rng.lognormal(0, 0.7, conditions))
    edges = (rng.random(odds.shape) < odds / (1 + odds)) * rng.choice([-1, 1], odds.shape)
    edges[rng.random(odds.shape) < missing] = MISSING
    return Graph(edges.astype(np.int8), signed=True)


def by_cell(probability):
    return probability.table[np.ix_(probability.gene_class, probability.condition_class)]


def graphs_like(edges):
    """Every graph with the degrees and missing cells of `edges`."""
    rows = [
        [
            np.where(row == MISSING, MISSING, bits)
            for bits in product((0, 1), repeat=len(row))
            if sum(bits) == (row == 1).sum() and not np.any(bits & (row == MISSING))
        ]
        for row in edges
    ]
    graphs = np.array(list(product(*rows)), np.int8)
    return graphs[((graphs == 1).sum(axis=1) == (edges == 1).sum(axis=0)).all(axis=1)]


@given(st.integers(0, 60), st.integers(0, 60), st.integers(1, 49))
def test_binomial_tail_is_the_exact_sum_and_below_its_bound(edges, others, percent):
    cells, p = edges + others, Fraction(percent, 100)
    exact = sum(
        math.comb(cells, k) * p**k * (1 - p) ** (cells - k) for k in range(edges, cells + 1)
    )
    tail = binomial_tail(edges, cells, float(p))
    assert tail == pytest.approx(math.log10(exact), abs=1e-9)
    assert tail <= binomial_tail_bound(edges, cells, float(p)) + 1e-9


def test_binomial_tail_does_not_underflow():
    assert binomial_tail(5000, 5000, 0.1) == pytest.approx(-5000)


def test_binomial_weights_add_up_to_the_bound():
    edges = np.abs(uneven_graph(40, 10).edges)
    weight = binomial_weights(Graph(edges, signed=False)).matrix()[:8, :5].sum() / UNIT
    bound = binomial_tail_bound(edges[:8, :5].sum(), 40, edges.mean())
    assert weight == pytest.approx(-bound / np.log10(2), abs=40 * 0.5 / UNIT)


@pytest.mark.parametrize("arguments", [(3, 2, 0.1), (1, 2, 0.5), (1, 2, 0.0)])
def test_the_bound_refuses_what_it_does_not_cover(arguments):
    with pytest.raises(InputError, match="must lie between"):
        binomial_tail_bound(*arguments)


TINY = np.array([[1, 1, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0], [1, 0, 0, 0], [1, 0, 1, 0]], np.int8)


@pytest.mark.parametrize("missing", [False, True])
def test_curveball_is_uniform_over_all_graphs_with_the_same_degrees(missing):
    edges = TINY.copy()
    edges[2, 3] = MISSING * missing
    graphs = graphs_like(edges)
    with running(threads=1):
        chain = null.random_graphs(Graph(edges, False), np.random.default_rng(0))
        seen = Counter(graph.tobytes() for graph in islice(chain, 0, 16_000, 8))
    assert set(seen) == {graph.tobytes() for graph in graphs}
    expected = 2000 / len(graphs)
    chi_square = sum((count - expected) ** 2 / expected for count in seen.values())
    assert chi_square < 2 * len(graphs)


def test_monte_carlo_agrees_with_full_enumeration():
    with running(threads=1):
        sampled = null.monte_carlo_probability(Graph(TINY, False), np.random.default_rng(0), 8000)
    np.testing.assert_allclose(by_cell(sampled), graphs_like(TINY).mean(axis=0), atol=0.03)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_max_entropy_agrees_with_the_sampler(missing):
    graph = uneven_graph(600, 40, missing)
    sampled = by_cell(null.monte_carlo_probability(graph, np.random.default_rng(0), 400))
    assert np.abs(by_cell(null.max_entropy_probability(graph)) - sampled).mean() < 0.01


@given(st.integers(1, 30), st.integers(1, 12), st.integers(0, 1000))
def test_max_entropy_expects_the_observed_degrees(genes, conditions, seed):
    graph = uneven_graph(genes, conditions, seed=seed)
    chance = by_cell(null.max_entropy_probability(graph))
    assert ((chance > 0) & (chance < 1)).all()
    for axis in (0, 1):
        np.testing.assert_allclose(chance.sum(axis), np.abs(graph.edges).sum(axis), atol=0.02)


def test_a_missing_value_is_not_a_non_edge():
    edges = np.tile(np.array([[1, 0], [0, 1]], np.int8), (10, 10))
    edges[:2, 10:] = MISSING
    edges[2] = MISSING
    edges[3] = MISSING
    chance = by_cell(null.max_entropy_probability(Graph(edges, False)))
    np.testing.assert_allclose(chance[edges != MISSING], 0.5, atol=1e-3)


def test_sampling_does_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr("gpuclust.biclustering.samba.graph.CELLS_PER_TASK", 100)
    graph, tables = uneven_graph(61, 20, 0.1), []
    for threads in (1, 3):
        with running(threads=threads):
            tables.append(null.monte_carlo_probability(graph, np.random.default_rng(1), 3).table)
    np.testing.assert_array_equal(*tables)
