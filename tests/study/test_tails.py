import numpy as np
import pytest
from scipy.stats import false_discovery_control

from gpuclust.study.tails import log10_false_discovery_rate, log10_tail
from tests.study.cases import exact_log10_tail


def test_every_small_tail_equals_exact_arithmetic():
    cases = [
        (hits, drawn, marked, total)
        for total in range(1, 13)
        for drawn in range(total + 1)
        for marked in range(total + 1)
        for hits in range(min(drawn, marked) + 1)
    ]
    expected = [exact_log10_tail(*case) for case in cases]
    np.testing.assert_allclose(log10_tail(*np.array(cases).T), expected, atol=1e-12)


@pytest.mark.parametrize("hits", [1, 15, 32, 33, 60, 400])
def test_large_tails_keep_their_precision_even_below_the_smallest_float(hits):
    expected = exact_log10_tail(hits, 400, 500, 6229)
    assert log10_tail(hits, 400, 500, 6229) == pytest.approx(expected, abs=1e-9)


def test_q_values_count_the_tests_that_are_not_listed():
    p = np.random.default_rng(0).uniform(0.01, 1, 40).round(2) ** 4
    expected = false_discovery_control(np.r_[p, np.ones(60)])[:40]
    np.testing.assert_allclose(10 ** log10_false_discovery_rate(np.log10(p), 100), expected)
