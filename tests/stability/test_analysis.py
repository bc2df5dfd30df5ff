"""The public functions, as a user calls them."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import gpuclust
from bench.stability_cohorts import planted
from gpuclust import cluster_stability
from gpuclust.errors import InputError

VALUES, TRUTH = planted(3, np.random.default_rng(7), samples=36, genes=400, shift=4)
NAMES = [f"s{number}" for number in range(36)]
FRAME = pd.DataFrame(VALUES, index=NAMES, columns=[f"g{number}" for number in range(400)])


def finds_truth(result):
    return adjusted_rand_score(TRUTH, result.membership["cluster"]) == 1


def assert_same(first, second):
    for field in dataclasses.fields(first):
        ours, theirs = getattr(first, field.name), getattr(second, field.name)
        if isinstance(ours, pd.DataFrame):
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
        else:
            np.testing.assert_equal(ours, theirs)


def with_outliers():
    frame = FRAME.copy()
    frame.iloc[[3, 20]] += np.random.default_rng(8).normal(0, 4, (2, 400))
    return frame


def test_a_default_run_answers_in_plain_words():
    labels = pd.DataFrame({"batch": TRUTH, "sex": np.arange(36) % 2, "age": np.arange(36.0)}, NAMES)
    result = cluster_stability(with_outliers(), labels=labels, replicates=10)
    assert (result.k, result.outliers, len(result.tree)) == (3, ["s3", "s20"], 33)
    assert result.summary().startswith("The 34 samples fall into 3 clusters, and all are supported")
    assert "follow 'batch'" in result.summary()
    assert sorted(result.associations["annotation"]) == ["age", "batch", "sex"]
    assert not result.membership["doubtful"].any()
    assert not {3, 20} & set(result.consensus_samples)
    assert result.newick().count("s") == 34
    for marker in result.markers.itertuples():
        members = result.membership["cluster"].to_numpy() == marker.cluster
        assert marker.effect < 0 or FRAME[marker.gene][members].mean() > 2
    for table in (result.membership, result.clusters, result.scores, result.tree):
        assert table.notna().all(axis=None)


def test_removing_the_batch_removes_its_clusters():
    result = cluster_stability(FRAME, batch=TRUTH, replicates=2)
    assert result.k == 1
    assert result.summary().startswith("No clusters")


def test_a_sample_between_two_groups_is_doubtful():
    frame = FRAME.copy()
    frame.loc["between"] = (VALUES[TRUTH == 0].mean(0) + VALUES[TRUTH == 1].mean(0)) / 2
    membership = cluster_stability(frame, 3, replicates=20).membership
    assert membership["sample"][membership["doubtful"]].tolist() == ["between"]
    parents = {membership["cluster"][np.argmax(group == TRUTH)] for group in (0, 1)}
    assert set(membership.iloc[-1][["cluster", "second_cluster"]]) == parents


def test_with_k_given_a_singleton_is_an_outlier_and_pieces_are_not_supported():
    clusters = cluster_stability(with_outliers(), 6, replicates=10).clusters
    assert clusters["verdict"][clusters["size"] == 1].tolist() == ["outlier"] * 2
    assert (clusters["verdict"] == "supported").sum() == 2


def test_scores_alone_are_the_same_scores():
    alone = cluster_stability(FRAME, 5, replicates=8, verdict=False)
    pd.testing.assert_frame_equal(alone.scores, cluster_stability(FRAME, 5, replicates=8).scores)
    assert alone.k_evidence is alone.markers is alone.consensus is None
    assert "not tested" in alone.summary()


@pytest.mark.parametrize(
    "options",
    [{}, {"preset": "paper"}, {"k_rule": "ben-hur"}, {"linkage": "single"}, {"method": "pam"}],
    ids=str,
)
def test_outliers_do_not_fool_the_estimate(options):
    estimate = gpuclust.estimate_k(with_outliers(), max_k=6, **options)
    assert estimate.k == 3
    assert estimate.summary().startswith("k = 3")
    result = cluster_stability(with_outliers(), max_k=6, replicates=1, **options)
    pd.testing.assert_frame_equal(estimate.membership, result.membership[["sample", "cluster"]])
    medians = estimate.k_similarity.groupby("k").median()
    assert (medians.loc[3] == 1).all()
    assert (medians.loc[6] < 1).all()


def test_few_genes_and_exact_copies():
    rng = np.random.default_rng(9)
    corners = np.array([[0, 0], [9, 0], [0, 9], [9, 9]]).repeat(25, axis=0)
    assert gpuclust.estimate_k(corners + rng.normal(size=(100, 2))).k == 4
    copies = cluster_stability(rng.normal(size=(3, 60)).repeat(6, axis=0), replicates=2)
    assert copies.clusters["verdict"].tolist() == ["supported"] * 3


def test_a_large_cohort_is_tested_on_a_subsample(monkeypatch):
    monkeypatch.setattr("gpuclust.stability.subtypes.structure.REFERENCE_SAMPLES", 24)
    monkeypatch.setattr("gpuclust.stability.scores.recovery.CONSENSUS_SAMPLES", 10)
    result = cluster_stability(FRAME, replicates=2)
    assert finds_truth(result)
    assert result.consensus.shape == (10, 10)


def ward(values, k):
    return [f"c{n}" for n in hierarchy.fcluster(hierarchy.ward(values), k, "maxclust")]


@pytest.mark.parametrize(
    ("method", "k"),
    [
        ("kmeans", None),
        (ward, 3),
        (ward, None),
        (lambda values: ward(values, 3), None),
        (AgglomerativeClustering(7), 3),
        (AgglomerativeClustering(3), None),
        (make_pipeline(PCA(4), GaussianMixture()), 3),
    ],
)
def test_any_method(method, k):
    frame = FRAME.mask(np.random.default_rng(1).random(FRAME.shape) < 0.02)
    result = cluster_stability(frame, k, method=method, fractions=[0.9], replicates=3)
    assert finds_truth(result)
    assert result.clusters["stability"].tolist() == [1, 1, 1]
    assert result.tree is None


def test_noise_points_of_a_density_method_are_outliers():
    result = cluster_stability(with_outliers(), method=DBSCAN(31), fractions=[0.9], replicates=2)
    assert sorted(result.clusters["verdict"]) == ["outlier"] * 2 + ["supported"] * 3


def test_own_clusters_and_own_tree():
    expected = cluster_stability(FRAME, 3, replicates=4)
    own = pd.Series([f"type {group}" for group in TRUTH], NAMES)[::-1]
    result = cluster_stability(FRAME, clusters=own, replicates=4)
    pd.testing.assert_frame_equal(result.scores, expected.scores)
    assert result.clusters["name"].tolist() == own[NAMES].unique().tolist()
    result = cluster_stability(FRAME, 3, tree=expected.linkage_matrix, replicates=4)
    pd.testing.assert_frame_equal(result.tree, expected.tree)
    random = cluster_stability(FRAME, clusters=np.arange(36) % 2, replicates=4).clusters
    assert set(random["verdict"]) == {"not supported"}


def test_labels_in_order_survive_an_empty_sample():
    values = np.vstack([np.full(400, np.nan), VALUES])
    labels = [0, *TRUTH]
    result = cluster_stability(values, clusters=labels, labels=labels, replicates=1)
    assert finds_truth(result)
    assert result.associations["strength"][0] == pytest.approx(1)


def test_clustering_genes():
    rng = np.random.default_rng(10)
    values = rng.normal(size=(50, 3)).repeat(10, axis=1) * 3 + rng.normal(size=(50, 30))
    result = cluster_stability(values * rng.uniform(1, 9, 30), axis="genes", replicates=4)
    assert result.membership["cluster"].tolist() == [1] * 10 + [2] * 10 + [3] * 10
    assert result.summary().startswith("The 30 genes fall into 3 clusters")


def test_consensus_tables():
    result = gpuclust.consensus_clustering(FRAME, max_k=5, replicates=60)
    assert adjusted_rand_score(TRUTH, result.membership["k3"]) == 1
    np.testing.assert_array_equal(result.matrix(3), TRUTH[:, None] == TRUTH)
    pairs = result.matrix(5).to_numpy()[np.triu_indices(36, 1)].astype(float).round(6)
    assert result.pac["pac"].iloc[-1] == pytest.approx(((pairs > 0.1) & (pairs < 0.9)).mean())
    cdf = result.cdf[result.cdf["k"] == 5]
    np.testing.assert_allclose(cdf["share"], [(pairs <= x).mean() for x in cdf["consensus"]])


def test_noise_indices_fall_as_the_noise_grows():
    calm = gpuclust.noise_indices(FRAME, 3, replicates=5)
    assert (calm.r_index, calm.d_index) == (1, 0)
    assert calm.noise == pytest.approx(1, abs=0.1)
    wild = gpuclust.noise_indices(FRAME, 3, noise=30, replicates=5)
    assert wild.r_index < 0.6
    assert wild.d_index == pytest.approx(wild.clusters["d_index"].sum())


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ("cluster_stability", {"replicates": 40, "labels": TRUTH}),
        ("cluster_stability", {"k": 5, "replicates": 2, "method": "kmeans"}),
        ("estimate_k", {}),
        ("consensus_clustering", {"replicates": 40, "resample": "both"}),
        ("multiscale_bootstrap", {"replicates": 10}),
        ("noise_indices", {"k": 5, "replicates": 5}),
    ],
)
def test_results_depend_on_the_seed_alone_and_survive_saving(analysis, options, tmp_path):
    run, values = getattr(gpuclust, analysis), VALUES.copy()
    values.flags.writeable = False
    result = run(values, threads=1, rng=3, **options)
    assert_same(result, run(values, threads=3, memory="1MB", rng=3, **options))
    loaded = gpuclust.load(result.save(tmp_path / "result", report=False))
    assert_same(result, loaded)
    assert loaded.summary() == result.summary()


@pytest.mark.parametrize(("samples", "k"), [(2, 1), (2, 2), (3, 2), (6, 6), (7, 2), (6, None)])
def test_tiny_cohorts_and_constant_genes(samples, k):
    values = np.hstack([VALUES[:samples, :20], np.ones((samples, 5))])
    result = cluster_stability(values, k, replicates=2, scale="genes")
    assert result.k == (k or 1)
    assert result.clusters.notna().all(axis=None)
    assert result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 37}, "only 36 samples"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"replicates": 0}, "replicates must be"),
        ({"fractions": [85]}, "at most 1, not 85"),
        ({"fractions": []}, "one or more"),
        ({"fractions": [0.004], "metric": "correlation"}, "leaves 2, and correlation"),
        ({"metric": "pearson"}, "metric must be one of"),
        ({"method": "kmeans", "metric": "cosine"}, "k-means is Euclidean"),
        ({"method": "pam", "linkage": "ward"}, "not both"),
        ({"method": lambda values: [1, 2]}, "one label for each"),
        ({"method": DBSCAN(), "k": 2}, "leave k out"),
        ({"clusters": {"s0": "a", "s1": "b"}}, "no cluster is given for 's2'"),
        ({"tree": np.zeros((35, 4)), "k": 2}, "not a linkage matrix"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        cluster_stability(FRAME, **options)


def test_pairs_with_no_distance_are_named():
    frame = FRAME.copy()
    frame.iloc[4, :200] = frame.iloc[9, 200:] = np.nan
    with pytest.raises(InputError, match="'s4' and 's9' have no measurement in common"):
        cluster_stability(frame, 2)
    frame = FRAME.copy()
    frame.iloc[5] = 2.0
    with pytest.raises(InputError, match="'s5' is constant"):
        cluster_stability(frame, 2, metric="correlation", scale="none")


def test_a_job_that_cannot_fit_is_refused_while_still_sparse():
    cells = sparse.eye_array(200_000, 20_000, format="csr")
    with pytest.raises(InputError, match=r"200,000 samples needs 1\.3 TB .* random subset"):
        cluster_stability(cells, memory="16GB")
