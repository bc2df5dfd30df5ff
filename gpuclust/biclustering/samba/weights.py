"""Weights for edges and non-edges, such that a heavy subgraph is an unlikely one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuclust.backends import active, weight_tables
from gpuclust.backends.resident import Resident
from gpuclust.backends.seam import MAX_WEIGHT, MISSING, UNIT, padded
from gpuclust.biclustering.samba.graph import Graph
from gpuclust.errors import InputError
from gpuclust.runtime.execution import current

__all__ = [
    "UNIT",
    "EdgeProbability",
    "Weights",
    "binomial_weights",
    "edge_weights",
    "likelihood_table",
    "likelihood_weights",
]

CAP = 0.99
"""p(u,v) is held below this share of p_c, above which the weights would change sign."""


@dataclass(frozen=True)
class EdgeProbability:
    """The chance of an edge of either sign, p(u,v) = table[gene_class[v], condition_class[u]]."""

    gene_class: np.ndarray
    condition_class: np.ndarray
    table: np.ndarray


@dataclass(frozen=True)
class Weights:
    """A weight matrix on the device, in the form that `backends.seam.Backend` describes.

    An edge against a bicluster's signs counts minus its weight, as in the paper's Problem 3.
    """

    by_gene: Resident
    genes: int
    conditions: int

    @cached_property
    def by_condition(self) -> Resident:
        """The same cells, conditions x genes."""
        backend, source = active(), self.by_gene.array
        out = backend.xp.empty(source.shape[::-1], np.int16)

        def transpose(genes: slice) -> None:
            out[:, genes] = source[genes].T

        list(backend.map_slices(transpose, len(source), 8 * backend.batch))
        return Resident(out)

    def matrix(self) -> np.ndarray:
        """Genes x conditions, in units of 1 / UNIT: edges positive, non-edges negative."""
        cells = active().to_host(self.by_gene.array)[: self.genes, : self.conditions]
        return np.where(cells & 1, np.abs(cells >> 1), cells >> 1).astype(np.int32)


def binomial_weights(graph: Graph) -> Weights:
    """The simple model: every edge is equally likely. Weights are in bits."""
    measured = int(np.count_nonzero(graph.edges != MISSING))
    density = np.count_nonzero(graph.edges & 1) / max(measured, 1) / (2 if graph.signed else 1)
    if density >= 0.5:
        raise InputError(
            f"binomial weights need fewer than half of the cells to be edges, and {density:.0%} "
            "are; raise the threshold or use likelihood weights"
        )
    cells = active().binomial_weights(active().to_device(graph.edges), density)
    return Weights(Resident(cells), *graph.edges.shape)


def likelihood_weights(graph: Graph, probability: EdgeProbability, p_c: float) -> Weights:
    """The refined model: log likelihood ratios of an edge chance `p_c` against p(u,v)."""
    backend = active()
    cells = backend.likelihood_weights(
        backend.to_device(graph.edges),
        backend.to_device(probability.gene_class.astype(np.int32)),
        backend.to_device(probability.condition_class.astype(np.int32)),
        backend.to_device(_chance(probability, p_c, graph.signed)),
        p_c,
    )
    return Weights(Resident(cells), *graph.edges.shape)


def likelihood_table(
    probability: EdgeProbability, p_c: float, signed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The integer weights of an edge and of a non-edge for each pair of classes."""
    return weight_tables.likelihood_table(_chance(probability, p_c, signed), p_c)


def edge_weights(graph: Graph, values: np.ndarray) -> Weights:
    """Any other weights, genes x conditions. Edges are kept positive and non-edges negative."""
    genes, conditions = graph.edges.shape
    cells = np.zeros((padded(genes), padded(conditions)), np.int16)

    def fill(rows: slice) -> None:
        edges = graph.edges[rows]
        scaled = np.fmin(np.fmax(np.rint(UNIT * values[rows]), -MAX_WEIGHT), MAX_WEIGHT)
        weight = scaled.astype(np.int16)
        edge = 2 * edges * np.maximum(weight, 1) + 1
        cells[rows, :conditions] = (edges & 1) * edge + (edges == 0) * 2 * np.minimum(weight, -1)

    current().for_slices(fill, genes, graph.genes_per_task)
    return Weights(Resident(cells), genes, conditions)


def _chance(probability: EdgeProbability, p_c: float, signed: bool) -> np.ndarray:
    """In a signed graph, the chance of an edge in the one direction that a bicluster asks for."""
    return np.minimum(np.asarray(probability.table, np.float64) / (2 if signed else 1), CAP * p_c)
