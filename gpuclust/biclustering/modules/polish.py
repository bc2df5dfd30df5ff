"""The exact borders of a distinct bicluster, fitted on the cells that no other one explains."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gpuclust.biclustering.modules.candidate import FEWEST_GENES, Candidate
from gpuclust.biclustering.modules.evidence import Unexplained
from gpuclust.biclustering.modules.growth import CLEAR
from gpuclust.biclustering.modules.responses import Responses
from gpuclust.data.scaling import MAD_TO_SD
from gpuclust.runtime.compiled import compiled
from gpuclust.runtime.execution import current

OUTLIER = 1.5
"""A cell counts for at most this many standard deviations beyond the bicluster's response."""
STRICT_SHARE, LOOSE_SHARE = 0.5, 0.25
"""A condition needs this share of the median response: at first, and once all are in place."""

_WORTH_WEIGHING = 1.75  # genes whose normal scores sum to fewer standard errors cannot be members
_MIXTURE_STEPS = 3
_GENES_PER_TASK = 512


class Polisher:
    """Each gene's centre and noise come from its free cells, whose moments are kept up to date."""

    def __init__(self, responses: Responses, cells: Unexplained) -> None:
        self.values, self.variance, self.cells = responses.values, responses.spread**2, cells
        self.free = np.empty(self.values.shape, bool)
        """Genes x conditions, as the values are: reading the claims across is slow."""

        def moments(genes: slice) -> np.ndarray:
            self.free[genes] = ~np.isnan(self.values[genes])
            return _moments(self.values[genes], self.free[genes])

        self.moments = np.hstack(current().for_slices(moments, len(self.values), _GENES_PER_TASK))
        self.pool_noise()

    def pool_noise(self) -> None:
        """Learn how alike the genes' noise variances are, to moderate each as limma does."""
        count, total, squares = self.moments
        variance = self.variance * (squares - total**2 / np.maximum(count, 1))
        usable = (count > 1) & (variance > 0)
        self.typical_variance, self.prior_cells = 0.0, 0.0
        if usable.any():
            logs = np.log(variance[usable] / (count[usable] - 1))
            spread = MAD_TO_SD * np.median(np.abs(logs - np.median(logs)))
            self.typical_variance = np.exp(np.median(logs))
            self.prior_cells = 2 / max(spread**2 - 2 / np.median(count[usable] - 1), 0.002)

    def claim(self, bicluster: Candidate, change: int = 1) -> None:
        """As `Unexplained.claim`, keeping the moments in step."""
        block = np.ix_(bicluster.genes, bicluster.conditions)
        before = self.free[block]
        self.cells.claim(bicluster, change)
        self.free[block] = self.cells.claims.T[block] == 0
        changed = before != self.free[block]
        self.moments[:, bicluster.genes] -= change * _moments(self.values[block], changed)

    def polish(self, bicluster: Candidate, rounds: int, *, strict: bool) -> Candidate | None:
        """Refit genes and conditions in turn. None if too few are left.

        A `strict` fit asks all genes to respond alike, which keeps out those of an overlapping
        bicluster that has not claimed its cells yet.
        """
        for turn in range(rounds):
            genes, signs, centre, noise = self._fit_genes(bicluster, strict)
            if len(genes) < FEWEST_GENES:
                return None
            previous = bicluster.conditions
            bicluster = replace(bicluster, genes=genes, gene_signs=signs)
            bicluster = self._fit_conditions(bicluster, centre, noise, strict)
            if len(bicluster.conditions) < 2:
                return None
            if turn and np.array_equal(previous, bicluster.conditions):
                break
        return bicluster

    def _fit_genes(self, bicluster: Candidate, strict: bool) -> tuple[np.ndarray, ...]:
        """The genes more likely to follow the profile than not, their signs, centres and noise."""
        scores = self.cells.gene_scores(bicluster)[0]
        genes = np.flatnonzero(np.abs(scores) > _WORTH_WEIGHING)
        block = genes[:, None] * len(self.cells.scores) + bicluster.conditions
        free, profile = self.free.take(block), bicluster.profile
        values = np.where(free, self.values.take(block), 0)

        # Regress each gene's free cells on the profile, which is 0 in the other conditions.
        count, total, squares = self.moments.take(genes, axis=1)
        mean, mean_profile = total / count, free @ profile / count
        energy = np.maximum(free @ profile**2 - count * mean_profile**2, 1e-9)
        slope = (values @ profile - total * mean_profile) / energy
        centre = mean - slope * mean_profile
        residual = np.maximum(squares - total * mean - slope**2 * energy, 0)
        residual += (
            self.prior_cells * self.typical_variance / np.maximum(self.variance[genes], 1e-300)
        )
        noise = np.sqrt(np.maximum(residual / np.maximum(count - 2 + self.prior_cells, 1), 1e-4))

        limit = np.abs(profile) + OUTLIER
        values = np.clip((values - centre[:, None]) / noise[:, None], -limit, limit) * free
        loading = values @ profile / (free @ profile**2)
        variance = 1 / energy
        members = _responders(
            loading,
            variance,
            np.isin(genes, bicluster.genes, kind="table"),
            len(self.values),
            strict,
        )
        signs = np.sign(loading[members]).astype(np.int8)
        return genes[members], signs, centre[members], noise[members]

    def _fit_conditions(
        self, bicluster: Candidate, centre: np.ndarray, noise: np.ndarray, strict: bool
    ) -> Candidate:
        """The conditions whose mean response is beyond chance, and not slight beside the rest."""
        genes, inside = bicluster.genes, bicluster.conditions
        sums, gain = np.zeros((3, self.values.shape[1])), bicluster.gene_signs / noise
        limit = float(np.abs(bicluster.profile).max() + OUTLIER)
        _sum_responses(self.values, self.free, genes, centre, gain, limit, sums)
        count = np.maximum(sums[0], 1)
        profile, error = sums[1] / count, 1 / np.sqrt(count)
        scatter = sums[2] / count - profile**2
        profile -= _baseline(profile)
        if 2 * len(inside) <= len(profile):
            error *= max(MAD_TO_SD * np.median(np.delete(np.abs(profile) / error, inside)), 1)
        chance = error * np.sqrt(2 * np.log(len(profile) / len(inside)) + 2 * CLEAR)
        # Where only some of the genes respond, they scatter more than noise does.
        shared = np.abs(profile) - np.sqrt(np.maximum(scatter - 1 - np.sqrt(8 / count), 0))
        slight = (STRICT_SHARE if strict else LOOSE_SHARE) * np.quantile(shared[inside], 0.6)
        conditions = np.flatnonzero((np.abs(profile) > chance) & (shared > slight))
        return replace(bicluster, conditions=conditions, profile=profile[conditions])


@compiled
def _sum_responses(
    values: np.ndarray,
    free: np.ndarray,
    genes: np.ndarray,
    centre: np.ndarray,
    gain: np.ndarray,
    limit: float,
    sums: np.ndarray,
) -> None:
    """The count, sum and sum of squares of the genes' free responses in each condition."""
    counts, totals, squares = sums[0], sums[1], sums[2]
    for place in range(len(genes)):
        row, usable = values[genes[place]], free[genes[place]]
        for condition in range(len(row)):
            response = (row[condition] - centre[place]) * gain[place] if usable[condition] else 0.0
            response = min(max(response, -limit), limit)
            counts[condition] += usable[condition]
            totals[condition] += response
            squares[condition] += response * response


def _responders(
    loading: np.ndarray, variance: np.ndarray, members: np.ndarray, genes: int, strict: bool
) -> np.ndarray:
    """Classify loadings as 0 or as normal about +-mean, fitting that mixture from `members` on."""
    size = np.abs(loading)
    for _ in range(_MIXTURE_STEPS):
        count = np.count_nonzero(members)
        if not count:
            break
        weights = members / variance
        mean = weights @ size / weights.sum()
        excess = weights @ ((size - mean) ** 2 - variance) / weights.sum()
        among_members = variance + (0 if strict else max(excess, 0))
        up = (np.count_nonzero(loading[members] > 0) + 1) / (count + 2)
        prior = np.where(loading > 0, up, 1 - up) * count / (genes - count + 1)
        odds = size**2 / variance - (size - mean) ** 2 / among_members
        members = odds - np.log(among_members / variance) + 2 * np.log(prior) > 0
    return members


def _baseline(profile: np.ndarray) -> float:
    """The level at which most conditions rest: the middle of the tightest half of them."""
    ranked, span = np.sort(profile), max(len(profile) // 2, 1)
    start = (ranked[span:] - ranked[:-span]).argmin()
    return float(np.median(ranked[start : start + span + 1]))


def _moments(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The count, sum and sum of squares of each row's chosen cells."""
    values = np.where(chosen, values, 0)
    return np.array([chosen.sum(axis=1), values.sum(axis=1), (values**2).sum(axis=1)], np.float64)
