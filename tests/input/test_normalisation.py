"""Technical effects make no clusters or biclusters, and real differences come through."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import gpuclust
from gpuclust.data import normalisation
from gpuclust.data.inspection import inspect_matrix
from gpuclust.data.prepare import prepare
from gpuclust.runtime.execution import running
from tests.input import assays
from tests.input.assays import ASSAYS, GENES, SAMPLES, raised, truth

FIRST = np.arange(SAMPLES) < 15
each_assay = pytest.mark.parametrize("assay", ASSAYS, ids=lambda assay: assay.__name__)


def normalised(values, **options):
    return prepare(values, normalise_from=20, **options)


def finds(groups, values):
    return adjusted_rand_score(groups, gpuclust.estimate_k(values).membership["cluster"]) > 0.9


@each_assay
def test_a_technical_effect_is_no_cluster_and_no_bicluster(assay):
    rng = np.random.default_rng(0)
    values = assay(rng, truth(rng))
    assert gpuclust.estimate_k(values).k == 1
    assert gpuclust.find_biclusters(values).biclusters.empty


@each_assay
def test_groups_and_blocks_are_found_behind_a_technical_effect(assay):
    rng = np.random.default_rng(1)
    assert finds(FIRST, assay(rng, raised(truth(rng), 15, 100)))
    result = gpuclust.find_biclusters(assay(rng, raised(truth(rng), 8, 80)))
    genes = set(map(int, result.genes_of(1).index))
    assert len(result.biclusters) == 1
    assert sorted(map(int, result.conditions_of(1).index)) == list(range(8))
    assert len(genes ^ set(range(80))) <= 12


@pytest.mark.parametrize("missing", [0, 0.2])
def test_the_regression_is_each_samples_weighted_least_squares(missing):
    rng = np.random.default_rng(2)
    block, weights = assays.stretched_logs(rng, truth(rng, 7, 300)), rng.random(300)
    block[rng.random(block.shape) < missing] = np.nan
    knots, levels = np.array([0.0, 8, 10, 20]), np.nanmean(block, axis=0)
    hats = np.array([np.interp(levels, knots, one) for one in np.eye(4)]).T
    fits = []
    for sample in block:
        known, root = ~np.isnan(sample), np.sqrt(weights)
        design, target = (hats * root[:, None])[known], ((sample - levels) * root)[known]
        fits.append(np.linalg.lstsq(design, target, rcond=None)[0])
    equations = normalisation._normal_equations(block, weights, normalisation.Curves(knots, None))
    np.testing.assert_allclose(normalisation._solve(*equations), fits - np.mean(fits, 0), atol=1e-8)


def test_gains_are_undone():
    rng = np.random.default_rng(3)
    logs = truth(rng)
    found = normalised(assays.stretched_logs(rng, logs), scale="center").values
    assert np.corrcoef(found.ravel(), (logs - logs.mean(axis=0)).ravel())[0, 1] > 0.99


@pytest.mark.parametrize("assay", [assays.reads, assays.stretched_logs, lambda rng, logs: logs])
def test_a_rise_in_a_third_of_the_genes_is_kept_and_moves_no_other(assay):
    rng = np.random.default_rng(4)
    logs = truth(rng)
    logs[FIRST, :500] += 2
    values = normalised(assay(rng, logs)).values
    change, clear = values[FIRST].mean(0) - values[~FIRST].mean(0), logs.mean(axis=0) > 0
    assert change[:500][clear[:500]].mean() == pytest.approx(2, abs=0.25)
    assert change[500:].mean() == pytest.approx(0, abs=0.1)


def test_comparable_samples_are_left_as_they_are():
    values = truth(np.random.default_rng(5))
    assert np.array_equal(normalised(values).values, values)


@pytest.mark.parametrize("strength", [2, 10])
def test_a_response_in_log_ratios_is_not_taken_for_a_trend(strength):
    rng = np.random.default_rng(6)
    response = np.outer(FIRST, rng.normal(0, strength, GENES))
    values = normalised(response + rng.normal(size=response.shape)).values
    assert np.vdot(values, response) / np.vdot(response, response) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("unit", [1e-7, 0.01, 3e4])
@pytest.mark.parametrize("assay", ASSAYS[2:], ids=lambda assay: assay.__name__)
def test_units_change_nothing(assay, unit):
    rng = np.random.default_rng(7)
    values = assay(rng, truth(rng))
    first, second = (normalised(x, scale="genes") for x in (values, values * unit))
    assert first.transform == second.transform
    np.testing.assert_allclose(first.values, second.values, atol=1e-6)


def test_proportions_and_small_ratios_are_logged():
    rng = np.random.default_rng(8)
    counts = assays.reads(rng, raised(truth(rng), 15, 100))
    assert finds(FIRST, counts / counts.sum(axis=1, keepdims=True))
    assert prepare(rng.lognormal(0, 0.7, counts.shape) / 100).transform == "log2"


@each_assay
def test_order_threads_and_sparsity_change_nothing(assay):
    rng = np.random.default_rng(9)
    values = assay(rng, truth(rng, 100, 3000))
    samples, genes = rng.permutation(100), rng.permutation(3000)
    with running(threads=1):
        expected = normalised(values).values
    with running(threads=3):
        np.testing.assert_array_equal(normalised(sparse.csr_array(values)).values, expected)
    shuffled = normalised(values[np.ix_(samples, genes)]).values
    np.testing.assert_allclose(shuffled, expected[np.ix_(samples, genes)], atol=1e-6)


def test_markers_that_are_silent_in_most_samples_pass_the_filter():
    rng = np.random.default_rng(10)
    counts, few = assays.reads(rng, truth(rng, genes=6000)), np.arange(SAMPLES) < 6
    counts[:, :80] = rng.poisson(300, (SAMPLES, 80)) * few[:, None]
    assert set(normalised(counts, top_genes=80).genes) == set(map(str, range(80)))
    assert finds(few, counts)


def test_a_wild_value_does_not_pass_the_filter():
    values = np.random.default_rng(11).normal(size=(20, 50))
    values[0, 0], values[:3, 1] = 1000, 8
    assert list(prepare(values, top_genes=1).genes) == ["1"]


@pytest.mark.parametrize("form", ["zeros", "missing", "logged"])
def test_proteins_that_one_group_lacks_tell_it_apart(form):
    rng = np.random.default_rng(12)
    values = assays.spectra(rng, raised(truth(rng), SAMPLES, 100))
    values[FIRST, :100] = 0
    strongest = values.min(axis=0).argmax()
    values[20, strongest] = 0
    values = values if form == "zeros" else np.where(values > 0, values, np.nan)
    values = np.log2(values) if form == "logged" else values
    assert finds(FIRST, values)
    prepared = prepare(values)
    assert np.isnan(prepared.values[20, prepared.genes.get_loc(str(strongest))])


def test_a_panel_whose_genes_all_rise_keeps_its_groups():
    rng = np.random.default_rng(13)
    assert finds(FIRST, truth(rng, genes=70) + 2 * FIRST[:, None])


def test_two_features_can_be_clustered():
    values = np.random.default_rng(14).normal(size=(SAMPLES, 2)) + 10 * FIRST[:, None]
    assert gpuclust.cluster_stability(values).k == 2
    assert gpuclust.cluster_stability(values, 2).clusters["size"].tolist() == [15, 25]


@pytest.mark.parametrize(
    ("assay", "kind", "action"),
    [
        (assays.reads, "counts", "took log2(counts per million + "),
        (assays.spectra, "unlogged intensities", "as too low to detect"),
        (assays.floored_arrays, "unlogged intensities", "took log2, and removed"),
        (assays.beta_values, "beta values", "took no logarithm, and removed each sample's trend"),
    ],
)
def test_inspect_and_both_analyses_say_the_same_of_the_data(assay, kind, action):
    rng = np.random.default_rng(15)
    values = assay(rng, truth(rng))
    seen = inspect_matrix(values)
    line = seen["steps"][0]
    assert line.startswith(f"Read the data as {kind}") and action in line
    assert not any("log" in finding for finding in seen["findings"])
    assert gpuclust.estimate_k(values).run.steps[0] == line
    assert gpuclust.find_biclusters(values).run.steps[0] == line


def test_the_zeros_of_a_maxquant_table_are_missing_values():
    table = gpuclust.read_matrix(Path(__file__).parent / "user_files/preparation/lfq_only.tsv")
    prepared = prepare(table)
    assert "intensities" in prepared.steps[0] and "zeros as missing" in prepared.steps[0]
    np.testing.assert_allclose(prepared.values, np.log2(table.where(table > 0)))


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"transform": "none", "scale": "none"}])
def test_the_paper_and_other_scales_do_not_normalise(options):
    rng = np.random.default_rng(16)
    values = assays.stretched_logs(rng, truth(rng))
    assert gpuclust.estimate_k(values, **options).run.steps[0].endswith("took no logarithm.")


@pytest.mark.parametrize(("donors", "each"), [(12, 3), (7, 4), (15, 2)])
def test_a_study_in_replicates_is_named_and_has_no_clusters(donors, each):
    rng = np.random.default_rng(17)
    values = truth(rng, donors).repeat(each, axis=0) + rng.normal(0, 0.15, (donors * each, GENES))
    result = gpuclust.estimate_k(rng.permutation(values))
    assert f"replicates of {donors} independent" in result.run.findings[0]
    assert result.k == 1
