"""The pieces of the default search, against slow oracles and by simulation."""

from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import rankdata

from gpuclust.backends.numpy_backend import NumpyBackend
from gpuclust.biclustering.modules import cores as modules
from gpuclust.biclustering.modules import evidence
from gpuclust.biclustering.modules.background import fit_background
from gpuclust.biclustering.modules.candidate import Candidate
from gpuclust.biclustering.modules.directions import Directions
from gpuclust.biclustering.modules.evidence import Unexplained, search_cost
from gpuclust.biclustering.modules.graded import with_conditions
from gpuclust.biclustering.modules.growth import on_device
from gpuclust.biclustering.modules.polish import Polisher
from gpuclust.biclustering.modules.responses import (
    STEPS_PER_SD,
    normal_scores,
    score_ladder,
    standardise,
)
from gpuclust.biclustering.samba.null import log_choose
from tests.backends.devices import Limits, on


def noise(seed, shape, missing=0.0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < missing, np.nan, rng.normal(size=shape)).astype(np.float32)


def candidate(genes, conditions, profile=1.0):
    genes, conditions = np.array(genes), np.array(conditions)
    return Candidate(
        genes, np.ones(len(genes), np.int8), conditions, profile * np.ones(len(conditions))
    )


def directions_of(levels):
    scores = on_device(standardise(levels).scores)
    return Directions(scores, fit_background(scores))


@pytest.fixture(autouse=True)
def on_the_host():
    with on(NumpyBackend(), Limits()):
        yield


def test_normal_scores_share_ties_and_skip_missing_values():
    levels = np.rint(2 * noise(0, (20, 15), missing=0.2))
    for row, scores in zip(levels, normal_scores(levels, levels), strict=True):
        measured = row[~np.isnan(row)]
        ladder = score_ladder(len(measured))[rankdata(measured, "ordinal").astype(int) - 1]
        expected = [ladder[measured == level].mean() for level in measured]
        np.testing.assert_allclose(scores[~np.isnan(row)], expected, atol=1e-6)
        assert not scores[np.isnan(row)].any()


def test_gene_scores_use_only_the_free_cells():
    responses = standardise(noise(1, (40, 12), missing=0.1))
    cells, tested = Unexplained(responses), candidate([0], [1, 2, 5, 7], np.array([1, -2, 1, 3]))
    cells.claim(candidate(range(10), [2, 3, 5]))
    free = ~np.isnan(responses.values)
    free[:10, [2, 3, 5]] = False
    for gene, score in enumerate(cells.gene_scores(tested)[0]):
        signs = np.zeros(12)
        signs[tested.conditions] = np.sign(tested.profile) * free[gene, tested.conditions]
        measured = signs[~np.isnan(responses.values[gene])]
        error = STEPS_PER_SD * np.sqrt(len(measured) * measured.var(ddof=1))
        assert score == pytest.approx(signs @ responses.scores[gene] / error, abs=1e-5)


def test_the_exact_null_is_the_mean_over_all_orders():
    sums = np.array([a + b - c for a, b, c in permutations(score_ladder(7), 3)])
    tilts = np.outer(evidence._ALLOWANCE * evidence.SHIFTS, sums / sums.std())
    expected = logsumexp(tilts, axis=1) - np.log(len(sums))
    np.testing.assert_allclose(evidence._log_mean_tilt(7, 2, 1), expected, rtol=1e-5)


@pytest.mark.parametrize(("conditions", "missing"), [(8, 0), (12, 0.2), (40, 0)])
def test_p_value_of_fixed_conditions_is_valid(conditions, missing):
    """Without the price of the search, it is still a p-value for conditions chosen beforehand."""
    tested = candidate(range(5), [0, 1, 2], np.array([1, 1, -1]))
    search = search_cost(conditions, 3) - np.log(evidence.SHIFTS.size * evidence.SHARES.size)
    log_p = np.array(
        [
            Unexplained(standardise(noise(seed, (150, conditions), missing))).log_p(tested) - search
            for seed in range(300)
        ]
    )
    for level in 0.01, 0.1, 0.5:
        assert np.mean(log_p <= np.log(level)) <= level


def test_no_set_of_conditions_is_significant_in_noise_but_a_planted_one_is():
    levels = noise(2, (1000, 10))
    sets = [side for size in (2, 3, 4) for side in combinations(range(10), size)]
    cells = Unexplained(standardise(levels))
    assert min(cells.log_p(candidate(range(5), side)) for side in sets) > evidence.LOG_SIGNIFICANCE
    levels[:100, :4] += 5
    levels[100:200, :4] -= 5
    cells, planted = Unexplained(standardise(levels)), candidate(range(200), range(4))
    assert cells.log_p(planted) < evidence.LOG_SIGNIFICANCE
    cells.claim(planted)
    assert cells.log_p(planted) > 0


def test_moments_follow_overlapping_claims():
    responses = standardise(noise(3, (30, 12), missing=0.1))
    polisher = Polisher(responses, Unexplained(responses))
    first, second = candidate(range(10), range(5)), candidate(range(5, 20), range(3, 9))
    polisher.claim(first)
    polisher.claim(second)
    polisher.claim(first, -1)
    left = responses.values.copy()
    left[5:20, 3:9] = np.nan
    expected = [np.nansum(cells, axis=1) for cells in (~np.isnan(left), left, left**2)]
    np.testing.assert_allclose(polisher.moments, expected, atol=1e-4)


def test_background_finds_the_factors_and_the_noise():
    levels = noise(4, (3000, 40))
    assert fit_background(on_device(standardise(levels).scores)).factors.shape == (40, 0)
    levels += 0.4 * noise(5, (3000, 3)) @ noise(6, (3, 40))
    scores = standardise(levels).scores
    background = fit_background(on_device(scores))
    variances = np.linalg.svd(scores / STEPS_PER_SD, compute_uv=False) ** 2 / len(scores)
    np.testing.assert_allclose(background.variances[:3], variances[:3], rtol=1e-3)
    assert background.noise == pytest.approx(
        variances[len(background.variances) : -1].mean(), rel=0.01
    )


@pytest.mark.parametrize("genes", [60, 700])
def test_nearest_genes_are_those_of_a_full_sort(genes):
    levels = noise(7, (genes, 20))
    levels[1:20] = levels[0]
    directions = directions_of(levels)
    cores, sums = directions.nearest(directions.vectors[:40], 12)
    products = directions._products(directions.vectors[:40])[:, :genes]
    np.testing.assert_array_equal(cores, np.argsort(-products, axis=1, kind="stable")[:, :12])
    np.testing.assert_array_equal(sums, directions.vectors[cores].sum(axis=1))


def test_p_value_of_random_genes_is_valid_under_correlated_conditions():
    directions = directions_of(
        noise(8, (2000, 40)) + 0.5 * noise(9, (2000, 4)) @ noise(10, (4, 40))
    )
    sums = directions.vectors[np.random.default_rng(0).integers(2000, size=(3000, 25))].sum(axis=1)
    log_p = modules._against_background(sums, 25, directions)[0] - log_choose(2000, 25) - np.log(2)
    for level in 0.01, 0.1, 0.5:
        assert np.mean(log_p <= np.log(level)) <= level
    assert modules.find_modules(directions, np.arange(2000), 0.4, 100) == ([], [])


def test_of_two_equal_ends_the_one_with_alike_conditions_is_taken():
    values = np.tile(np.repeat([2.0, 0.0, -2.0], [4, 12, 4]), (5, 1))
    for end, sign in (np.arange(4), 1), (np.arange(16, 20), -1):
        covariance = np.eye(20)
        covariance[np.ix_(end, end)] += 0.5
        found = with_conditions(np.arange(5), np.ones(5, np.int8), values, covariance)
        np.testing.assert_array_equal(found.conditions, end)
        assert (found.profile == sign).all()
