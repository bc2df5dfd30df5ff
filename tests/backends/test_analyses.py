"""One seed gives one result, whatever the backend, the memory, the batch size or the threads."""

import numpy as np
import pytest

import gpuclust
from tests.backends.agreement import assert_same
from tests.backends.devices import Limits, on, size

ROOMY, TIGHT = Limits(), Limits(threads=3, memory=size(2 * 10**6, 3 * 10**7), batch=size(7, 500))


def everywhere(cpu, gpu, analyse):
    """The result, once every backend and every limit has given the same."""
    with on(cpu, ROOMY):
        expected = analyse()
    for backend, limits in [(cpu, TIGHT), (gpu, ROOMY), (gpu, TIGHT)]:
        with on(backend, limits):
            found = analyse()
        assert found.run.backend == backend.name
        assert_same(found, expected)
    return expected


def cohort(*, missing=0.0, ties=False):
    """Three groups that are not quite distinct, with a duplicate sample and a constant gene."""
    rng = np.random.default_rng(0)
    samples, genes = size(12, 90), size(24, 2000)
    centres = rng.normal(0, size(1.0, 0.15), (3, genes))
    values = centres[np.arange(samples) % 3] + rng.normal(size=(samples, genes))
    values[rng.random(values.shape) < missing] = np.nan
    values[-1], values[:, 0] = values[0], 1.0
    return np.rint(values) if ties else values


@pytest.mark.parametrize(
    ("metric", "linkage", "missing", "ties"),
    [
        ("euclidean", "average", 0.1, False),
        ("euclidean", "ward", 0, True),
        ("manhattan", "complete", 0, True),
        ("maximum", "single", 0.1, True),
        ("canberra", "average", 0.1, True),
        ("correlation", "average", 0, False),
        ("spearman", "complete", 0, True),
    ],
)
def test_stability_scores(cpu, gpu, metric, linkage, missing, ties):
    values = cohort(missing=missing, ties=ties)
    options = {"metric": metric, "linkage": linkage, "scale": "none" if ties else "genes"}
    options |= {"preset": "paper", "fractions": (0.75, 0.4), "replicates": size(5, 40)}
    result = everywhere(
        cpu, gpu, lambda: gpuclust.cluster_stability(values, 4, verdict=False, **options)
    )
    assert result.scores["jaccard"].between(0, 1, inclusive="neither").any()


def test_stability_at_its_defaults(cpu, gpu):
    values = cohort()
    result = everywhere(
        cpu, gpu, lambda: gpuclust.cluster_stability(values, replicates=size(4, 40))
    )
    assert len(result.membership) == len(values)


def planted():
    """Conditions x genes with two biclusters, missing values, a repeated and a constant gene."""
    rng = np.random.default_rng(0)
    conditions, genes, each = size(24, 60), size(160, 1500), size(25, 100)
    values = rng.normal(size=(conditions, genes))
    values[:5, :each] += 4
    values[8:14, each : 2 * each] += 4 * rng.choice([1, -1], each)
    values[rng.random(values.shape) < 0.03] = np.nan
    values[:, -1], values[:, -2] = values[:, 0], 1.0
    return values


@pytest.mark.parametrize(
    "options",
    [
        {"preset": "paper", "seeds_kept": size(2, 20)},
        {"preset": "paper", "seeds_kept": size(2, 20), "weighting": "binomial", "signed": False},
        {},
    ],
    ids=["paper", "unsigned binomial", "default"],
)
def test_biclusters(cpu, gpu, options):
    values = planted()
    result = everywhere(cpu, gpu, lambda: gpuclust.find_biclusters(values, **options))
    assert len(result.biclusters) >= 2


def test_modules_and_programmes(cpu, gpu):
    rng = np.random.default_rng(0)
    conditions, genes = 40, size(420, 4000)
    values = rng.normal(size=(conditions, 4)) @ rng.normal(size=(4, genes))
    values += rng.normal(size=values.shape)
    values[:, :30] = values[:, :1] + 0.5 * rng.normal(size=(conditions, 30))
    result = everywhere(cpu, gpu, lambda: gpuclust.find_biclusters(values))
    assert {"module", "programme"} <= set(result.biclusters["kind"])
