"""A collection of gene sets, and how its genes are matched to the measured ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from gpuclust.biclustering.result import BiclusterResult
from gpuclust.data.names import base_id, ids_of, symbols_of
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed
from gpuclust.study.incidence import binary, incidence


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
    symbols : Index or None
        The symbol of each gene, if the file gives them.
    descriptions : Index or None
        The second field of each set's line in a GMT file.
    """

    sets: pd.DataFrame
    genes: pd.Index
    members: sparse.csr_array
    aliases: tuple[pd.Series, ...] = ()
    source: str = "the gene sets"
    notes: tuple[str, ...] = ()
    symbols: pd.Index | None = None
    descriptions: pd.Index | None = None

    @classmethod
    def from_dict(
        cls, sets: Mapping[str, Iterable[str]], *, source: str = "the gene sets"
    ) -> GeneSets:
        """Build a collection from ``{set name: gene ids}``."""
        if any(isinstance(genes, str) for genes in sets.values()):
            raise InputError("each gene set must be a list of gene ids, not one string")
        lists = [[str(gene) for gene in genes] for genes in sets.values()]
        every = pd.Index([gene for genes in lists for gene in genes], dtype=object)
        positions, genes = every.factorize()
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

    def check_matches(
        self, measured: Iterable[str], symbols: pd.Series | None = None
    ) -> np.ndarray:
        """As `match`, for the ids and for their `symbols`: shape (2, genes).

        Raises `InputError` when the two have no gene in common.
        """
        names = list(measured)
        known = symbols_of(names, symbols).dropna()
        found = np.stack([self.match(names), np.full(len(names), -1)])
        for _, ids in ids_of(pd.Index(names), symbols).items():
            found[0] = np.where(found[0] >= 0, found[0], self.match(ids))
        found[1, known.index] = self.match(known)
        if self.aliases:  # Each gene is listed once, so an id leaves its symbol nothing to add.
            found[1, found[0] >= 0] = -1
        if not (found >= 0).any():
            ours, theirs = (", ".join(map(str, ids[:3])) for ids in (names, self.genes))
            also = f" or its symbol ({', '.join(known.iloc[:3])}, ...)" if len(known) else ""
            raise InputError(
                f"{self.source}: none of its gene ids ({theirs}, ...) matches a measured gene "
                f"({ours}, ...){also}; use gene sets for the same organism and the same kind of id"
            )
        return found

    def symbols_for(self, result: BiclusterResult) -> pd.Series | None:
        """The symbols of a result's genes: its own or, if it has none, those of these sets."""
        if result.symbols is not None or self.symbols is None:
            return result.symbols
        found = self.match(result.genes)
        symbols = pd.Series(self.symbols[found], result.genes, dtype=object)
        return symbols[(found >= 0) & (symbols != "")]

    def lend_symbols(self, result: BiclusterResult) -> BiclusterResult:
        """`result` with the symbols of these sets, as a GAF file gives them, if it has none."""
        if result.symbols is not None or self.symbols is None:
            return result
        run = result.run.noting(steps=[f"Took the genes' symbols from {self.source}."])
        return replace(result.with_symbols(self.symbols_for(result)), run=run)

    def completed(self, measured: Iterable[str]) -> GeneSets:
        """These sets with their descriptions as genes, if the file has genes in that place.

        They must be measured about as often as the other genes, and not be what a set is named for.
        """
        if self.descriptions is None:
            return self
        names = set(map(_loose_spelling, measured))
        share = np.mean([_loose_spelling(gene) in names for gene in self.genes])
        like_genes = [
            _loose_spelling(text) in names and text.upper() not in name.upper()
            for name, text in zip(self.sets.index, self.descriptions, strict=True)
        ]
        if np.mean(like_genes) <= share / 2 or self.descriptions.str.contains(r"^$|\s").any():
            return self
        genes = self.genes.append(self.descriptions).unique()
        old, shape = self.members.tocoo(), (len(self.sets), len(genes))
        first = incidence(np.arange(len(self.sets)), genes.get_indexer(self.descriptions), shape)
        note = (
            f"{self.source} has genes where GMT has descriptions ({listed(self.descriptions, 3)}), "
            "so they were read as members."
        )
        members = binary(incidence(old.row, old.col, shape) + first)
        return replace(self, genes=genes, members=members, notes=(*self.notes, note))


def _loose_spelling(name: str) -> str:
    name = name.strip().upper()
    return name.partition(".")[0] if name.startswith("ENS") else name


@dataclass(frozen=True)
class Background:
    """The measured genes, with several rows for one gene (probes, say) counted once.

    `names` has one name a gene and `symbols` its symbol, `gene_of` maps each measured row to its
    place in `names`, and `sets` is the sets x `names` incidence. `notes` say how they were matched.
    """

    names: pd.Index
    symbols: pd.Series
    gene_of: pd.Series
    sets: sparse.csr_array
    matched_rows: int
    notes: list[str]

    @classmethod
    def of(cls, result: BiclusterResult, gene_sets: GeneSets) -> Background:
        rows = pd.Index(result.genes, dtype=object)
        symbols = symbols_of(rows, gene_sets.symbols_for(result))
        plain = symbols.where(symbols.notna(), pd.Series(rows.map(base_id)))
        gene_sets = gene_sets.completed([*rows, *plain])
        by_id, by_symbol = found = gene_sets.check_matches(rows, result.symbols)
        matched = (found >= 0).any(axis=0)
        # Rows outside every set are merged too, or genes in sets would seem rarer than they are.
        identity = np.where(
            matched, np.where(by_id >= 0, by_id, by_symbol), -1 - plain.factorize()[0]
        )
        gene_of, distinct = pd.factorize(identity)
        first = np.unique(gene_of, return_index=True)[1]
        link = incidence(found.ravel(), np.tile(gene_of, 2), (len(gene_sets.genes), len(distinct)))
        notes = list(gene_sets.notes)
        if through_symbol := int((matched & (by_id < 0)).sum()):
            notes.append(f"Matched {counted(through_symbol, 'id')} through the matrix's symbols.")
        if len(distinct) < len(rows):
            notes.append(
                f"Ids that name the same gene count once, which leaves {len(distinct):,} genes."
            )
        return cls(
            names=rows[first],
            symbols=symbols.iloc[first],
            gene_of=pd.Series(gene_of, index=rows),
            sets=binary(gene_sets.members @ link),
            matched_rows=int(matched.sum()),
            notes=notes,
        )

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
