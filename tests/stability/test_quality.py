"""The published tables, known classes and simulated cohorts, on seeds of their own."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import gpuclust
from bench import stability_quality as quality
from bench.stability_cohorts import OTHER_NULLS, REQUIRED_NULLS, planted, unclustered


@pytest.mark.parametrize("linkage", ["average", "complete"])
@pytest.mark.parametrize(("name", "limit"), [("khan2001", 0.055), ("alizadeh2000", 0.035)])
def test_published_tables(shared, name, limit, linkage):
    assert quality.published_error(shared / "data" / "cancer", name, linkage) <= limit


@pytest.mark.parametrize("name", ["khan2001", "alizadeh2000"])
def test_real_cohorts_have_supported_clusters(shared, name):
    matrix = quality.read_cancer(shared / "data" / "cancer", name)[0]
    assert quality.supported(gpuclust.cluster_stability(matrix, replicates=10)).any()


def test_cohorts_with_no_clusters_give_one():
    rng = np.random.default_rng(31)
    found = [gpuclust.estimate_k(unclustered(REQUIRED_NULLS[n % 3], rng)).k for n in range(20)]
    assert found.count(1) >= 18


def test_planted_groups_are_found_and_outliers_set_aside():
    cohorts = quality.planted_cohorts(range(500, 520))
    assert sum(quality.recovered(truth, gpuclust.estimate_k(x)) for x, truth in cohorts) >= 18


@pytest.mark.parametrize("options", quality.METHODS.values(), ids=quality.METHODS)
def test_forced_clusters_are_seldom_supported_but_real_ones_are(options):
    rng, false = np.random.default_rng(32), 0
    for number, kind in enumerate(REQUIRED_NULLS + OTHER_NULLS):
        values = unclustered(kind, rng, samples=40, genes=300)
        result = gpuclust.cluster_stability(values, 2 + number % 3, replicates=1, **options)
        false += quality.supported(result).any()
    assert false <= 1
    values, truth = planted(3, rng, samples=40, genes=600, shift=3)
    values[rng.random(values.shape) < 0.05] = np.nan
    result = gpuclust.cluster_stability(values, 3, replicates=2, **options)
    assert adjusted_rand_score(truth, result.membership["cluster"]) == 1
    assert quality.supported(result).all()


def test_intervals_cover_the_scores_of_a_long_run():
    values = unclustered("heavy tails", np.random.default_rng(33), samples=12, genes=600)
    covered = quality.coverage(values, 4, 64, range(60), 4000, preset="paper", linkage="complete")
    assert min(covered.values()) >= 0.93


def test_real_subtypes_are_not_removed_as_factors(shared):
    matrix = quality.read_cancer(shared / "data" / "cancer", "khan2001")[0]
    for seed in range(3):
        result = gpuclust.estimate_k(matrix.sample(frac=0.85, random_state=seed))
        assert result.k >= 4
        assert not any("factor" in step for step in result.run.steps)
