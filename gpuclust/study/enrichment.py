"""Which known gene sets are over-represented in each bicluster?"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse

from gpuclust.biclustering.attachments import Enrichment
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.data.names import shown_names
from gpuclust.errors import InputError
from gpuclust.options import Count, Number, Whole, checked
from gpuclust.study.gene_sets import Background, GeneSets, as_gene_sets
from gpuclust.study.incidence import bicluster_numbers, members_of
from gpuclust.study.tails import log10_false_discovery_rate, log10_tail

DIRECTIONS = np.array(["all", "up", "down"], dtype=object)


@checked
def enrich(
    result: BiclusterResult,
    gene_sets: GeneSets | Mapping[str, Iterable[str]],
    *,
    min_size: Annotated[int, Whole(0)] = 5,
    max_size: Count = 500,
    max_q: Annotated[float, Number(above=0, at_most=1, hint="a false discovery rate")] = 0.05,
) -> Enrichment:
    """Test each bicluster's genes for over-representation in each gene set.

    The test is the hypergeometric tail, with the measured genes as background. A bicluster with
    genes of both signs is also tested for its induced and its repressed genes apart. One
    Benjamini-Hochberg correction covers every bicluster, direction and set.

    Parameters
    ----------
    result : BiclusterResult
    gene_sets : GeneSets or dict
        From `read_gene_sets`, or ``{name: gene ids}``.
    min_size, max_size : int
        Only sets that hold this many measured genes are tested.
    max_q : float
        The false discovery rate up to which tests are listed. 1 lists every overlap.

    Returns
    -------
    Enrichment
    """
    members, gene_sets = members_of(result), as_gene_sets(gene_sets)
    background = Background.of(result, gene_sets)
    sizes = background.sets.sum(axis=1)
    tested = np.flatnonzero((sizes >= max(min_size, 1)) & (sizes <= max_size))
    if not len(tested):
        raise InputError(
            f"{gene_sets.source}: no set holds {min_size} to {max_size} measured genes (they hold "
            f"{sizes.min()} to {sizes.max()}); change the size limits or use other gene sets"
        )
    sets, numbers, total = (
        background.sets[tested],
        bicluster_numbers(members),
        len(background.names),
    )
    groups = _signed_groups(members, numbers, background)
    group_sizes = groups.sum(axis=1)
    tests = int((group_sizes > 0).sum()) * len(tested)

    overlaps = (groups @ sets.T).tocoo()
    log10_p = log10_tail(
        overlaps.data, group_sizes[overlaps.row], sizes[tested][overlaps.col], total
    )
    log10_q = log10_false_discovery_rate(log10_p, tests)
    kept = np.flatnonzero(log10_q <= np.log10(max_q))
    direction, bicluster = np.divmod(overlaps.row[kept], max(len(numbers), 1))
    order = np.lexsort((overlaps.col[kept], direction, log10_p[kept], bicluster))
    kept, direction, bicluster = kept[order], direction[order], bicluster[order]
    group, which, hits = overlaps.row[kept], tested[overlaps.col[kept]], overlaps.data[kept]
    shared = _shared_genes(groups, group, background, which)
    table = pd.DataFrame(
        {
            "bicluster": numbers[bicluster],
            "direction": DIRECTIONS[direction],
            "set": gene_sets.sets.index[which],
            "name": gene_sets.sets["name"].to_numpy()[which],
            "overlap": hits.astype(np.int64),
            "bicluster_genes": group_sizes[group],
            "set_genes": sizes[which],
            "background": total,
            "fold": hits / group_sizes[group] / (sizes[which] / total),
            "log10_p": log10_p[kept],
            "log10_q": log10_q[kept],
            "genes": _joined(background.names, shared),
        }
    )
    if background.symbols.notna().any():
        table["symbols"] = _joined(shown_names(background.names, background.symbols), shared)
    return Enrichment(
        table=table,
        source=gene_sets.source,
        measured=len(background.gene_of),
        matched=background.matched_rows,
        biclusters=len(numbers),
        sets=len(tested),
        tests=tests,
        min_size=min_size,
        max_size=max_size,
        max_q=max_q,
        notes=background.notes,
    )


def _signed_groups(
    members: pd.DataFrame, numbers: pd.Index, background: Background
) -> sparse.csr_array:
    """The genes of every bicluster, then the induced ones, then the repressed ones.

    Where all genes have one sign the last two are left empty, as they would repeat the first.
    """
    genes = members[members["axis"] == "gene"]
    mixed = genes[genes.groupby("bicluster")["sign"].transform("nunique") > 1]
    parts = (genes, mixed[mixed["sign"] > 0], mixed[mixed["sign"] < 0])
    return sparse.vstack([background.genes_in(part, numbers) for part in parts], format="csr")


def _shared_genes(
    groups: sparse.csr_array, group: np.ndarray, background: Background, which: np.ndarray
) -> list[np.ndarray]:
    """The positions of the genes that each group shares with its set."""
    shared: dict[int, np.ndarray] = {}
    for one in np.unique(group):
        rows, genes = np.flatnonzero(group == one), np.sort(groups[[one]].indices)
        inside = background.sets[which[rows]][:, genes].toarray() > 0
        shared |= {int(row): genes[held] for row, held in zip(rows, inside, strict=True)}
    return [shared[row] for row in range(len(group))]


def _joined(names: Iterable[str], shared: list[np.ndarray]) -> np.ndarray:
    every = np.array(list(names), dtype=object)
    return np.array([", ".join(every[genes]) for genes in shared], dtype=object)
