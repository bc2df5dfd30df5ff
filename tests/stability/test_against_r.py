"""Agreement with results that reference/make.R stored."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import squareform

import gpuclust
from gpuclust.stability.measures.bootstrap import fit_scales
from gpuclust.stability.trees.distances import distances
from gpuclust.stability.trees.linkage import cut_trees

AS_IS = {"scale": "none", "transform": "none", "top_genes": "all"}


def stored(name):
    return pd.read_csv(Path(__file__).parent / "reference" / f"{name}.tsv", sep="\t")


@pytest.fixture(scope="module")
def matrix():
    return stored("matrix").T


@pytest.mark.parametrize("metric", stored("dist").columns)
def test_dist_with_missing_values(metric):
    values = np.ascontiguousarray(stored("holes").T)
    np.testing.assert_allclose(distances(values, metric), stored("dist")[metric], rtol=1e-8)


@pytest.mark.parametrize("linkage", stored("heights").columns)
def test_hclust_diana_and_cutree(matrix, linkage):
    result = gpuclust.cluster_stability(matrix, 3, linkage=linkage, replicates=1, **AS_IS)
    np.testing.assert_allclose(result.tree["height"], stored("heights")[linkage], rtol=1e-8)
    cuts = stored("cutree")[linkage].to_numpy().reshape(7, -1)
    np.testing.assert_array_equal(
        cut_trees(result.linkage_matrix.copy()[None], range(2, 9))[0] + 1, cuts
    )
    np.testing.assert_array_equal(result.membership["cluster"], cuts[1])


def test_pam_and_silhouette(matrix):
    pam = gpuclust.cluster_stability(matrix, 3, method="pam", replicates=1, **AS_IS)
    np.testing.assert_array_equal(pam.membership["cluster"], stored("cluster")["pam"])
    tree = gpuclust.cluster_stability(matrix, 3, linkage="average", replicates=1, **AS_IS)
    np.testing.assert_allclose(tree.membership["silhouette"], stored("cluster")["silhouette"], 1e-6)


def test_the_fit_to_pvclusts_own_counts_is_exact():
    counts = stored("pvclust_counts").to_numpy()
    fitted = fit_scales(counts[1:] / 4000, counts[0], 4000)
    np.testing.assert_allclose(fitted, stored("pvclust"), rtol=1e-6)


def test_au_and_bp_are_within_monte_carlo_error_of_pvclust(matrix):
    ours = gpuclust.multiscale_bootstrap(matrix, linkage="average", replicates=4000, **AS_IS).tree
    theirs = stored("pvclust")
    for value in ("au", "bp"):
        error = np.hypot(ours[f"{value}_se"], theirs[f"se.{value}"])
        assert (abs(ours[value] - theirs[value]) <= 4 * error).all()


@pytest.mark.parametrize("resample", ["samples", "genes", "both"])
def test_consensus_is_within_monte_carlo_error_of_consensusclusterplus(matrix, resample):
    options = {"max_k": 4, "resample": resample, "replicates": 2000, "linkage": "average"}
    result = gpuclust.consensus_clustering(matrix, **options, **AS_IS)
    drawn = 1 if resample == "genes" else 11 * 10 / (14 * 13)
    for k in (2, 3, 4):
        theirs = stored(f"consensus_{resample}")[f"k{k}"]
        ours = squareform(result.matrix(k).to_numpy(), checks=False)
        error = np.sqrt((theirs * (1 - theirs) + 0.005) * (1 / 2000 + 1 / 4000) / drawn)
        assert (abs(ours - theirs) <= 4.5 * error).all()
