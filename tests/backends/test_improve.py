"""Local improvement on both backends, against a climb that recomputes everything."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gpuclust.biclustering.samba.graph import Graph
from gpuclust.biclustering.samba.improve import improve
from gpuclust.biclustering.samba.seeds import Seeds
from gpuclust.biclustering.samba.weights import edge_weights
from tests.backends import oracles
from tests.backends.cases import generators, weighted_graphs
from tests.backends.devices import Limits, examples, limits, on, size


def random_seeds(graph, count, rng):
    """Up to six of some gene's responses, or of any conditions if it has none."""
    conditions, signs = np.full((count, 6), -1, np.int32), np.zeros((count, 6), np.int8)
    for seed, row in enumerate(rng.choice(graph.edges, count)):
        responds = np.abs(row) == 1
        chosen = rng.permutation(np.flatnonzero(responds | ~responds.any()))[: rng.integers(1, 7)]
        direction = np.where(row[chosen] == -1, -1, 1)
        conditions[seed, : len(chosen)] = chosen
        signs[seed, : len(chosen)] = direction * direction[0]
    return Seeds(conditions, signs, np.ones(count, np.int64))


def unoriented(gene_signs, condition_signs):
    signs = np.concatenate([gene_signs, condition_signs])
    return max(tuple(signs.tolist()), tuple((-signs).tolist()))


def check(cpu, gpu, graph, values, seeds, limits):
    found = []
    for backend in (cpu, gpu):
        with on(backend, limits):
            weights = edge_weights(graph, values)
            optima = improve(weights, seeds)
            found.append((optima.weight, *optima.members(0, len(optima))))
            matrix = weights.matrix()
    for on_cpu, on_gpu in zip(*found, strict=True):
        assert_array_equal(on_gpu, on_cpu, strict=True)

    expected = {}
    for conditions, signs in zip(seeds.conditions, seeds.signs, strict=True):
        start = np.zeros(graph.edges.shape[1], int)
        start[conditions[conditions >= 0]] = signs[conditions >= 0]
        end = oracles.climb(graph.edges, matrix, start)
        if (weight := oracles.cell_weights(graph.edges, matrix, *end).sum()) > 0:
            expected[unoriented(*end)] = weight
    assert found[0][0].tolist() == sorted(expected.values(), reverse=True)
    for weight, genes, conditions in zip(*found[0], strict=True):
        assert expected.pop(unoriented(genes, conditions)) == weight
        # No single gene or condition can be added, dropped or turned over for a gain.
        assert oracles.gains(graph.edges, matrix, conditions).max(axis=0).sum() == weight
        assert oracles.gains(graph.edges.T, matrix.T, genes).max(axis=0).sum() == weight


@settings(max_examples=examples(80))
@given(
    case=weighted_graphs(size(140, 1100), size(40, 130)),
    count=st.sampled_from([5, 14, 1, 0]),
    rng=generators,
    limits=limits,
)
def test_seeds_climb_to_local_optima(cpu, gpu, case, count, rng, limits):
    check(cpu, gpu, *case, random_seeds(case[0], count, rng), limits)


@settings(max_examples=examples(12))
@given(case=weighted_graphs(size(4500, 20_000), 12), turned=st.booleans(), rng=generators)
def test_a_side_longer_than_one_pass_of_a_block(cpu, gpu, case, turned, rng):
    graph, values = case
    if turned:
        graph, values = Graph(graph.edges.T.copy(), graph.signed), values.T
    check(cpu, gpu, graph, values, random_seeds(graph, 3, rng), Limits())
