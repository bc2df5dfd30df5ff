"""A simulated tumour cohort with known answers for both analyses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuclust.randomness import Rng, resolve_rng

GENES = 2000
SUBTYPES = {"A": 34, "B": 26, "C": 22, "D": 16}
OUTLIERS = 2
MARKERS, MARKER_SHIFT = 120, 2.0
# Name: the numbers of genes and samples. Programmes cut across subtypes, so no tree can show them.
PROGRAMMES = {"interferon response": (30, 14), "hypoxia": (25, 12), "proliferation": (25, 16)}
PROGRAMME_SHIFT = 2.6
UNRELATED_SETS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Simulated data, and what was planted in it.

    Attributes
    ----------
    matrix
        Log expression levels, samples x genes.
    labels
        Each sample's true ``subtype`` (missing for an outlier), and a ``hospital`` of no effect.
    gene_sets
        The genes of each subtype and programme, and some sets that were drawn at random.
    planted
        The subtypes and programmes as a members table: ``bicluster``, ``axis`` and ``name``.
    description
        The above in a sentence.
    """

    matrix: pd.DataFrame
    labels: pd.DataFrame
    gene_sets: dict[str, list[str]]
    planted: pd.DataFrame
    description: str

    def __repr__(self) -> str:
        return self.description


def simulate_cohort(*, rng: Rng = 0) -> Cohort:
    """Simulate the cohort of ``gpuclust demo``: subtypes, outliers and gene programmes in noise.

    Parameters
    ----------
    rng
        The seed, or a Generator, or None for a fresh seed.
    """
    random = np.random.default_rng(resolve_rng(rng))
    subtype = random.permutation(np.repeat([*SUBTYPES, ""], [*SUBTYPES.values(), OUTLIERS]))
    samples = pd.Index([f"patient{n + 1:03}" for n in range(len(subtype))], name="sample")
    genes = pd.Index([f"gene{n + 1:04}" for n in range(GENES)], name="gene")
    levels = random.normal(size=(len(samples), GENES))
    levels[subtype == ""] *= 2.5

    modules = [
        (f"subtype {name} markers", MARKERS, np.flatnonzero(subtype == name), MARKER_SHIFT)
        for name in SUBTYPES
    ]
    ordinary = np.flatnonzero(subtype != "")
    modules += [
        (name, size, random.choice(ordinary, active, replace=False), PROGRAMME_SHIFT)
        for name, (size, active) in PROGRAMMES.items()
    ]
    unused, gene_sets, planted = random.permutation(GENES), {}, []
    for number, (name, size, active, shift) in enumerate(modules, 1):
        members, unused = np.split(unused, [size])
        levels[np.ix_(active, members)] += shift * random.choice([1, -1], size, p=[0.7, 0.3])
        gene_sets[name] = sorted(genes[members])
        planted += [(number, "gene", gene) for gene in genes[members]]
        planted += [(number, "condition", sample) for sample in samples[active]]
    for number in range(1, UNRELATED_SETS + 1):
        gene_sets[f"unrelated set {number}"] = sorted(random.choice(genes, 60, replace=False))

    levels = levels * random.uniform(0.5, 0.7, GENES) + random.normal(8, 1.5, GENES)
    hospital = random.choice(["north", "south"], len(samples))
    return Cohort(
        matrix=pd.DataFrame(levels.round(2), samples, genes),
        labels=pd.DataFrame({"subtype": subtype, "hospital": hospital}, samples).replace("", None),
        gene_sets=gene_sets,
        planted=pd.DataFrame(planted, columns=["bicluster", "axis", "name"]),
        description=(
            f"A simulated cohort of {len(samples)} samples x {GENES:,} genes, with "
            f"{len(SUBTYPES)} subtypes, {OUTLIERS} outlying samples and {len(PROGRAMMES)} gene "
            "programmes that cut across the subtypes."
        ),
    )
