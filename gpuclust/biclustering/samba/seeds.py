"""Seeds: exactly the k heaviest bicliques of every gene and of every condition.

Each gene's subsets of conditions are searched on the device. That leaves unseen only bicliques
that are no heavier than the k-th of each of their genes. The few conditions whose own k-th is
lighter than that are then searched through those genes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from gpuclust.backends import active
from gpuclust.backends.dask.jobs import Job, placed
from gpuclust.backends.resident import Resident
from gpuclust.backends.seam import MAX_DEGREE, MAX_SEED_SIZE, SeedIndex, SubsetSearch
from gpuclust.biclustering.samba import heaps
from gpuclust.biclustering.samba.graph import Graph
from gpuclust.biclustering.samba.weights import Weights
from gpuclust.errors import InputError
from gpuclust.runtime.execution import current, located

WAVE_GROWTH = 8


@dataclass(frozen=True)
class Seeds:
    """Distinct bicliques, heaviest first. A seed's genes are all that respond consistently."""

    conditions: np.ndarray
    """int32 (seeds, max_size), padded with -1."""
    signs: np.ndarray
    """int8 (seeds, max_size): 1 for the first condition, 0 in the padding."""
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.weight)


def heaviest_bicliques(
    graph: Graph,
    weights: Weights,
    *,
    min_size: int,
    max_size: int,
    keep: int,
    most_genes: int | None = None,
) -> Seeds:
    """The `keep` (k) heaviest bicliques of `min_size` (N1) to `max_size` (N2) conditions.

    Ties go to the biclique with the rarer conditions, and then the earlier ones. With
    `most_genes`, only so many evenly spaced genes are searched, though all of them add weight.
    """
    if not 1 <= min_size <= max_size <= MAX_SEED_SIZE:
        raise InputError(
            f"seeds can have 1 to {MAX_SEED_SIZE} conditions, not {min_size} to {max_size}"
        )
    genes, conditions = graph.edges.shape
    searcher = _Searcher(graph, weights, SubsetSearch(min_size, max_size, keep))
    heap_weights = np.zeros((conditions, keep), np.int32)
    heap_rows = np.full((conditions, keep, max_size), heaps.END, np.int32)

    count = min(genes, most_genes or genes)
    searched, ceilings = np.arange(count) * genes // max(count, 1), np.zeros(genes, np.int32)
    tasks = np.column_stack([searched, np.full(count, -1), np.zeros(count, int)])
    with placed(searcher, batched=True) as job:
        found, rows = searcher.run(job, tasks, "Finding seeds")
        heaps.offer(found, rows, heap_weights, heap_rows)
        ceilings[searched] = found[keep - 1 :: keep]
        for tasks in searcher.condition_tasks(ceilings, heap_weights):
            more = searcher.run(job, tasks, "Completing seeds")
            heaps.offer(*more, heap_weights, heap_rows)

    found = np.concatenate([found, heap_weights.ravel()])
    rows = np.concatenate([rows, heap_rows.reshape(-1, max_size)])
    order = heaps.distinct_by_weight(found, rows)
    rows = np.minimum(rows[order], 2 * conditions)
    condition_of = np.append(np.repeat(searcher.by_rank, 2), -1).astype(np.int32)
    sign_of = np.append(np.tile([1, -1], conditions), 0).astype(np.int8)
    return Seeds(condition_of[rows], sign_of[rows], found[order].astype(np.int64))


class _Searcher:
    """A graph indexed from both sides. Conditions are ranked by degree, rarest first."""

    def __init__(self, graph: Graph, weights: Weights, search: SubsetSearch) -> None:
        genes, conditions = graph.edges.shape
        by_condition = _sparse_edges(graph).tocsc()
        degrees = np.diff(by_condition.indptr)
        self.by_rank = np.argsort(degrees, kind="stable")
        ranked = by_condition[:, self.by_rank].tocsr()
        degree = np.diff(ranked.indptr)
        if degree.max(initial=0) > MAX_DEGREE:
            raise InputError(f"a gene can seed with at most {MAX_DEGREE} responses (D)")
        held = np.arange(degree.max(initial=1)) < degree[:, None]
        self.ranked_neighbours, neighbours = np.full((2, *held.shape), -1, np.int32)
        self.ranked_neighbours[held] = 2 * ranked.indices + (ranked.data < 0)
        neighbours[held] = 2 * self.by_rank[ranked.indices] + (ranked.data < 0)
        members = 2 * by_condition.indices + (by_condition.data < 0)
        self.arrays = [
            Resident(array.astype(np.int32, copy=False))
            for array in (neighbours, by_condition.indptr, members)
        ]
        self.most_members = int(degrees.max(initial=0))
        self.by_gene, self.search = weights.by_gene, search
        if conditions and genes:
            heaviest = int(self.by_gene.array.max()), -int(self.by_gene.array.min())
            if self.most_members * search.max_size * (max(heaviest) // 2 + 1) >= 2**31:
                raise InputError(
                    f"{self.most_members:,} genes respond in one condition, too many to weigh; "
                    "keep fewer with top_genes"
                )

    def __call__(self, tasks: np.ndarray) -> Iterator[Sequence[np.ndarray]]:
        neighbours, starts, members = (resident.array for resident in self.arrays)
        index = SeedIndex(neighbours, starts, members, self.most_members)
        return active().heaviest_subsets(index, self.by_gene.array, tasks, self.search)

    def run(self, job: Job, tasks: np.ndarray, step: str) -> tuple[np.ndarray, np.ndarray]:
        """The weights and rows of every task's best bicliques, `keep` for each."""
        tasks = tasks.astype(np.int32)
        found = np.empty((len(tasks), self.search.keep), np.int32)
        rows = np.empty((*found.shape, self.search.max_size), np.int32)
        for part, (weights, subsets) in located(job(tasks)):
            found[part] = weights
            genes = tasks[part, 0].copy()
            heaps.spell(self.ranked_neighbours, genes, subsets.view(np.int64), rows[part])
            current().report(step, part.stop, len(tasks))
        return found.ravel(), rows.reshape(-1, self.search.max_size)

    def condition_tasks(
        self, ceilings: np.ndarray, heap_weights: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Waves of searches that complete the conditions' heaps, as those heaps fill.

        A biclique is found through the first of its genes, so early genes find the most. The
        small first waves raise the floors that the rest must beat.
        """
        start, size = 0, max(1, len(ceilings) // WAVE_GROWTH**2)
        while start < len(ceilings):
            floors = np.maximum(heap_weights[:, -1] - 1, 0)
            codes, reach = self.ranked_neighbours[start : start + size], ceilings[start:][:size]
            gene, column = np.nonzero((codes >= 0) & (reach[:, None] > floors[codes >> 1]))
            if len(gene):
                yield np.column_stack([start + gene, column, floors[codes[gene, column] >> 1]])
            start, size = start + size, size * WAVE_GROWTH


def _sparse_edges(graph: Graph) -> scipy.sparse.csr_array:
    genes, conditions = graph.edges.shape

    def find(rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cells = graph.edges[rows].ravel()
        places = np.flatnonzero((cells & 1).view(bool))
        gene, condition = np.divmod(places.astype(np.int32), max(conditions, 1))
        return cells[places], condition, np.bincount(gene, minlength=rows.stop - rows.start)

    parts = current().for_slices(find, genes, graph.genes_per_task) or [find(slice(0, 0))]
    signs, indices, degrees = (np.concatenate(part) for part in zip(*parts, strict=True))
    starts = np.append(0, degrees.cumsum()).astype(np.int32)
    return scipy.sparse.csr_array((signs, indices, starts), shape=graph.edges.shape)
