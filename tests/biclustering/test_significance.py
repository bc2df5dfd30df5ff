import math
from itertools import product

import numpy as np
import pytest

from gpuclust.biclustering.options import settings_of
from gpuclust.biclustering.samba import paper
from gpuclust.biclustering.samba.graph import MISSING
from gpuclust.biclustering.samba.significance import (
    GRID,
    gene_weight_distributions,
    log10_tails,
    significance,
)
from gpuclust.biclustering.samba.weights import likelihood_table


def fitted(signed, genes=400, conditions=40, missing=0.0):
    rng = np.random.default_rng(0)
    spread = np.outer(rng.uniform(0.7, 1.4, genes), rng.uniform(0.8, 1.3, conditions))
    levels = rng.normal(0.2, size=spread.shape) * spread
    levels[rng.random(levels.shape) < missing] = np.nan
    model = paper.fit_model(levels, settings_of("paper", {"signed": signed}), rng)
    return model, paper.weigh(model, 0.9)[1]


def first(size, conditions=40, copies=1):
    return np.tile(np.arange(conditions) < size, (copies, 1)).astype(np.int8)


def simulated_weights(model, size, draws):
    """The best weight on the first `size` conditions, in graphs drawn from the null."""
    probability, signed = model.probability, model.graph.signed
    cells = np.ix_(probability.gene_class, probability.condition_class[:size])
    measured = model.graph.edges[:, :size] != MISSING
    edge, non_edge = (
        (table[cells] * measured).astype(np.float32)
        for table in likelihood_table(probability, 0.9, signed)
    )
    chance = probability.table[cells]
    uniform = np.random.default_rng(1).random((draws, *chance.shape), dtype=np.float32)
    down = signed * (uniform < chance * (1 - model.degrees.share_up[:size])).astype(np.int8)
    agreement = (((uniform < chance) - 2 * down) * edge).sum(axis=2)
    gene_weights = np.abs(agreement) + ((uniform >= chance) * non_edge).sum(axis=2)
    return np.maximum(gene_weights, 0).sum(axis=1, dtype=float)


@pytest.mark.parametrize("signed", [True, False])
def test_a_gene_weighs_what_enumerating_its_cells_says(signed):
    _, null = fitted(signed, missing=0.05)
    signs = first(5)
    signs[0, :2] = -1 if signed else 1
    chances, heaviest = gene_weight_distributions(null, signs)
    grid = np.arange(1, GRID + 1) / GRID * heaviest[0]
    outcomes = np.array(list(product(range(4), repeat=5)))
    for stratum, found in enumerate(chances[0]):
        chance = null.chances[stratum, np.arange(5), outcomes].prod(axis=1)
        weights = null.weights[stratum, np.arange(5), outcomes]
        is_edge = np.isin(outcomes, (0, 3))
        agreement = (weights * is_edge) @ signs[0, :5]
        best = np.maximum(np.abs(agreement) + (weights * ~is_edge).sum(axis=1), 0)
        for power in (1, 2):
            assert found @ grid**power == pytest.approx(chance @ best**power, rel=0.02)


@pytest.mark.parametrize(
    ("signed", "size", "missing"), [(True, 4, 0), (False, 6, 0), (True, 12, 0), (True, 5, 0.1)]
)
def test_simulation_stays_under_the_bound_and_near_the_normal_in_the_bulk(signed, size, missing):
    model, null = fitted(signed, missing=missing)
    weights = simulated_weights(model, size, 2000)
    levels = np.array([0.3, 0.1, 0.01])
    normal, bound = log10_tails(null, first(size, copies=3), np.quantile(weights, 1 - levels))
    assert (bound >= np.log10(levels)).all()
    assert bound[-1] < -0.5  # and it is not safe merely by being useless
    if size <= 6:
        np.testing.assert_allclose(normal[:2], np.log10(levels[:2]), atol=0.2)


def test_the_normal_approximation_overstates_significance_when_few_genes_fit():
    model, null = fitted(True)
    weight = np.quantile(simulated_weights(model, 20, 2000), [0.99])
    normal, bound = log10_tails(null, first(20), weight)
    assert normal[0] < -3 < -2 <= bound[0]


@pytest.mark.parametrize("signed", [True, False])
def test_bonferroni_counts_the_sets_of_conditions(signed):
    _, null = fitted(signed)
    weight = np.array([400_000])
    normal, chernoff = log10_tails(null, first(6), weight)
    value, bound = significance(null, first(6), weight)
    all_sets = (3**40 - 1) // 2 if signed else 2**40 - 1
    assert value - normal == pytest.approx(math.log10(all_sets))
    assert bound - chernoff == pytest.approx(math.log10(40 * math.comb(40, 6) * 32**signed))


def test_values_stay_finite_for_a_thousand_conditions():
    _, null = fitted(True, genes=100, conditions=1000)
    value, bound = significance(null, first(1000, 1000), np.array([10**7]))
    assert -np.inf < value[0] < bound[0] < -1000
