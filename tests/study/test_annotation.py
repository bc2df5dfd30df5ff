from math import log10

import numpy as np
import pytest

from gpuclust.errors import InputError
from gpuclust.study import annotate
from tests.study.cases import exact_log10_tail, random_case, result_of


def propose(biclusters, sets, visible, max_p):
    """The paper's rule, a bicluster at a time: {(gene, class)} for the genes not visible."""
    classes = {name: set(genes) & visible for name, genes in sets.items()}
    proposals = set()
    for genes, _ in biclusters:
        known = set(genes) & visible
        best = max(classes, key=lambda name: (len(known & classes[name]), -len(classes[name])))
        hits = len(known & classes[best])
        p = exact_log10_tail(hits, len(known), len(classes[best]), len(visible))
        if hits > 0.6 * len(known) and p < log10(max_p):
            proposals |= {(gene, best) for gene in set(genes) - visible}
    return proposals


@pytest.mark.parametrize("seed", range(4))
def test_proposals_and_cross_validation_equal_brute_force(seed):
    result, biclusters, sets = random_case(seed)
    known = [gene for gene in result.genes if any(gene in genes for genes in sets.values())]
    rng, count = np.random.default_rng(7), round(0.3 * len(known))
    right, guessed, guessed_same, helped = [], [], [], 0
    for _ in range(10):
        hidden = set(rng.choice(known, count, replace=False))
        visible = set(known) - hidden
        made = [pair for pair in propose(biclusters, sets, visible, 1e-3) if pair[0] in hidden]
        commonest = max(sets.values(), key=lambda genes: len(visible & set(genes)))
        right += [gene in sets[name] for gene, name in made]
        helped += len({gene for gene, name in made if gene in sets[name]})
        guessed += [gene in commonest for gene in hidden]
        guessed_same += [gene in commonest for gene, _ in made]

    found = annotate(result, sets, max_p=1e-3, runs=10, rng=7)

    pairs = list(zip(found.proposals["gene"], found.proposals["set"], strict=True))
    assert pairs and sorted(pairs) == sorted(propose(biclusters, sets, set(known), 1e-3))
    assert found.specificity == pytest.approx(np.mean(right))
    assert found.sensitivity == pytest.approx(helped / (10 * count))
    assert found.baseline == pytest.approx(np.mean(guessed))
    assert found.baseline_same_genes == pytest.approx(np.mean(guessed_same))
    assert found.classes["proposed"].sum() == len(pairs)
    assert f"{found.specificity:.1%}" in found.summary()


def test_exactly_sixty_percent_is_not_enough():
    genes = [f"g{i}" for i in range(1000)]
    sets = {"rare": genes[:7], "other": genes[7:999]}

    def proposed(members):
        result = result_of([(dict.fromkeys([*members, "g999"], 1), [])], genes)
        return annotate(result, sets, runs=1).proposals["set"].tolist()

    assert proposed(genes[1:11]) == []
    assert proposed(genes[:10]) == ["rare"]


def test_no_biclusters_propose_nothing():
    result, _, sets = random_case(0)
    found = annotate(result_of([], result.genes), sets, runs=2)
    assert found.proposals.empty
    assert found.specificity is None
    assert "no bicluster met the rule" in found.summary()


@pytest.mark.parametrize("options", [{"runs": 0}, {"hidden": 30}, {"min_share": 60}, {"max_p": 0}])
def test_options_out_of_range_are_named(options):
    result, _, sets = random_case(0)
    with pytest.raises(InputError, match=next(iter(options))):
        annotate(result, sets, **options)
