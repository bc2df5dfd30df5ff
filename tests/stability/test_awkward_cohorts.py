"""Replicates, uneven noise, outliers and continuous factors: what misleads a plain tree."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

import gpuclust
from bench.stability_cohorts import COMPLICATIONS, complicated, planted, unclustered
from gpuclust.stability.subtypes import neighbours
from gpuclust.stability.subtypes.consolidation import consolidated, ward_tree_around
from gpuclust.stability.subtypes.factors import hiding_factors
from gpuclust.stability.trees.linkage import checked_tree, cut_tree


@pytest.mark.parametrize("kind", COMPLICATIONS)
def test_groups_are_found_and_supported_and_are_the_cut_of_the_tree(kind):
    rng = np.random.default_rng(41)
    values, truth = complicated(kind, *planted(3, rng, samples=75, smallest=15), rng)
    result = gpuclust.cluster_stability(values, replicates=4)
    found = result.membership["cluster"]
    assert adjusted_rand_score(truth, found) >= 0.95
    assert result.clusters["verdict"].tolist() == ["supported"] * 3
    np.testing.assert_array_equal(cut_tree(result.linkage_matrix.copy(), 3) + 1, found[found > 0])
    disclosed = any("3 continuous factors" in finding for finding in result.run.findings)
    assert disclosed == (kind == "strong factors")


@pytest.mark.parametrize("copies", [[2] * 5 + [1] * 55, [2] * 30, [3] * 25])
def test_replicates_make_no_clusters(copies):
    rng = np.random.default_rng(42)
    values = rng.normal(size=(len(copies), 500)).repeat(copies, axis=0)
    values += rng.normal(0, 0.3, values.shape)
    first = neighbours.originals(squareform(pdist(values)))
    np.testing.assert_array_equal(first, (np.cumsum(copies) - copies).repeat(copies))
    assert gpuclust.estimate_k(values).k == 1


def test_triplicates_of_a_small_experiment_are_its_clusters():
    rng = np.random.default_rng(43)
    values = rng.normal(size=(4, 500)).repeat(3, axis=0) + rng.normal(0, 0.3, (12, 500))
    assert gpuclust.estimate_k(values).membership["cluster"].tolist() == sorted([1, 2, 3, 4] * 3)


def test_a_pooled_sample_is_nobodys_replicate():
    values = np.random.default_rng(44).normal(size=(30, 500))
    values[0] = values.mean(axis=0)
    np.testing.assert_array_equal(neighbours.originals(squareform(pdist(values))), range(30))


def test_noise_is_estimated_only_where_it_dominates():
    rng = np.random.default_rng(45)
    values = rng.normal(size=(40, 2000)) * rng.uniform(0.7, 1.4, (40, 1))
    noise = neighbours.own_noise(squareform(pdist(values)))
    np.testing.assert_allclose(noise, np.square(values).sum(axis=1), rtol=0.15)
    assert neighbours.own_noise(squareform(pdist(values[:, :3]))) is None


def test_a_small_noisy_group_is_a_cluster_but_noisy_strays_are_outliers():
    rng = np.random.default_rng(46)
    values = rng.normal(size=(80, 2000))
    values[:13] *= 1.5
    values[:10, :200] += 1.5
    values[10:13] *= 1.5
    found = gpuclust.estimate_k(values).membership["cluster"]
    assert found.tolist() == [1] * 10 + [0] * 3 + [2] * 67


def test_consolidation_returns_misplaced_samples():
    values, truth = planted(3, np.random.default_rng(47), samples=45, genes=2000)
    labels = truth.copy()
    labels[:5] = (labels[:5] + 1) % 3
    np.testing.assert_array_equal(consolidated(squareform(pdist(values)) ** 2, labels), truth)


def test_the_tree_around_any_clusters_has_their_cut_and_around_wards_own_is_wards():
    condensed = pdist(np.random.default_rng(48).normal(size=(30, 4)))
    ward = hierarchy.ward(condensed)
    np.testing.assert_allclose(ward_tree_around(condensed, cut_tree(ward, 5)), ward)
    labels = np.arange(30) % 4
    tree = checked_tree(ward_tree_around(condensed, labels), 30)
    np.testing.assert_array_equal(cut_tree(tree, 4), labels)
    assert hierarchy.is_monotonic(tree)


@pytest.mark.parametrize("kind", ["factors", "uniform factors", "skewed factors", "gradient"])
def test_factors_are_left_alone_when_they_hide_nothing(kind):
    rng = np.random.default_rng(49)
    for _ in range(5):
        distances = squareform(pdist(unclustered(kind, rng, samples=60, genes=500)))
        assert hiding_factors(distances, rng).size == 0


def test_a_method_that_only_sheds_strays_is_blamed_instead_of_the_data():
    values = planted(3, np.random.default_rng(50), samples=60, genes=1000, shift=1.5)[0]
    assert "try Ward linkage" in gpuclust.estimate_k(values, linkage="centroid").summary()
