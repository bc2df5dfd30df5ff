"""What the grown seeds yield: distinct biclusters, polished and tested, and ends of continua."""

from __future__ import annotations

import numpy as np

from gpuclust.biclustering.modules.candidate import Candidate, Chosen
from gpuclust.biclustering.modules.evidence import LOG_SIGNIFICANCE, search_cost
from gpuclust.biclustering.modules.growth import Grown
from gpuclust.biclustering.modules.polish import Polisher
from gpuclust.runtime.execution import current

_FIRST_ROUNDS, _SWEEPS, _ROUNDS_PER_SWEEP = 6, 3, 2
_GAIN_FROM_POLISH = 10.0  # candidates further than this from significance, in nats, are not tried


class Harvest:
    """Each distinct bicluster claims its cells, so that its echoes have no evidence left."""

    def __init__(self, polisher: Polisher, overlap: float) -> None:
        self.polisher, self.cells, self.overlap = polisher, polisher.cells, overlap
        self.distinct = Chosen(*polisher.values.shape)
        self.continua: list[Grown] = []

    def admit(self, candidates: list[Grown]) -> list[Candidate]:
        """Polish each promising candidate, and return those that joined the distinct ones."""
        known = len(self.distinct)
        for done, candidate in enumerate(candidates):
            if not candidate.distinct:
                self.continua.append(candidate)
            elif self._promising(candidate):
                current().report("Polishing biclusters", done, len(candidates))
                if polished := self._claimed(candidate, _FIRST_ROUNDS, strict=True):
                    self.distinct.add(polished)
        current().report("Polishing biclusters", len(candidates), len(candidates))
        return self.distinct.biclusters[known:]

    def settled(self) -> list[Candidate]:
        """Refit each bicluster given all the others, and drop those that the others explain.

        Returns them strongest first, with their cells released.
        """
        biclusters = self.distinct.biclusters[::-1]
        for sweep in range(_SWEEPS):
            self.polisher.pool_noise()
            kept = []
            for bicluster in biclusters:
                self.polisher.claim(bicluster, -1)
                if polished := self._claimed(bicluster, _ROUNDS_PER_SWEEP, strict=False):
                    kept.append(polished)
            previous, biclusters = biclusters, kept
            if sweep and _conditions(previous) == _conditions(kept):
                break
        for bicluster in biclusters:
            self.polisher.claim(bicluster, -1)
        return sorted(biclusters, key=lambda bicluster: -bicluster.profile @ bicluster.profile)

    def _claimed(self, candidate: Candidate, rounds: int, *, strict: bool) -> Candidate | None:
        polished = self.polisher.polish(candidate, rounds, strict=strict)
        if polished is None or self.cells.log_p(polished) > LOG_SIGNIFICANCE:
            return None
        self.polisher.claim(polished)
        return polished

    def _promising(self, candidate: Candidate) -> bool:
        """The first check is a rough form of the test, which spares it what noise grows into."""
        size, (genes, conditions) = len(candidate.genes), self.polisher.values.shape
        gain = (candidate.profile**2).sum() / 2 - np.log(2 * genes / size) + 1
        return bool(
            size * gain > search_cost(conditions, len(candidate.conditions)) / 2
            and self.distinct.shared_cells(candidate).max() <= self.overlap
            and self.cells.log_p(candidate) <= LOG_SIGNIFICANCE + _GAIN_FROM_POLISH
        )


def _conditions(biclusters: list[Candidate]) -> list[list[int]]:
    return [bicluster.conditions.tolist() for bicluster in biclusters]
