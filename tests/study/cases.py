"""Small bicluster results, and the slow obvious forms of the statistics."""

from fractions import Fraction
from math import comb, log10
from types import SimpleNamespace

import numpy as np
import pandas as pd


def exact_log10_tail(hits, drawn, marked, total):
    ways = sum(comb(marked, k) * comb(total - marked, drawn - k) for k in range(hits, drawn + 1))
    p = Fraction(ways, comb(total, drawn))
    return log10(p.numerator) - log10(p.denominator)


def result_of(biclusters, genes, conditions=(), symbols=None):
    """`biclusters` is a list of ({gene: sign}, conditions)."""
    rows = [
        (number, axis, name, sign)
        for number, (its_genes, its_conditions) in enumerate(biclusters, 1)
        for axis, signs in (("gene", its_genes), ("condition", dict.fromkeys(its_conditions, 1)))
        for name, sign in signs.items()
    ]
    members = pd.DataFrame(rows, columns=["bicluster", "axis", "name", "sign"])
    return SimpleNamespace(
        members=members, genes=pd.Index(genes), conditions=pd.Index(conditions), symbols=symbols
    )


def random_case(seed, genes=60, conditions=20):
    """Overlapping gene sets, and biclusters that each lean towards one of them."""
    rng = np.random.default_rng(seed)
    names, samples = [f"g{i}" for i in range(genes)], [f"c{i}" for i in range(conditions)]

    def some(items, low, high):
        return rng.choice(items, rng.integers(low, high), replace=False).tolist()

    sets = {f"s{i}": some([*names[:45], "unmeasured"], 3, 22) for i in range(6)}
    biclusters = []
    for i in range(5):
        chosen = sorted({*sets[f"s{i}"], *some(names, 3, 12)} - {"unmeasured"})
        signs = {gene: int(rng.choice([1, -1])) if i % 2 else 1 for gene in chosen}
        biclusters.append((signs, some(samples, 2, 9)))
    return result_of(biclusters, names, samples), biclusters, sets
