"""Adjustment against each gene's own least squares, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import gpuclust
from gpuclust import InputError
from gpuclust.data.prepare import prepare

RNG = np.random.default_rng(0)
LABELS = pd.DataFrame(
    {
        "purity": RNG.random(48),
        "age": RNG.integers(30, 85, 48),
        "sex": RNG.choice(["f", "m"], 48),
        "plate": RNG.integers(1, 4, 48),
        "site": RNG.choice(["north", "south"], 48),
        "species": "human",
        "name": [f"patient {n}" for n in range(48)],
    }
)


@pytest.mark.parametrize("batch", [None, "site"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_each_gene_keeps_the_residuals_of_its_own_regression(missing, batch):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(48, 30))
    values[rng.random(values.shape) < missing] = np.nan
    names = ["purity", "age", "sex", "plate"]
    prepared = prepare(values, labels=LABELS, adjust=names, batch=batch, scale="center")
    terms = LABELS[names + [batch] * bool(batch)].astype({"plate": str})
    design = pd.get_dummies(terms).to_numpy(float)
    for gene, found in zip(values.T, prepared.values.T, strict=True):
        known = ~np.isnan(gene)
        fit = design[known] @ np.linalg.lstsq(design[known], gene[known], rcond=1e-10)[0]
        np.testing.assert_allclose(found[known], gene[known] - fit, atol=1e-8)
        assert np.isnan(found[~known]).all()
    assert "'age' (a number), 'sex' (2 classes), 'plate' (3 classes)" in " ".join(prepared.steps)


def test_groups_behind_purity_are_found_and_sex_is_no_bicluster():
    rng = np.random.default_rng(2)
    group = LABELS.groupby("sex")["purity"].rank().to_numpy() % 2  # alike in both covariates
    values = rng.normal(size=(48, 600)) + np.outer(LABELS["purity"], rng.normal(0, 6, 600))
    values[LABELS["sex"] == "f", :40] += 5
    options = {"labels": LABELS, "adjust": ["purity", "sex"]}
    assert gpuclust.find_biclusters(values, **options).biclusters.empty
    values[group == 1, 100:200] += 3
    result = gpuclust.cluster_stability(values, 2, replicates=2, **options)
    assert adjusted_rand_score(group, result.membership["cluster"]) == 1
    assert result.run.parameters["adjust"] == ["purity", "sex"]


def test_covariates_may_be_given_as_values_and_an_unknown_one_is_average():
    values, purity = np.random.default_rng(3).normal(size=(48, 5)), LABELS["purity"].copy()
    purity[7] = np.nan
    prepared = prepare(values, adjust=purity)
    assert np.array_equal(prepared.values, prepare(values, labels=purity, adjust="purity").values)
    np.testing.assert_allclose(prepared.values[7], values[7])
    assert "No 'purity' is given for 1 sample" in prepared.findings[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": "age"}, "'age' is a measurement.*--adjust age"),
        ({"adjust": ["stage"]}, "adjust names the column 'stage', but the labels have 'purity'"),
        ({"adjust": ["species"]}, "does not differ"),
        ({"adjust": ["name"]}, "leaves nothing of 48 samples"),
        ({"adjust": ["age"], "labels": None}, "no labels"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        prepare(np.eye(48), **{"labels": LABELS} | options)


def test_the_rows_of_an_array_are_not_matched_to_numbers_inside_labels():
    labels = LABELS.assign(name=[f"patient {n}" for n in range(1, 49)])
    assert prepare(np.eye(48), labels=labels).labels["sex"].tolist() == labels["sex"].tolist()
