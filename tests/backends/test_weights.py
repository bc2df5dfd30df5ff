"""Weight matrices on both backends, against the paper's formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gpuclust.biclustering.samba.weights import (
    EdgeProbability,
    binomial_weights,
    likelihood_weights,
)
from gpuclust.errors import InputError
from tests.backends import oracles
from tests.backends.cases import generators, graphs
from tests.backends.devices import examples, on, size

GRAPHS = graphs(size(70, 1100), size(70, 300))


def check(backends, weigh, expected):
    cells = []
    for backend in backends:
        with on(backend):
            weights = weigh()
            assert_array_equal(weights.matrix(), expected)
            cells.append(backend.to_host(weights.by_gene.array))
            assert_array_equal(backend.to_host(weights.by_condition.array), cells[-1].T)
    assert_array_equal(*cells, strict=True)  # signs and padding too


@settings(max_examples=examples(25))
@given(graph=GRAPHS)
def test_binomial_weights(cpu, gpu, graph):
    measured = graph.edges[graph.edges != oracles.MISSING]
    p = np.float64(np.abs(measured).sum() / max(measured.size, 1) / (2 if graph.signed else 1))
    if p >= 0.5:
        with on(gpu), pytest.raises(InputError, match="fewer than half"):
            binomial_weights(graph)
        return
    with np.errstate(divide="ignore"):
        expected = oracles.weight_matrix(graph.edges, -1 - np.log2(p), -1 - np.log2(1 - p))
    check((cpu, gpu), lambda: binomial_weights(graph), expected)


@settings(max_examples=examples(25))
@given(graph=GRAPHS, rng=generators, p_c=st.sampled_from([0.9, 0.5, 0.999]))
def test_likelihood_weights(cpu, gpu, graph, rng, p_c):
    table = np.clip(rng.uniform(-0.1, 1.1, rng.integers(1, 12, 2)), 0, 1)
    gene_class, condition_class = map(rng.integers, (0, 0), table.shape, graph.edges.shape)
    p = table[np.ix_(gene_class, condition_class)] / (2 if graph.signed else 1)
    p = np.minimum(p, 0.99 * p_c)
    with np.errstate(divide="ignore"):
        expected = oracles.weight_matrix(graph.edges, np.log(p_c / p), np.log((1 - p_c) / (1 - p)))
    probability = EdgeProbability(gene_class, condition_class, table)
    check((cpu, gpu), lambda: likelihood_weights(graph, probability, p_c), expected)
