"""The list that the default search reports: what is significant, and no near-copy of another."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gpuclust.biclustering.found import Found
from gpuclust.biclustering.modules.candidate import Candidate, Chosen
from gpuclust.biclustering.modules.cores import Module
from gpuclust.biclustering.modules.evidence import LOG_SIGNIFICANCE, Unexplained
from gpuclust.biclustering.modules.graded import with_conditions


class Listing(Chosen):
    """Each method adds biclusters in the order given, until the list holds `most`."""

    def __init__(
        self, cells: Unexplained, values: np.ndarray, covariance: np.ndarray, overlap: float
    ) -> None:
        super().__init__(*values.shape)
        self.cells, self.values, self.covariance, self.overlap = cells, values, covariance, overlap
        self.log_p: list[float] = []
        self.kinds: list[str] = []

    def add_distinct(self, biclusters: Iterable[Candidate], most: int) -> None:
        """The cells of a distinct bicluster give no evidence for any that follows."""
        for bicluster in biclusters:
            new = self.shared_cells(bicluster).max() <= self.overlap
            if new and len(self) < most and self._test(bicluster, "distinct"):
                self.cells.claim(bicluster)

    def add_modules(self, modules: Iterable[Module], most: int) -> None:
        """One that the background could explain is listed as a programme.

        Modules that were not reached are left in `modules`, if it is an iterator.
        """
        waiting = iter(modules)
        while len(self) < most and (module := next(waiting, None)):
            signs = np.ones(len(module.genes), np.int8)
            if module.log_p <= LOG_SIGNIFICANCE:
                self._add_graded(module.genes, signs, "module", module.log_p)
            else:
                self._add_graded(module.genes, signs, "programme", -np.inf)

    def add_programmes(self, programmes: Iterable[Candidate], most: int) -> None:
        """Programmes are the background's own, so they are not tested against it."""
        for programme in programmes:
            if len(self) < most:
                self._add_graded(programme.genes, programme.gene_signs, "programme", -np.inf)

    def found(self, weights: np.ndarray) -> Found:
        """The list, heaviest first."""
        order = np.argsort(-weights, kind="stable")
        scores = {
            "weight": weights[order].round(2),
            "log10_p": (np.array(self.log_p)[order] / np.log(10)).round(2),
            "kind": np.array(self.kinds, object)[order],
        }
        return Found(self.gene_signs.T[order], self.condition_signs.T[order], scores)

    def _add_graded(self, genes: np.ndarray, signs: np.ndarray, kind: str, log_p: float) -> None:
        """A graded set with other conditions is the same response, so only genes are compared."""
        if self.shared_genes(genes).max() <= self.overlap:
            self._test(with_conditions(genes, signs, self.values, self.covariance), kind, log_p)

    def _test(self, bicluster: Candidate, kind: str, other_log_p: float = -np.inf) -> bool:
        log_p = max(self.cells.log_p(bicluster), other_log_p)
        if log_p <= LOG_SIGNIFICANCE:
            self.add(bicluster)
            self.log_p.append(log_p)
            self.kinds.append(kind)
        return bool(log_p <= LOG_SIGNIFICANCE)
