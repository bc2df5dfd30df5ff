"""The bipartite graph of genes and the conditions in which they respond."""

import zlib
from dataclasses import dataclass

import numpy as np

from gpuclust.backends.seam import MISSING
from gpuclust.runtime.execution import current

__all__ = ["MISSING", "Graph", "response_graph", "strongest_responses"]

CELLS_PER_TASK = 1 << 18
GENES_THAT_MARK = 256


@dataclass(frozen=True)
class Graph:
    """The paper's G. In an unsigned graph every edge is 1."""

    edges: np.ndarray
    """int8 genes x conditions: 1 for up, -1 for down, 0 for no edge, or MISSING."""
    signed: bool

    @property
    def genes_per_task(self) -> int:
        """How many genes make a block that stays in a core's cache."""
        return CELLS_PER_TASK // max(1, self.edges.shape[1])


def response_graph(levels: np.ndarray, threshold: float, signed: bool) -> Graph:
    """Join a gene to the conditions in which its standardised level is beyond +-`threshold`."""
    graph = Graph(np.empty(levels.shape, np.int8), signed)

    def fill(genes: slice) -> None:
        block = np.ascontiguousarray(levels[genes])
        up, down = (block > threshold).view(np.int8), (block < -threshold).view(np.int8)
        edges = up - down if signed else up | down
        graph.edges[genes] = edges + MISSING * np.isnan(block).view(np.int8)

    current().for_slices(fill, len(levels), graph.genes_per_task)
    return graph


def strongest_responses(graph: Graph, levels: np.ndarray, max_degree: int) -> Graph:
    """Keep each gene's `max_degree` (D) strongest edges.

    Equal ones draw lots. Were the first kept, tied data would crowd into a few conditions.
    """
    if graph.edges.shape[1] <= max_degree:
        return graph
    truncated = Graph(np.empty_like(graph.edges), graph.signed)
    gene_marks, condition_marks = _marks(levels)
    earliness = np.arange(len(condition_marks))[::-1]

    def fill(genes: slice) -> None:
        edges = graph.edges[genes]
        is_edge = (edges & 1).view(bool)
        strength = np.fmax(np.abs(levels[genes], order="C"), 0) * is_edge
        weakest = np.partition(strength, -max_degree, axis=1)[:, -max_degree, None]
        kept = (strength >= weakest) & is_edge
        rows = np.flatnonzero(kept.sum(axis=1, dtype=np.int32) > max_degree)
        standing = kept[rows].astype(np.int64) + (strength[rows] > weakest[rows])
        lots = (standing << 32 | gene_marks[genes][rows] * condition_marks) << 24 | earliness
        kept[rows] = lots >= np.partition(lots, -max_degree, axis=1)[:, -max_degree, None]
        truncated.edges[genes] = edges * (kept | ~is_edge)

    current().for_slices(fill, len(levels), graph.genes_per_task)
    return truncated


def _marks(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers whose product, wrapping at 32 bits, is a gene's lot for a condition.

    Copies of one condition share a mark. Scattering a gene's edges over them would leave the seed
    search with millions of near ties.
    """
    genes = np.random.default_rng(0).integers(2**32, size=(len(levels), 1), dtype=np.uint32) | 1
    some = levels[:: len(levels) // GENES_THAT_MARK + 1]
    return genes, np.array([zlib.crc32(condition.tobytes()) for condition in some.T], np.uint32)
