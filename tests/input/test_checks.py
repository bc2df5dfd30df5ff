"""Each check finds the fault that was planted, and none fires on ordinary data."""

import json

import numpy as np
import pytest

from gpuclust.data.inspection import inspect_matrix
from gpuclust.data.prepare import prepare


def logged(shape=(30, 2000)):
    rng = np.random.default_rng(0)
    return rng.normal(8, 2, shape[1]) + rng.normal(size=shape)


def planted(where, change):
    values = logged()
    values[where] = change(values)
    return values


FAULTS = {
    "are identical: '3' and '7'": planted(7, lambda x: x[3]),
    "nearly identical: '3' and '7'": planted(7, lambda x: x[3].round(1)),
    "values are missing in 1 sample: '7'": planted(np.s_[7, 500:], lambda x: np.nan),
    "values are missing in 400 genes": planted(np.s_[:20, :400], lambda x: np.nan),
    "unlike the others' in 1 sample: '7'": planted(7, lambda x: 2 ** x[7]),
    "unlike the others' in 1 sample: '8'": planted(8, lambda x: x[8] * np.log10(2)),
    "unlike the others' in 1 sample: '9'": planted(9, lambda x: x[9] - 8),
    "In '7', about 10% of the genes are 6.5": planted(np.s_[7, 100:300], lambda x: 6.5),
    "gene '1234' in sample '7' is -999": planted((7, 1234), lambda x: -999),
}


@pytest.mark.parametrize("finding", FAULTS)
def test_a_planted_fault_is_the_one_finding(finding):
    (found,) = prepare(FAULTS[finding]).findings
    assert finding in found
    assert inspect_matrix(FAULTS[finding])["findings"] == [found]


@pytest.mark.parametrize("shape", [(96, 4000), (100, 100), (2000, 500), (3, 50), (150, 4)])
@pytest.mark.parametrize("decimals", [1, 3])
def test_ordinary_data_goes_through_unchanged(shape, decimals):
    values = np.random.default_rng(1).standard_t(5, shape)
    values[: shape[0] // 8, : shape[1] // 10] += 3
    values = values.round(decimals)
    prepared = prepare(values)
    assert prepared.findings == ()
    assert np.array_equal(prepared.values, values)


def test_unsuitable_transforms():
    assert "Transform log2 would" in prepare(2 ** logged(), transform="none").findings[0]
    assert "logged already" in prepare(np.abs(logged()), transform="log2").findings[0]
    assert "unlogged intensities" in prepare(2 ** logged() - 50).findings[0]


def test_a_small_library():
    depth = np.where(np.arange(30) == 4, 0.05, 1)[:, None]
    counts = np.random.default_rng(0).poisson(depth * 2 ** logged())
    assert "counts are in 1 sample: '4'" in prepare(counts).findings[0]


def test_batches_that_hide_the_classes():
    batch = np.arange(30) // 10
    assert prepare(logged(), labels=np.arange(30) % 2, batch=batch).findings == ()
    assert "single class of 'label'" in prepare(logged(), labels=batch > 0, batch=batch).findings[0]
    assert "to themselves: '29'" in prepare(logged(), batch=np.arange(30) // 29).findings[0]


def test_inspection_is_plain_data_even_where_an_analysis_would_refuse():
    seen = json.loads(json.dumps(inspect_matrix([[1, np.nan], [1, 2]], labels=["a", "b"])))
    assert (seen["samples"], seen["genes"], seen["missing"], seen["highest"]) == (2, 2, 1, 2)
    assert seen["labels"] == {"label": {"a": 1, "b": 1}}
    assert "cannot be analysed" in seen["findings"][0]
