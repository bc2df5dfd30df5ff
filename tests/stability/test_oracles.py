"""Each fast routine against a slow, obvious one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

import gpuclust
from gpuclust.stability.measures.noise import agreement
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.subtypes import describe, gaps, reference
from gpuclust.stability.trees import partitions
from gpuclust.stability.trees.linkage import LINKAGES, Nodes, build_tree, cut_tree
from gpuclust.stability.trees.newick import newick
from gpuclust.stability.trees.resampling import among

seeds = st.integers(0, 10**6)


def node_sets(tree):
    sets = [frozenset([leaf]) for leaf in range(len(tree) + 1)]
    for left, right in tree[:, :2].astype(int):
        sets.append(sets[left] | sets[right])
    return sets[len(tree) + 1 :]


def clusters_at(tree, k):
    clusters = {frozenset([leaf]) for leaf in range(len(tree) + 1)}
    for merged in node_sets(tree)[: len(tree) + 1 - k]:
        clusters = {cluster for cluster in clusters if not cluster <= merged} | {merged}
    return sorted(clusters, key=min)


def as_sets(labels):
    return [frozenset(np.flatnonzero(labels == c).tolist()) for c in range(labels.max() + 1)]


@given(seeds, st.integers(2, 14), st.sampled_from(LINKAGES))
def test_cuts_and_shared_nodes_under_ties(seed, samples, linkage):
    rng = np.random.default_rng(seed)
    first, second = (pdist(rng.integers(0, 3, (samples, 2))) for _ in range(2))
    tree, other = build_tree(linkage, first.copy()), build_tree(linkage, first + second / 2)
    assert hierarchy.is_valid_linkage(tree)
    assert [len(node) for node in node_sets(tree)] == tree[:, 3].tolist()
    for k in range(1, samples + 1):
        assert as_sets(cut_tree(tree, k)) == clusters_at(tree, k)
        assert as_sets(cut_tree(build_tree(linkage, first.copy(), k), k)) == clusters_at(tree, k)
    nodes = Nodes.of(tree)
    assert nodes.leaf_order.tolist() == hierarchy.leaves_list(tree).tolist()
    found = nodes.found_in(np.stack([other, tree]))
    assert found[0].tolist() == [node in node_sets(other) for node in node_sets(tree)]
    assert found[1].all()


@pytest.mark.parametrize("linkage", [name for name in LINKAGES if name != "diana"])
def test_everything_that_the_subsets_yield(linkage):
    values = np.random.default_rng(1).normal(size=(13, 40))
    options = {"fractions": [0.8, 0.3], "replicates": 35, "linkage": linkage, "scale": "none"}
    result = gpuclust.cluster_stability(values, 4, rng=5, **options)
    whole = hierarchy.linkage(values, linkage)
    original = clusters_at(whole, 4)
    assert as_sets(result.membership["cluster"].to_numpy() - 1) == original

    scores, together, support = np.zeros((4, 2, 3)), np.zeros((13, 13)), np.zeros(12)
    for draw in Plan(40, (32, 12), 35, 5):
        for subset, size in enumerate(draw.size_index):
            tree = hierarchy.linkage(values[:, draw.genes(subset)], linkage)
            found = clusters_at(tree, 4)
            support += [node in node_sets(tree) for node in node_sets(whole)]
            for new in found:
                together[np.ix_(list(new), list(new))] += 1 / 70
            for row, old in zip(scores, original, strict=True):
                overlap = max(len(old & new) / len(old | new) for new in found)
                row[size] += old in found, any(old <= new for new in found), overlap
    names = ["stability", "contained", "jaccard"]
    np.testing.assert_allclose(result.scores[names], scores.reshape(8, 3) / 35)
    np.testing.assert_allclose(result.clusters[names], scores.mean(axis=1) / 35)
    power = 1 / (np.log(result.scores["size"]) + 1)
    np.testing.assert_allclose(result.scores["adjusted"], result.scores["stability"] ** power)
    np.testing.assert_allclose(result.tree["support"], support / 70)
    shown = np.ix_(result.consensus_samples, result.consensus_samples)
    np.testing.assert_allclose(result.consensus, together[shown], atol=1e-6)
    for old in filter(lambda cluster: len(cluster) > 1, original):
        expected = [together[sample, list(old - {sample})].mean() for sample in old]
        np.testing.assert_allclose(result.membership["confidence"][list(old)], expected, atol=1e-9)
    for table in (result.scores, result.clusters):
        for name in [*names, "adjusted"]:
            assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()


@given(seeds, st.integers(6, 30))
def test_partition_arithmetic(seed, samples):
    rng = np.random.default_rng(seed)
    first, second = (partitions.renumbered(rng.permutation(samples) % k) for k in (3, 4))
    table = partitions.cross_table(first, second)
    assert partitions.adjusted_rand(table) == pytest.approx(
        metrics.adjusted_rand_score(first, second)
    )
    both, *each = partitions.pair_counts(table)
    assert both / np.sqrt(np.prod(each)) == pytest.approx(
        metrics.fowlkes_mallows_score(first, second)
    )
    points = rng.normal(size=(samples, 3))
    cuts = np.stack([np.minimum(second, 1), second])
    for cut, widths in zip(cuts, partitions.silhouettes(pdist(points), cuts), strict=True):
        np.testing.assert_allclose(widths, metrics.silhouette_samples(points, cut), atol=1e-7)
    chosen = np.flatnonzero(first)
    np.testing.assert_array_equal(among(pdist(points), chosen), pdist(points[chosen]))
    labels = rng.integers(-1, 3, (9, samples), dtype=np.int32)
    expected = pdist(labels.T, lambda u, v: ((u == v) & (u >= 0)).sum())
    np.testing.assert_array_equal(partitions.times_together(labels), expected)


def test_a_rotation_keeps_the_covariance_of_the_genes():
    rng = np.random.default_rng(2)
    values = rng.normal(size=(9, 20))
    spread, axes = np.linalg.eigh(reference.gram_matrix(squareform(pdist(values))))
    rotated = reference.random_axes(rng, 1, 9)[0] @ axes[:, 1:].T @ values
    np.testing.assert_allclose(np.cov(rotated.T), np.cov(values.T), atol=1e-5)
    assert spread[0] == pytest.approx(0, abs=1e-9)


def test_the_reference_gives_uniform_p_values_on_gaussian_data():
    rng = np.random.default_rng(3)
    clouds = (rng.normal(size=(12, 6)) * [4, 2, 1, 1, 1, 1] for _ in range(60))
    evidence = (reference.evidence_for_k(squareform(pdist(x)), 3, rng) for x in clouds)
    assert stats.kstest([table["p_value"].min() for table in evidence], "uniform").pvalue > 0.01


def test_separation_is_that_of_an_even_gradient_wherever_it_is_cut():
    distances, samples = squareform(pdist(np.arange(200.0)[:, None])), np.arange(200)
    for cut in (40, 100):
        found = gaps.separations(distances, (samples >= cut).astype(int))[0, 1]
        assert found == pytest.approx(np.sqrt(3), rel=0.03)


def test_markers_are_cohens_d_with_missing_values():
    rng = np.random.default_rng(4)
    values, labels = rng.normal(5, size=(30, 25)), np.arange(30) % 4 - 1
    values[rng.random(values.shape) < 0.1] = np.nan
    markers = describe.marker_genes(values, labels, pd.RangeIndex(25))
    assert len(markers) == 3 * describe.MARKERS_PER_CLUSTER
    for row in markers.itertuples():
        gene = values[:, row.gene]
        inside, outside = (
            gene[(labels >= 0) & ((labels == row.cluster - 1) == side) & ~np.isnan(gene)]
            for side in (True, False)
        )
        t = stats.ttest_ind(inside, outside).statistic
        assert row.effect == pytest.approx(t * np.sqrt(1 / len(inside) + 1 / len(outside)))
        assert (row.mean_inside, row.mean_outside) == pytest.approx((inside.mean(), outside.mean()))


def test_associations_match_scipy():
    rng = np.random.default_rng(5)
    labels = np.arange(300) % 3
    table = pd.DataFrame({"age": rng.integers(20, 80, 300), "site": rng.choice(list("abc"), 300)})
    tests = describe.associations(table.astype(str), labels, rng).set_index("annotation")
    ages = stats.kruskal(*(table["age"][labels == c] for c in range(3)))
    assert tests.loc["age", "p_value"] == pytest.approx(ages.pvalue)
    sites = stats.chi2_contingency(pd.crosstab(labels, table["site"]))
    assert tests.loc["site", "p_value"] == pytest.approx(sites.pvalue, abs=0.06)


def test_omissions_and_additions():
    together, omissions, additions = agreement(np.array([[4, 1, 0], [2, 0, 2]])).tolist()
    assert (together, omissions, additions) == ([6, 2], [1, 2], [2, 0])


def test_newick_quotes_awkward_names():
    tree = np.array([[0, 2, 1, 2], [1, 3, 3.5, 3]])
    text = newick(tree, ["a", "it's (b)", "c_1"], ["0.9", "1"])
    assert text == "('it''s (b)':3.5,(a:1,'c_1':1)0.9:2.5)1;"
