from fractions import Fraction

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.biclustering.found import Found, orient
from gpuclust.biclustering.samba.select import filter_overlaps
from gpuclust.runtime.execution import running


def families(count, genes, conditions, seed):
    """Signs of candidates that are noisy copies of three biclusters."""
    rng = np.random.default_rng(seed)
    family = rng.integers(3, size=count)

    def side(size):
        members = (rng.random((3, size)) < 0.4)[family] ^ (rng.random((count, size)) < 0.2)
        return (members * rng.choice([-1, 1], (count, size))).astype(np.int8)

    return side(genes), side(conditions)


def slow_filter(genes, conditions, overlap, most):
    taken = {}
    for row in range(len(genes)):
        own = np.flatnonzero(genes[row]), np.flatnonzero(conditions[row])
        cells = {(gene, condition) for gene in own[0] for condition in own[1]}
        if min(map(len, own)) >= 2 and all(
            len(cells & better) <= overlap * len(cells) for better in taken.values()
        ):
            taken[row] = cells
    return list(taken)[:most]


@given(
    st.integers(0, 40),
    st.sampled_from([3, 10, 64, 70]),
    st.sampled_from([4, 10, 65]),
    st.sampled_from([0, 10, 30, 50, 100]),
    st.integers(1, 40),
    st.sampled_from([1, 10_000, 10**9]),
    st.integers(0, 1000),
)
def test_filter_is_the_greedy_rule(count, height, width, percent, most, memory, seed):
    genes, conditions = families(count, height, width, seed)
    with running(memory=memory, threads=1):
        taken, gene_signs, condition_signs = filter_overlaps(
            lambda start, stop: (genes[start:stop], conditions[start:stop]),
            count,
            percent / 100,
            most,
        )
    assert taken.tolist() == slow_filter(genes, conditions, Fraction(percent, 100), most)
    np.testing.assert_array_equal(gene_signs, genes[taken])
    np.testing.assert_array_equal(condition_signs, conditions[taken])


def test_candidates_are_not_fetched_once_enough_are_taken():
    stops = []

    def fetch(start, stop):
        stops.append(stop)
        return families(stop - start, 50, 20, start)

    assert len(filter_overlaps(fetch, 10**6, 0.9, 5)[0]) == 5
    assert max(stops) < 5000


@given(st.integers(0, 1000))
def test_mirror_images_are_oriented_alike_with_most_conditions_up(seed):
    genes, conditions = families(30, 6, 5, seed)
    conditions[:, 4] |= 1
    one, other = orient(Found(genes, conditions, {})), orient(Found(-genes, -conditions, {}))
    np.testing.assert_array_equal(one.gene_signs, other.gene_signs)
    np.testing.assert_array_equal(one.condition_signs, other.condition_signs)
    assert (one.condition_signs.sum(axis=1) >= 0).all()
    np.testing.assert_array_equal(
        one.gene_signs * one.condition_signs[:, 4:], genes * conditions[:, 4:]
    )
