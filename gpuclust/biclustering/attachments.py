"""What later steps attach to a bicluster result: its enrichment, annotation and control."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpuclust.phrases import counted
from gpuclust.result import Result, Tables

SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Enrichment(Tables):
    """The gene sets that are over-represented in each bicluster.

    Attributes
    ----------
    table : DataFrame
        One row a significant test, by bicluster and then best first: `bicluster`, `direction`
        (all, up or down), `set`, `name`, the four counts behind the test (`overlap`,
        `bicluster_genes`, `set_genes`, `background`), `fold`, `log10_p`, `log10_q`, the
        overlapping `genes`, and their `symbols` in the same order if any gene has one.
    measured, matched : int
        How many gene ids were measured, and how many of them the gene sets know.
    biclusters, sets, tests : int
        How many biclusters and sets were tested, and the tests that the correction allows for.
    """

    table: pd.DataFrame
    source: str
    measured: int
    matched: int
    biclusters: int
    sets: int
    tests: int
    min_size: int
    max_size: int
    max_q: float
    notes: list[str]

    def summary(self) -> str:
        """The outcome in plain words."""
        return "\n".join(
            [
                f"{self.table['bicluster'].nunique():,} of {self.biclusters:,} biclusters are "
                f"enriched for at least one of {self.sets:,} gene sets from {self.source} "
                f"(false discovery rate {self.max_q:g}).",
                f"{self.matched:,} of {self.measured:,} measured gene ids "
                f"({self.matched / self.measured:.0%}) were found in the gene sets.",
                *self.notes,
            ]
        )

    __repr__ = summary


@dataclass(frozen=True, eq=False, repr=False)
class Annotation(Tables):
    """Proposed functions, and how often such proposals are right.

    Attributes
    ----------
    proposals : DataFrame
        One row a gene and class, from the most significant bicluster that proposes it: `gene`,
        `set`, `name`, `bicluster`, `in_class` of the bicluster's `annotated` members, `log10_p`
        and the gene's `symbol`.
    classes : DataFrame
        One row a class that was ever proposed: `set`, `name`, its measured `genes`, the
        unannotated genes `proposed` for it, and its own `specificity` and `sensitivity`.
    specificity : float or None
        The share of the proposals for hidden genes that were right. None if none was made.
    sensitivity : float
        The share of the hidden genes that were given at least one right class.
    baseline, baseline_same_genes : float or None
        The specificity of always naming the commonest class: for every hidden gene, and in place
        of each proposal that was made.
    """

    proposals: pd.DataFrame
    classes: pd.DataFrame
    specificity: float | None
    sensitivity: float
    baseline: float
    baseline_same_genes: float | None
    commonest: str
    source: str
    measured: int
    matched: int
    annotated: int
    parameters: dict[str, float]
    notes: tuple[str, ...] = ()

    def summary(self) -> str:
        """The outcome in plain words."""
        lines = [
            f"{len(self.proposals):,} functions are proposed for "
            f"{self.proposals['gene'].nunique():,} unannotated genes.",
            f"{self.matched:,} of {self.measured:,} measured gene ids were found in {self.source}; "
            f"{self.annotated:,} genes have a class.",
            *self.notes,
        ]
        trial = "With {hidden:.0%} of these hidden, {runs} times over,".format(**self.parameters)
        if self.specificity is None:
            return "\n".join([*lines, f"{trial} no bicluster met the rule."])
        return "\n".join(
            [
                *lines,
                f"{trial} {self.specificity:.1%} of proposals were right (specificity) and "
                f"{self.sensitivity:.1%} of hidden genes got a right one (sensitivity).",
                f"Always naming the commonest class ({self.commonest}) is right for "
                f"{self.baseline:.1%} of hidden genes, and {self.baseline_same_genes:.1%} of "
                "those that got proposals.",
            ]
        )

    __repr__ = summary


@dataclass(frozen=True, eq=False)
class RandomGraphControl(Result):
    """The biclusters of the data beside those of a random graph with the same degrees.

    Attributes
    ----------
    biclusters
        ``graph`` (data or random), ``bicluster``, ``genes``, ``conditions``, ``weight``,
        ``log10_p`` and ``significance``, as in a `BiclusterResult`.
    """

    biclusters: pd.DataFrame

    def summary(self) -> str:
        """How many of the data's biclusters chance alone did not match."""
        real, random = (
            self.biclusters[self.biclusters["graph"] == graph] for graph in ("data", "random")
        )
        start = "A random graph with the same degrees gave"
        if random.empty:
            return f"{start} no biclusters; the data gave {len(real):,}."
        heaviest = random["weight"].max()
        significant = (random["log10_p"] < np.log10(SIGNIFICANCE_LEVEL)).sum()
        heavier = (real["weight"] > heaviest).sum()
        return (
            f"The data gave {counted(len(real), 'bicluster')}, {heavier:,} "
            f"of them heavier than any that chance gave.\n{start} {len(random):,}, the heaviest "
            f"weighing {heaviest:,.0f}; {significant:,} of those had p < {SIGNIFICANCE_LEVEL}, and "
            f"{(random['significance'] < 0).sum():,} a significance value below 0."
        )
