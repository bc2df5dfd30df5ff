"""A bicluster of the default search, before it is reported."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

FEWEST_GENES = 3


@dataclass(frozen=True)
class Candidate:
    """Genes with their signs, and conditions with the mean signed response of those genes."""

    genes: np.ndarray
    gene_signs: np.ndarray
    conditions: np.ndarray
    profile: np.ndarray


class Chosen:
    """Biclusters, with their signs as genes x biclusters and conditions x biclusters."""

    def __init__(self, genes: int, conditions: int) -> None:
        self.biclusters: list[Candidate] = []
        self.gene_signs = np.zeros((genes, 16), np.int8)
        self.condition_signs = np.zeros((conditions, 16), np.int8)

    def __len__(self) -> int:
        return len(self.biclusters)

    def add(self, bicluster: Candidate) -> None:
        place = len(self)
        if place == self.gene_signs.shape[1]:
            self.gene_signs = np.pad(self.gene_signs, ((0, 0), (0, place)))
            self.condition_signs = np.pad(self.condition_signs, ((0, 0), (0, place)))
        self.gene_signs[bicluster.genes, place] = bicluster.gene_signs
        self.condition_signs[bicluster.conditions, place] = np.sign(bicluster.profile)
        self.biclusters.append(bicluster)

    def shared_genes(self, genes: np.ndarray) -> np.ndarray:
        """The share of `genes` that each bicluster holds."""
        return (self.gene_signs[genes] != 0).sum(axis=0) / len(genes)

    def shared_cells(self, candidate: Candidate) -> np.ndarray:
        """The share of the candidate's cells that each bicluster holds."""
        conditions = (self.condition_signs[candidate.conditions] != 0).sum(axis=0)
        return self.shared_genes(candidate.genes) * conditions / len(candidate.conditions)
