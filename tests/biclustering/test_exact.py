from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust import InputError, exact_bicliques, exact_subgraphs, find_biclusters, weighted_graph


@st.composite
def instances(draw):
    """Weights that are small whole numbers, so that ties and zero sums are common."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    weights = rng.choice(draw(st.sampled_from([(-1, 1), (-3, -1, 0, 1, 2, 5), (-1, -1, 4)])), shape)
    return weights, rng.choice([-1, 1], shape) if draw(st.booleans()) else None


def cell_weights(weights, signs, conditions, genes):
    """Problem 3 of the paper, cell by cell."""
    product_of_signs = np.outer(conditions, genes)
    against = (weights > 0) & (product_of_signs != (1 if signs is None else signs))
    return np.where(against, -weights, weights) * (product_of_signs != 0)


def brute_force(weights, signs, complete):
    """The weight of the best subgraph on each set of conditions, over all sets of genes."""
    choices = (0, 1) if signs is None else (0, 1, -1)
    found = []
    for conditions in map(np.array, product(choices, repeat=len(weights))):
        if not conditions.any() or conditions[conditions != 0][0] < 0:
            continue
        subgraphs = [
            cell_weights(weights, signs, conditions, genes)[conditions != 0][
                :, np.array(genes) != 0
            ]
            for genes in product(choices, repeat=weights.shape[1])
        ]
        best = max(
            (cells for cells in subgraphs if not complete or (cells > 0).all()),
            key=lambda cells: (cells.sum(), -cells.size),
        )
        if (best.sum(axis=1) > 0).all():
            found.append(best.sum())
    return sorted(found, reverse=True)


@pytest.mark.parametrize("solver", [exact_bicliques, exact_subgraphs])
@given(instance=instances(), k=st.sampled_from([1, 3, 100]))
def test_solvers_agree_with_brute_force(solver, instance, k):
    weights, signs = instance
    solutions = solver(weights, signs, k=k, threads=1)
    expected = brute_force(weights, signs, complete=solver is exact_bicliques)[:k]
    assert [solution.weight for solution in solutions] == expected
    for solution in solutions:
        conditions = [solution.conditions.get(place, 0) for place in range(weights.shape[0])]
        genes = [solution.genes.get(place, 0) for place in range(weights.shape[1])]
        assert cell_weights(weights, signs, conditions, genes).sum() == solution.weight
        assert sum(conditions) >= 0


def test_batches_do_not_change_the_heaviest_subgraphs(monkeypatch):
    rng = np.random.default_rng(0)
    weights, signs = rng.integers(-3, 5, (6, 9)), rng.choice([-1, 1], (6, 9))
    whole = exact_subgraphs(weights, signs, k=30)
    monkeypatch.setattr("gpuclust.biclustering.samba.exact._SUMS_PER_BATCH", 100)
    assert exact_subgraphs(weights, signs, k=30) == whole


@pytest.mark.parametrize("solver", [exact_bicliques, exact_subgraphs])
def test_many_conditions_are_fine_when_degrees_are_small(solver):
    weights = pd.DataFrame(np.eye(80) * 2 - 1).add_prefix("g").add_prefix("c", axis=0)
    weights.loc["c79", "g70"] = weights.loc["c70", "g79"] = 1
    (best,) = solver(weights)
    assert (best.weight, best.genes, best.conditions) == (
        4,
        {"g70": 1, "g79": 1},
        {"c70": 1, "c79": 1},
    )


@pytest.mark.parametrize("solver", [exact_bicliques, exact_subgraphs])
def test_too_large_an_instance_is_refused(solver):
    with pytest.raises(InputError, match="too large for an exact search"):
        solver(np.random.default_rng(0).normal(size=(96, 4000)))


@pytest.mark.parametrize("solver", [exact_bicliques, exact_subgraphs])
@pytest.mark.parametrize(
    ("weights", "keywords", "message"),
    [
        ([[1, np.inf]], {}, "finite"),
        ([["a"]], {}, "table of numbers"),
        ([[1, 1]], {"signs": [[1, 0]]}, "at every edge"),
        ([[1, 1]], {"signs": [[1]]}, "shape"),
        ([[1, 1]], {"k": 0}, "k must be"),
    ],
)
def test_bad_instances_are_named(solver, weights, keywords, message):
    with pytest.raises(InputError, match=message):
        solver(weights, **keywords)


@pytest.mark.parametrize("signed", [True, False])
def test_the_search_reaches_the_exact_optimum_of_an_easy_matrix(signed):
    data = np.random.default_rng(0).normal(size=(10, 80))
    data[:4, :40] += 5 * np.array([[1], [-1], [1], [-1]])
    (best,) = exact_subgraphs(*weighted_graph(data, signed=signed))
    result = find_biclusters(data, preset="paper", signed=signed, min_seed_size=2)
    assert result.biclusters["weight"][0] == best.weight
    assert set(result.genes_of(1).index) == set(best.genes)
