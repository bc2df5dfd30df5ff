from itertools import product

import numpy as np
import pandas as pd
import pytest

from gpuclust.errors import InputError
from gpuclust.study import correspondence, match_scores
from tests.study.cases import exact_log10_tail, random_case, result_of


@pytest.mark.parametrize("seed", range(4))
def test_correspondence_and_its_reference_equal_brute_force(seed):
    result, biclusters, _ = random_case(seed)
    labels = pd.Series(list("aaaaaaaabbbbbbcccc"), index=result.conditions[:18])
    given = pd.concat([labels, pd.Series({"c18": None, "not analysed": "a"})])

    def p_values(labels):
        for _, conditions in biclusters:
            inside = labels[labels.index.isin(conditions)]
            best = max("abc", key=lambda c: ((inside == c).sum(), -(labels == c).sum()))
            counts = (inside == best).sum(), len(inside), (labels == best).sum(), 18
            yield exact_log10_tail(*map(int, counts))

    found = correspondence(result, given, shuffles=3, rng=5)

    np.testing.assert_allclose(found.table["log10_p"], list(p_values(labels)), atol=1e-12)
    rng = np.random.default_rng(5)
    for row in found.reference:
        shuffled = pd.Series(rng.permutation(labels), labels.index)
        np.testing.assert_allclose(row, list(p_values(shuffled)), atol=1e-12)


def test_a_bicluster_of_one_class_is_matched_to_it():
    conditions = [f"c{i}" for i in range(30)]
    result = result_of([({"g": 1}, conditions[20:28]), ({"g": 1}, ["c0"])], ["g"], conditions)
    found = correspondence(result, pd.Series([1] * 20 + [2] * 10, conditions), best=1)
    assert found.table.iloc[:, :5].to_numpy().tolist() == [[1, "2", 8, 8, 10]]
    assert found.summary().startswith("1 of the 1 best biclusters")


def test_labels_that_name_no_condition_are_refused():
    with pytest.raises(InputError, match="index them by condition name"):
        correspondence(random_case(0)[0], ["a", "b"] * 10)


@pytest.mark.parametrize("seed", range(4))
def test_match_scores_equal_brute_force(seed):
    found, ours, _ = random_case(seed)
    truth, theirs, _ = random_case(seed + 10)
    ours, theirs = ([set(product(*sides)) for sides in each] for each in (ours, theirs[:3]))
    jaccard = np.array([[len(a & b) / len(a | b) for b in ours] for a in theirs])
    scores = match_scores(found, truth.members.query("bicluster <= 3"))
    assert scores == pytest.approx((jaccard.max(axis=1).mean(), jaccard.max(axis=0).mean()))
    assert match_scores(found, found) == (1, 1)
    assert match_scores(result_of([], []), truth) == (0, 0)
