"""Weight matrices. Weights depend on a cell's classes alone, so they are looked up in a table."""

import numpy as np

from gpuclust.backends.seam import MISSING
from gpuclust.runtime.compiled import compiled


@compiled
def look_up(
    edges: np.ndarray,
    gene_class: np.ndarray,
    condition_class: np.ndarray,
    edge: np.ndarray,
    non_edge: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the cells of `out` that are not padding."""
    for gene in range(len(edges)):
        present, absent = edge[gene_class[gene]], non_edge[gene_class[gene]]
        for condition in range(edges.shape[1]):
            cell, kind = edges[gene, condition], condition_class[condition]
            is_edge, is_non_edge = cell & 1, (cell & (1 | MISSING)) == 0
            weight = is_edge * cell * present[kind] + is_non_edge * absent[kind]
            out[gene, condition] = 2 * weight + is_edge
