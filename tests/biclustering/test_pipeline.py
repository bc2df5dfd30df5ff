from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import gpuclust
from gpuclust import InputError, find_biclusters, random_graph_control, weighted_graph
from gpuclust.biclustering import options
from gpuclust.biclustering.samba import paper
from gpuclust.biclustering.samba.control import shuffle_responses

GENE_SIGNS = pd.Series(np.where(np.arange(60) < 40, 1, -1)).add_prefix("g")
CONDITION_SIGNS = pd.Series([1, 1, 1, 1, 1, -1, -1]).add_prefix("c")


def noise(conditions=40, genes=300, seed=0):
    values = np.random.default_rng(seed).normal(size=(conditions, genes))
    return pd.DataFrame(values).add_prefix("g").add_prefix("c", axis=0)


def planted():
    data = noise()
    data.iloc[:7, :60] += 5 * np.outer(CONDITION_SIGNS, GENE_SIGNS)
    return data


def run(data, **keywords):
    return find_biclusters(data, preset="paper", **keywords)


def assert_planted_is_first(result):
    assert set(result.conditions_of(1).index) == set(CONDITION_SIGNS.index)
    assert result.genes_of(1).index[:60].isin(GENE_SIGNS.index).mean() > 0.9
    assert result.biclusters["log10_p"][0] < -10


@pytest.fixture(scope="module")
def data():
    return planted().mask(np.random.default_rng(1).random((40, 300)) < 0.03)


@pytest.fixture(scope="module")
def result(data):
    return run(data)


def test_a_planted_bicluster_comes_first_with_its_signs(result):
    assert_planted_is_first(result)
    assert result.conditions_of(1).to_dict() == CONDITION_SIGNS.to_dict()
    assert result.genes_of(1)[GENE_SIGNS.index].tolist() == GENE_SIGNS.tolist()
    assert result.biclusters["weight"].is_monotonic_decreasing
    assert result.summary().startswith(f"Found {len(result.biclusters)} biclusters among 300 genes")


def test_the_tables_say_what_the_data_says(data, result):
    levels = (data - data.mean()) / data.std()
    weights, signs = weighted_graph(data)
    for row in result.biclusters.head(40).itertuples():
        genes, conditions = result.genes_of(row.bicluster), result.conditions_of(row.bicluster)
        assert (row.genes, row.conditions) == (len(genes), len(conditions))
        assert (row.induced, row.repressed) == ((genes == 1).sum(), (genes == -1).sum())
        cells = conditions.index, genes.index
        against = signs.loc[cells] == -np.outer(conditions, genes)
        assert row.weight == (weights.loc[cells] * (1 - 2 * against)).sum().sum()
        responses = [
            levels.loc[cells].mul(conditions, axis=0).mean(),
            levels.loc[cells].mul(genes, axis=1).mean(axis=1),
        ]
        reported = result.members.query("bicluster == @row.bicluster").set_index("name")
        np.testing.assert_allclose(reported["response"], pd.concat(responses), atol=1e-3)
        assert (reported["response"] * reported["sign"])[genes.index].is_monotonic_decreasing


def test_the_excerpt_shows_members_beside_other_conditions(data, result):
    levels = ((data - data.mean()) / data.std()).T
    for number in (1, 20):
        shown, inside = result.expression(number), result.conditions_of(number).index
        assert set(shown.index) <= set(result.genes_of(number).index)
        assert set(shown.columns[: len(inside)]) == set(inside)
        assert shown.shape[1] == 40
        np.testing.assert_allclose(shown, levels.loc[shown.index, shown.columns], atol=1e-5)
    with pytest.raises(InputError, match="no bicluster 0"):
        result.expression(0)


def test_resources_do_not_change_the_result(data, result):
    other = run(data, threads=3, memory="3MB")
    pd.testing.assert_frame_equal(other.biclusters, result.biclusters, check_exact=True)
    pd.testing.assert_frame_equal(other.members, result.members, check_exact=True)


def test_max_biclusters_cuts_the_same_list_short(data, result):
    short = run(data, max_biclusters=3)
    pd.testing.assert_frame_equal(short.biclusters, result.biclusters.head(3))
    assert "stops at max_biclusters" in short.summary()


@pytest.mark.parametrize(
    "keywords",
    [
        {"signed": False},
        {"weighting": "binomial"},
        {"weighting": "binomial", "signed": False},
        {"null": "monte-carlo"},
        {"threshold": 1.2, "p_c": 0.8},
        {"max_degree": 6, "min_seed_size": 3, "max_seed_size": 4, "seeds_kept": 2, "overlap": 0.1},
    ],
    ids=str,
)
def test_an_option_overrides_the_preset(data, result, keywords):
    other = run(data, **keywords)
    assert_planted_is_first(other)
    assert keywords.items() <= other.run.parameters.items()
    assert other.biclusters["weight"].tolist() != result.biclusters["weight"].tolist()


def test_the_binomial_tail_is_within_the_bound_that_the_weight_gives(data):
    table = run(data, weighting="binomial", signed=False).biclusters
    assert (table["log10_binomial_tail"] < -0.99 * table["weight"] * np.log10(2)).all()


def test_p_c_is_chosen_by_significance(data):
    chosen = run(data, p_c="auto", max_biclusters=10)
    tried = {p_c: run(data, p_c=p_c, max_biclusters=10).biclusters for p_c in paper.P_C_CANDIDATES}
    best = min(tried, key=lambda p_c: tried[p_c]["log10_p"].sum())
    assert chosen.run.parameters["chosen_p_c"] == best
    assert chosen.biclusters["weight"].tolist() == tried[best]["weight"].tolist()
    assert chosen.biclusters["log10_p"][0] > tried[best]["log10_p"][0]


@pytest.mark.parametrize("shape", [np.positive, np.exp, np.sinh], ids=["normal", "skewed", "heavy"])
def test_nothing_in_noise_is_significant(shape):
    result = run(shape(noise(20, 3000)), max_degree=6, seeds_kept=2)
    assert len(result.biclusters) > 0
    assert "none of them significant" in result.headline()


def test_a_graph_without_edges_gives_an_empty_result(result, tmp_path):
    empty = run(noise(), threshold=50, batch=["a", "b"] * 20)
    assert empty.summary().startswith("No biclusters were found")
    assert list(empty.members) == list(result.members)
    assert gpuclust.load(empty.save(tmp_path / "empty", report=False)).biclusters.empty


def test_genes_with_few_values_are_set_aside_and_counted():
    data = planted()
    data.iloc[9:, [0, 100]] = np.nan
    result = run(data, max_biclusters=5)
    assert result.set_aside.tolist() == ["g0", "g100"]
    assert len(result.genes) == 300
    assert not result.members["name"].isin(result.set_aside).any()
    assert set(result.expression(1).index) <= set(result.genes_of(1).index)
    assert "too few values: 2" in result.summary()
    assert run(data, min_values=9, max_biclusters=5).set_aside.empty


def test_batch_undoes_the_scale_of_each_study_and_lists_the_studies():
    data = planted()
    study = pd.Series(np.tile(["loud", "quiet"], 20), data.index, name="study")
    same = run(data, batch=study, max_biclusters=5)
    data[study == "loud"] = data[study == "loud"] * 30 + np.arange(300)
    result = run(data, labels=study.to_frame(), batch="study", max_biclusters=5)
    assert_planted_is_first(result)
    pd.testing.assert_frame_equal(result.biclusters, same.biclusters)
    assert result.biclusters["studies"][0] == "loud, quiet"


def test_a_result_and_its_control_survive_saving(data, result, tmp_path):
    control = random_graph_control(data)
    real, random = (table for _, table in control.biclusters.groupby("graph"))
    assert real["weight"].tolist() == result.biclusters["weight"].tolist()
    assert random["weight"].max() < real["weight"].max() / 2
    assert "0 of those had p < 0.05" in control.summary()
    saved = replace(result, control=control)
    loaded = gpuclust.load(saved.save(tmp_path / "result", report=False))
    assert loaded.summary() == saved.summary()
    pd.testing.assert_frame_equal(loaded.members, saved.members)
    pd.testing.assert_frame_equal(loaded.expression(1), saved.expression(1))


def test_shuffling_keeps_degrees_missing_cells_and_each_genes_levels(data):
    levels = data.to_numpy().T
    shuffled = shuffle_responses(levels, 1, np.random.default_rng(0))
    np.testing.assert_array_equal(np.isnan(shuffled), np.isnan(levels))
    np.testing.assert_array_equal(np.sort(shuffled), np.sort(levels))
    np.testing.assert_array_equal((abs(shuffled) > 1).sum(axis=0), (abs(levels) > 1).sum(axis=0))
    assert ((abs(shuffled) > 1) != (abs(levels) > 1)).mean() > 0.3


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"preset": "2002"}, "preset must be one of"),
        ({"weighting": "binomial", "p_c": 0.8}, "p_c has no meaning with binomial"),
        ({"null": "exact"}, "null must be one of"),
        ({"p_c": 1}, "p_c must be a number above 0 and below 1"),
        ({"p_c": "best"}, "p_c must be a number above 0 and below 1"),
        ({"threshold": float("nan")}, "threshold must be"),
        ({"overlap": 30}, "0.3 for 30%"),
        ({"max_degree": 65}, "from 2 to 64"),
        ({"seeds_kept": 2.5}, "whole number"),
        ({"min_seed_size": 7}, "no larger than the next"),
        ({"signed": "no"}, "True or False"),
        ({"min_values": 41}, "lower min_values"),
        ({"weighting": "binomial", "signed": False, "threshold": 0.1}, "raise the threshold"),
    ],
)
def test_a_bad_option_is_named(data, keywords, message):
    with pytest.raises(InputError, match=message):
        find_biclusters(data, **{"preset": "paper"} | keywords)


def test_an_option_that_the_preset_does_not_use_is_an_error(data, monkeypatch):
    monkeypatch.setitem(options.PRESETS, "default", {})
    with pytest.raises(InputError, match="p_c has no meaning for the default preset"):
        find_biclusters(data, p_c=0.9)


def test_the_control_refuses_other_presets_and_unknown_keywords(data):
    with pytest.raises(InputError, match="use preset paper"):
        random_graph_control(data, preset="default")
    with pytest.raises(TypeError, match="treshold"):
        random_graph_control(data, treshold=2)


def test_too_few_conditions_are_refused():
    with pytest.raises(InputError, match="3 conditions, and a seed needs 4"):
        run(noise(3))


def test_a_job_that_cannot_fit_is_refused_before_it_is_made_dense():
    with pytest.raises(InputError, match=r"needs about 8\d\.\d GB, more than the 2\.0 GB allowed"):
        run(scipy.sparse.csr_array((200_000, 30_000)), memory="2GB")
