"""Distances on both backends, against each other and against R's definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gpuclust.stability.scores.engine import map_subsets
from gpuclust.stability.scores.subsets import Plan
from gpuclust.stability.trees.distances import METRICS, distances
from tests.backends import oracles
from tests.backends.cases import expression, generators
from tests.backends.devices import examples, limits, on, size

ANGULAR = ("correlation", "spearman", "cosine")


def assert_close(found, expected, metric):
    # Distances keep 36 bits. A correlation over two or three genes can cancel a few more.
    atol = 1e-7 if metric in ANGULAR else 0
    assert_allclose(found, expected, rtol=2.0**-35, atol=atol)


def assert_same(found, expected, metric):
    """Equal, but for the rare sum that lies on the boundary between two rounded values."""
    assert_close(found, expected, metric)
    differing = np.unique(found[(found != expected) & ~np.isnan(found)])
    assert len(differing) <= 1 + found.size // 200


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=examples(30))
@given(values=expression(size(70, 150), size(70, 520)), limits=limits)
def test_distances_follow_r(cpu, gpu, metric, values, limits):
    with on(cpu, limits):
        on_cpu = distances(values, metric)
    with on(gpu, limits):
        on_gpu = distances(values, metric)
    assert_close(on_cpu, oracles.distances(values, metric), metric)
    assert_same(on_gpu, on_cpu, metric)


@st.composite
def plans(draw, genes):
    replace = draw(st.booleans())
    sizes = st.lists(st.integers(1, 2 * genes if replace else genes), min_size=1, max_size=2)
    return Plan(
        genes, tuple(draw(sizes)), draw(st.integers(1, 3)), draw(st.integers(0, 9)), replace
    )


def subset_distances(values, metric, plan):
    return np.concatenate([*map_subsets(values, metric, plan, np.copy)])


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=examples(15))
@given(values=expression(size(11, 70), size(40, 520)), limits=limits, data=st.data())
def test_subset_distances_are_those_of_the_chosen_genes(cpu, gpu, metric, values, limits, data):
    plan = data.draw(plans(values.shape[1]))
    expected = np.array(
        [
            oracles.distances(values[:, draw.genes(subset)], metric)
            for draw in plan
            for subset in range(len(draw))
        ]
    )
    largest = np.fmax.reduce(expected, axis=1, initial=0, keepdims=True)
    with on(cpu, limits):
        on_cpu = subset_distances(values, metric, plan)
    with on(gpu, limits):
        on_gpu = subset_distances(values, metric, plan)
    assert_close(on_cpu, np.where(np.isnan(expected), largest, expected), metric)
    assert_same(on_gpu, on_cpu, metric)


@settings(max_examples=examples(60))
@given(rng=generators, shape=st.tuples(*[st.integers(1, 40)] * 3), largest=st.booleans())
def test_blocks_combine_into_subsets(cpu, gpu, rng, shape, largest):
    subsets, blocks, pairs = shape
    weights = rng.integers(0, rng.choice([2, 2, 4]), (subsets, blocks)).astype(float)
    sums = rng.integers(-1, 100, (blocks, pairs)).astype(float)
    chosen = np.where(weights[:, :, None] > 0, sums, -1)
    for backend in (cpu, gpu):
        found = backend.combine(backend.to_device(weights), backend.to_device(sums), largest)
        assert_array_equal(
            backend.to_host(found), chosen.max(axis=1) if largest else weights @ sums
        )


@pytest.mark.parametrize("metric", ["euclidean", "maximum"])
def test_many_subsets_of_blocks_with_several_genes(cpu, gpu, metric):
    values = np.random.default_rng(0).normal(size=(size(5, 300), size(300, 5000)))
    genes = values.shape[1]
    plan = Plan(genes, (genes * 17 // 20, genes // 2 + 1, genes // 4), size(23, 40), seed=1)
    assert np.diff(plan[0].bounds).max() > 1
    with on(cpu):
        on_cpu = subset_distances(values, metric, plan)
    with on(gpu):
        assert_same(subset_distances(values, metric, plan), on_cpu, metric)
    last = plan[-1].genes(len(plan[-1]) - 1)
    assert_close(on_cpu[-1, -10:], oracles.distances(values[-5:, last], metric), metric)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("metric", METRICS)
def test_duplicate_samples_are_at_distance_zero_and_tie_exactly(cpu, gpu, metric, missing):
    rng = np.random.default_rng(0)
    values = rng.normal(1000, 1, (size(5, 70), size(50, 3000)))
    values[rng.random(values.shape) < missing] = np.nan
    values[-1] = values[0]
    first, second = np.triu_indices(len(values), 1)
    for backend in (cpu, gpu):
        square = np.zeros((len(values), len(values)))
        with on(backend):
            square[first, second] = square[second, first] = distances(values, metric)
        assert_array_equal(square[0], square[-1])


@pytest.mark.parametrize("exponent", [0, 99, 300])
def test_canberra_holds_for_numbers_of_any_size(cpu, gpu, exponent):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(9, 200)).round(1) * 10.0 ** rng.integers(-exponent, exponent + 1, 200)
    values[rng.random(values.shape) < 0.1] = np.nan
    for backend in (cpu, gpu):
        with on(backend):
            found = distances(values, "canberra")
        assert_close(found, oracles.distances(values, "canberra"), "canberra")
