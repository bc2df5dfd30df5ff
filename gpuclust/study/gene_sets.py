"""A collection of gene sets, and how its genes are matched to the measured ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gpuclust.data.names import base_id
from gpuclust.errors import InputError
from gpuclust.study.incidence import incidence


@dataclass(frozen=True, eq=False, repr=False)
class GeneSets:
    """Named sets of genes, from `read_gene_sets` or `GeneSets.from_dict`.

    Attributes
    ----------
    sets : DataFrame
        Indexed by set id, with a `name`; GO terms also have a `namespace` and a `depth`.
    genes : Index
        The id of each gene.
    members : sparse array of shape (sets, genes)
        1 where the set holds the gene.
    aliases : tuple of Series
        Other names, most trusted first (symbols, then synonyms). Each maps a name to a position
        in `genes`.
    source : str
        Where the sets came from.
    notes : tuple of str
        What was left out in reading them.
    """

    sets: pd.DataFrame
    genes: pd.Index
    members: sparse.csr_array
    aliases: tuple[pd.Series, ...] = ()
    source: str = "the gene sets"
    notes: tuple[str, ...] = ()

    @classmethod
    def from_dict(
        cls, sets: Mapping[str, Iterable[str]], *, source: str = "the gene sets"
    ) -> GeneSets:
        """Build a collection from ``{set name: gene ids}``."""
        if any(isinstance(genes, str) for genes in sets.values()):
            raise InputError("each gene set must be a list of gene ids, not one string")
        lists = [[str(gene) for gene in genes] for genes in sets.values()]
        listed = pd.Index([gene for genes in lists for gene in genes], dtype=object)
        positions, genes = listed.factorize()
        owners = np.repeat(np.arange(len(lists)), [len(genes) for genes in lists])
        names = [str(name) for name in sets]
        table = pd.DataFrame({"name": names}, index=pd.Index(names, name="set"))
        members = incidence(owners, positions, (len(names), len(genes)))
        return cls(table, genes, members, source=source)

    def __repr__(self) -> str:
        return f"<{len(self.sets):,} gene sets of {len(self.genes):,} genes from {self.source}>"

    def match(self, measured: Iterable[str]) -> np.ndarray:
        """The position in `genes` of each measured gene, or -1.

        A name is tried as an id, a symbol and a synonym, first as written and then without
        regard to case or to an Ensembl version. A name that several genes share matches none.
        """
        names = pd.Index([base_id(str(name)) for name in measured], dtype=object)
        found = np.full(len(names), -1)
        tiers = (pd.Series(np.arange(len(self.genes)), index=self.genes), *self.aliases)
        for spell in (str, _loose_spelling):
            for tier in tiers:
                waiting = np.flatnonzero(found < 0)
                pairs = pd.DataFrame({"name": tier.index.map(spell), "gene": tier.to_numpy()})
                pairs = pairs.drop_duplicates().drop_duplicates("name", keep=False)
                place = pd.Index(pairs["name"]).get_indexer(names[waiting].map(spell))
                found[waiting[place >= 0]] = pairs["gene"].to_numpy()[place[place >= 0]]
        return found

    def check_matches(self, measured: Iterable[str]) -> np.ndarray:
        """As `match`, but raise `InputError` when the two have no gene in common."""
        names = list(measured)
        found = self.match(names)
        if not (found >= 0).any():
            ours, theirs = (", ".join(map(str, ids[:3])) for ids in (names, self.genes))
            raise InputError(
                f"{self.source}: none of its gene ids ({theirs}, ...) matches a measured gene "
                f"({ours}, ...); use gene sets for the same organism and the same kind of id"
            )
        return found


def _loose_spelling(name: str) -> str:
    name = name.strip().upper()
    return name.partition(".")[0] if name.startswith("ENS") else name


@dataclass(frozen=True)
class Background:
    """The measured genes, with several rows for one gene (probes, say) counted once.

    `names` has one name a gene, `gene_of` maps each measured row to its place in `names`, and
    `sets` is the sets x `names` incidence.
    """

    names: pd.Index
    gene_of: pd.Series
    sets: sparse.csr_array
    matched_rows: int

    @classmethod
    def of(cls, measured: Iterable[str], gene_sets: GeneSets) -> Background:
        rows = pd.Index(measured, dtype=object)
        found = gene_sets.check_matches(rows)
        identity = np.where(found >= 0, found, -1 - np.arange(len(rows)))
        gene_of, distinct = pd.factorize(identity)
        first = np.unique(gene_of, return_index=True)[1]
        link = incidence(distinct, np.arange(len(distinct)), (len(gene_sets.genes), len(distinct)))
        matched = int((found >= 0).sum())
        return cls(rows[first], pd.Series(gene_of, index=rows), gene_sets.members @ link, matched)

    def genes_in(self, members: pd.DataFrame, numbers: pd.Index) -> sparse.csr_array:
        """Biclusters `numbers` x genes, from rows of a members table."""
        rows = members[members["axis"] == "gene"]
        genes = self.gene_of.reindex(rows["name"], fill_value=-1)
        shape = (len(numbers), len(self.names))
        return incidence(numbers.get_indexer(rows["bicluster"]), genes, shape)


def as_gene_sets(gene_sets: GeneSets | Mapping[str, Iterable[str]]) -> GeneSets:
    """Accept a plain dictionary wherever gene sets are wanted."""
    if isinstance(gene_sets, GeneSets):
        return gene_sets
    if isinstance(gene_sets, Mapping):
        return GeneSets.from_dict(gene_sets)
    raise InputError("gene_sets must come from read_gene_sets(path), or be {name: gene ids}")
