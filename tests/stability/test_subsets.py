import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust.stability.scores.subsets import Plan


@given(st.data(), st.integers(1, 5000), st.integers(1, 70))
def test_every_subset_has_exactly_its_size(data, genes, replicates):
    sizes = tuple(data.draw(st.lists(st.integers(1, genes), min_size=1, max_size=4)))
    plan = Plan(genes, sizes, replicates, seed=1)
    seen, numbers = np.zeros(len(sizes), int), []
    for draw in plan:
        numbers += draw.numbers
        for subset, which in enumerate(draw.size_index):
            counts = draw.gene_counts(subset)
            assert counts.max() == 1
            assert counts.sum() == sizes[which]
            seen[which] += 1
    assert (seen == replicates).all()
    assert len(set(numbers)) == len(sizes) * replicates


@pytest.mark.parametrize("size", [100, 501, 850])
def test_genes_and_neighbouring_pairs_are_chosen_as_often_as_in_a_uniform_subset(size):
    genes, draws = 1001, 400
    chosen = np.array([draw.gene_counts(5) for draw in Plan(genes, (size,), 32 * draws, seed=2)])
    share = size / genes
    deviations = (chosen.mean(axis=0) - share) / np.sqrt(share * (1 - share) / draws)
    assert deviations.std() == pytest.approx(1, abs=0.1)
    together = (chosen[:, 1:] * chosen[:, :-1]).mean()
    assert together == pytest.approx(share * (size - 1) / (genes - 1), abs=0.002)


def test_the_block_bootstrap_has_the_mean_and_variance_of_a_bootstrap_of_genes():
    terms = np.random.default_rng(0).exponential(size=3000)
    plan = Plan(len(terms), (1500, 4200), 3200, seed=3, replace=True)
    sums = np.array([[draw.gene_counts(i) @ terms for i in range(len(draw))] for draw in plan])
    for found, size in zip(np.split(sums, 2, axis=1), plan.actual_sizes, strict=True):
        assert found.mean() == pytest.approx(size * terms.mean(), rel=0.003)
        assert found.var() == pytest.approx(size * terms.var(), rel=0.1)
