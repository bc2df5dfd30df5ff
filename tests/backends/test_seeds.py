"""The k heaviest bicliques on both backends, against hashing every subset."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gpuclust.biclustering.samba.graph import Graph
from gpuclust.biclustering.samba.seeds import heaviest_bicliques
from gpuclust.biclustering.samba.weights import edge_weights
from tests.backends import oracles
from tests.backends.cases import weighted_graphs
from tests.backends.devices import Limits, examples, limits, on, size


def same_seeds(cpu, gpu, graph, values, limits, **search):
    """The seeds and the weight matrix, once the backends have agreed on them."""
    found = []
    for backend in (cpu, gpu):
        with on(backend, limits):
            weights = edge_weights(graph, values)
            found.append(heaviest_bicliques(graph, weights, **search))
            matrix = weights.matrix()
    for field in ("weight", "conditions", "signs"):
        assert_array_equal(getattr(found[1], field), getattr(found[0], field), strict=True)
    return found[0], matrix


def check(cpu, gpu, graph, values, limits, **search):
    seeds, matrix = same_seeds(cpu, gpu, graph, values, limits, **search)
    rows = zip(seeds.conditions.tolist(), seeds.signs.tolist(), strict=True)
    bicliques = [tuple((u, sign) for u, sign in zip(*row, strict=True) if u >= 0) for row in rows]
    expected = oracles.heaviest_bicliques(graph.edges, matrix, **search)
    assert dict(zip(bicliques, seeds.weight.tolist(), strict=True)) == expected
    assert seeds.weight.tolist() == sorted(expected.values(), reverse=True)


@settings(max_examples=examples(80))
@given(
    case=weighted_graphs(size(40, 300), 20, max_degree=8),
    sizes=st.sampled_from([(2, 4), (4, 6), (1, 1), (3, 3), (1, 10)]),
    keep=st.sampled_from([3, 1, 20, 35]),
    limits=limits,
)
def test_seeds_are_the_heaviest_of_every_gene_and_condition(cpu, gpu, case, sizes, keep, limits):
    check(cpu, gpu, *case, limits, min_size=sizes[0], max_size=sizes[1], keep=keep)


@pytest.mark.parametrize(
    ("genes", "conditions", "density", "min_size", "max_size"),
    [
        pytest.param(5, 64, 1.0, 1, 2, id="the largest degree"),
        pytest.param(7, 50, 0.7, 2, 3, id="more conditions than a warp"),
        pytest.param(12, 20, 0.75, 3, 5, id="a warm-up search"),
        pytest.param(256, 6, 0.7, 2, 3, id="supporters up to the last lane of a scan"),
    ],
)
@pytest.mark.parametrize("levels", [1, 500])
def test_seeds_of_dense_graphs(cpu, gpu, genes, conditions, density, min_size, max_size, levels):
    rng = np.random.default_rng(genes)
    shape = genes, conditions
    edges = rng.choice(np.int8([1, -1]), shape, p=[0.8, 0.2]) * (rng.random(shape) < density)
    values = 1 + rng.integers(levels, size=shape) / 256
    graph = Graph(edges, signed=True)
    check(cpu, gpu, graph, values, Limits(), min_size=min_size, max_size=max_size, keep=4)


@settings(max_examples=examples(8))
@given(case=weighted_graphs(size(16, 1500), size(30, 130), size(14, 20)), limits=limits)
def test_backends_agree_at_the_papers_sizes(cpu, gpu, case, limits):
    same_seeds(cpu, gpu, *case, limits, min_size=4, max_size=6, keep=20)
