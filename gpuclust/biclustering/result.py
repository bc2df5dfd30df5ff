"""The result of a biclustering run."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpuclust.biclustering.attachments import (
    SIGNIFICANCE_LEVEL,
    Annotation,
    Enrichment,
    RandomGraphControl,
)
from gpuclust.data.names import symbols_of
from gpuclust.errors import InputError
from gpuclust.result import Result

BICLUSTERS_IN_SUMMARY = 10


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The standardised levels that the heat maps of the best biclusters show.

    Attributes
    ----------
    genes, conditions
        One row a bicluster: positions in the result's `genes` and `conditions`, padded with -1.
    levels
        Biclusters x genes x conditions.
    """

    genes: np.ndarray
    conditions: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True, eq=False)
class BiclusterResult(Result):
    """Groups of genes that respond together, and the conditions under which they do.

    Attributes
    ----------
    biclusters
        One row a bicluster, best first: ``bicluster`` (from 1), the numbers of ``genes`` and
        ``conditions``, ``weight``, ``log10_p`` (allowing for the search) and the number of genes
        that are ``induced`` and ``repressed``. The paper preset adds the paper's own
        ``significance`` value, and `batch` adds ``studies``.
    members
        One row a member: ``bicluster``, ``axis`` (gene or condition), ``name``, ``sign``,
        ``response`` and a gene's ``symbol``. A gene's response is the mean, over the bicluster's
        conditions, of its level times the condition's sign; a condition's likewise. Strongest
        members come first.
    genes, conditions
        Every measured gene, which is the background for enrichment, and every condition.
    set_aside
        The genes that had too few values to be searched.
    excerpt
        The levels behind `expression`.
    labels, batches
        The annotations and the study of each condition, if they were given.
    enrichment, annotation, control
        The results of `enrich`, `annotate` and `random_graph_control`, if attached.
    symbols
        The symbol of each of `genes` that has one, if any has.
    """

    biclusters: pd.DataFrame
    members: pd.DataFrame
    genes: pd.Index
    conditions: pd.Index
    set_aside: pd.Index
    excerpt: Excerpt
    labels: pd.DataFrame | None = None
    batches: pd.Series | None = None
    enrichment: Enrichment | None = None
    annotation: Annotation | None = None
    control: RandomGraphControl | None = None
    symbols: pd.Series | None = None

    def with_symbols(self, symbols: pd.Series | None) -> BiclusterResult:
        """This result with other `symbols`, a Series by gene name, also in its `members`."""
        if symbols is not None:
            symbols = symbols.reindex(self.genes).dropna().astype(object).rename("symbol")
            symbols = None if symbols.empty else symbols
        column = symbols_of(self.members["name"], symbols).set_axis(self.members.index)
        members = self.members.assign(symbol=column.where(self.members["axis"] == "gene"))
        return replace(self, members=members, symbols=symbols)

    def genes_of(self, bicluster: int) -> pd.Series:
        """The sign of each gene of a bicluster, by name, strongest first."""
        return self._signs(bicluster, "gene")

    def conditions_of(self, bicluster: int) -> pd.Series:
        """The sign of each condition of a bicluster, by name, strongest first."""
        return self._signs(bicluster, "condition")

    def expression(self, bicluster: int) -> pd.DataFrame:
        """Standardised levels, genes x conditions, for a heat map of one of the best biclusters.

        Genes and the bicluster's own conditions run from the most induced to the most repressed,
        and conditions outside it follow. Long lists are thinned evenly, so weak members are shown
        as well as strong ones.
        """
        self._check_number(bicluster, len(self.excerpt.levels), "keeps levels for")
        genes = self.excerpt.genes[bicluster - 1]
        conditions = self.excerpt.conditions[bicluster - 1]
        return pd.DataFrame(
            self.excerpt.levels[bicluster - 1][np.ix_(genes >= 0, conditions >= 0)],
            index=self.genes[genes[genes >= 0]],
            columns=self.conditions[conditions[conditions >= 0]],
        )

    def headline(self) -> str:
        """The answer in a sentence or two."""
        table = self.biclusters
        data = f"{len(self.genes):,} genes and {len(self.conditions):,} conditions"
        if table.empty:
            return f"No biclusters were found among {data}."
        significant = int((table["log10_p"] < np.log10(SIGNIFICANCE_LEVEL)).sum())
        some = "all" if significant == len(table) else f"{significant:,}" if significant else "none"
        if len(table) == 1:
            found = f"1 bicluster among {data}, {'' if significant else 'not '}significant"
        else:
            found = f"{len(table):,} biclusters among {data}, {some} of them significant"
        return (
            f"Found {found} at the {SIGNIFICANCE_LEVEL} level, allowing for the search. "
            f"In {'it' if len(table) == 1 else 'the first'}, {table['genes'].iloc[0]:,} genes "
            f"respond together under {table['conditions'].iloc[0]:,} conditions."
        )

    def summary(self) -> str:
        """The answer, the best biclusters, and what was left out."""
        lines = [self.headline()]
        best = self.biclusters.head(BICLUSTERS_IN_SUMMARY)
        if not best.empty:
            best = best.drop(columns="significance", errors="ignore")
            lines += [
                "",
                best.to_string(index=False, float_format="{:.1f}".format, max_colwidth=50),
            ]
        if len(self.biclusters) > len(best):
            lines.append(f"... and {len(self.biclusters) - len(best):,} more.")
        if len(self.biclusters) == self.run.parameters["max_biclusters"]:
            lines.append("The list stops at max_biclusters; there may be others.")
        if len(self.set_aside):
            lines.append(f"Genes set aside for having too few values: {len(self.set_aside):,}.")
        for attached in (self.control, self.enrichment):
            if attached is not None:
                lines += ["", attached.summary()]
        return "\n".join(lines)

    def _signs(self, bicluster: int, axis: str) -> pd.Series:
        self._check_number(bicluster, len(self.biclusters), "has")
        rows = self.members[self.members["bicluster"] == bicluster]
        return rows[rows["axis"] == axis].set_index("name")["sign"]

    @staticmethod
    def _check_number(bicluster: int, available: int, verb: str) -> None:
        if not 1 <= bicluster <= available:
            raise InputError(
                f"there is no bicluster {bicluster} to show: the result {verb} {available:,}, "
                "numbered from 1"
            )
