"""The default search: SAMBA's seeds, grown against the background and tested on their own cells."""

from __future__ import annotations

import numpy as np

from gpuclust.biclustering.found import Found
from gpuclust.biclustering.modules.background import fit_background
from gpuclust.biclustering.modules.candidate import Candidate
from gpuclust.biclustering.modules.canonical import CanonicalOrder
from gpuclust.biclustering.modules.cores import find_modules
from gpuclust.biclustering.modules.directions import Directions
from gpuclust.biclustering.modules.evidence import Unexplained
from gpuclust.biclustering.modules.graded import programmes
from gpuclust.biclustering.modules.growth import Grower, on_device
from gpuclust.biclustering.modules.harvest import Harvest
from gpuclust.biclustering.modules.listing import Listing
from gpuclust.biclustering.modules.polish import Polisher
from gpuclust.biclustering.modules.responses import Responses, standardise
from gpuclust.biclustering.options import Settings
from gpuclust.biclustering.samba.graph import response_graph, strongest_responses
from gpuclust.biclustering.samba.seeds import Seeds, heaviest_bicliques
from gpuclust.biclustering.samba.weights import edge_weights

WIDE_SHARE = 0.2
"""Wide modules may take this share of the places that the distinct biclusters leave."""
SEEDING_GENES, SEEDING_GENES_PER_CONDITION = 5000, 30
"""The most genes that seed is the larger of these. More would mostly repeat the same conditions,
and make the time grow with the square of the genes."""

_EDGE = 0.5
_NOVEL = 0.5
_WAVES = 2
_SEEDS_PER_WAVE = 400
_OTHER_STARTS = 60


def search(levels: np.ndarray, settings: Settings) -> Found:
    """Report the distinct biclusters, the modules and the broad programmes. No step is random."""
    order = CanonicalOrder(levels)
    responses = standardise(order.arrange(levels))
    most = settings.max_biclusters
    seeds = varied_seeds(responses, settings)
    scores = on_device(responses.scores)
    background = fit_background(scores)
    directions, grower = Directions(scores, background), Grower(scores, background)
    harvest = Harvest(Polisher(responses, Unexplained(responses)), settings.overlap)
    grow_seeds(seeds, grower, harvest)

    covered = np.count_nonzero(harvest.distinct.gene_signs, axis=1) > 0
    by_spread = np.argsort(-responses.spread, kind="stable")[: np.count_nonzero(responses.spread)]
    free = by_spread[~covered[by_spread]]
    tight, wide = find_modules(directions, free, settings.overlap, most)
    # These lead to what makes no heavy seed: few genes, or a slight response in many conditions.
    cores = [module.centre for module in tight if covered[module.genes].mean() < 0.5]
    others = cores, responses.scores[free[:_OTHER_STARTS]], background.factors.T
    harvest.admit(grower.grow(np.array([row for rows in others for row in rows[:_OTHER_STARTS]])))

    listing = Listing(harvest.cells, responses.values, background.covariance, settings.overlap)
    listing.add_distinct(harvest.settled(), most)
    waiting = iter(tight)
    listing.add_modules(waiting, most - int(WIDE_SHARE * (most - len(listing))))
    listing.add_modules(wide, most)
    listing.add_modules(waiting, most)
    listing.add_programmes(programmes(harvest.continua, background), most)
    return order.restore(listing.found(directions.weights(listing.biclusters)))


def varied_seeds(responses: Responses, settings: Settings) -> Seeds:
    """The heaviest bicliques, led by those whose pairs of conditions are mostly in no heavier."""
    values = responses.values
    degree = min(settings.max_degree, max(settings.max_seed_size, values.shape[1] // 6))
    graph = strongest_responses(response_graph(values, _EDGE, True), values, degree)
    seeds = heaviest_bicliques(
        graph,
        edge_weights(graph, np.abs(values)),
        min_size=settings.min_seed_size,
        max_size=settings.max_seed_size,
        keep=settings.seeds_kept,
        most_genes=max(SEEDING_GENES, SEEDING_GENES_PER_CONDITION * values.shape[1]),
    )
    ascending = np.sort(seeds.conditions, axis=1).astype(np.int64)
    low, high = (ascending[:, side] for side in np.triu_indices(ascending.shape[1], 1))
    new = np.zeros(low.shape, bool)
    new.flat[np.unique(low * values.shape[1] + high, return_index=True)[1]] = True
    novelty = (new & (low >= 0)).sum(axis=1) / (low >= 0).sum(axis=1)
    order = np.argsort(-np.minimum(novelty, _NOVEL), kind="stable")
    return Seeds(seeds.conditions[order], seeds.signs[order], seeds.weight[order])


def grow_seeds(seeds: Seeds, grower: Grower, harvest: Harvest) -> None:
    """Seeds are grown in waves, so that those inside a known bicluster can be skipped."""
    conditions, waiting = len(harvest.cells.scores), np.arange(len(seeds))
    for _ in range(_WAVES):
        wave, waiting = np.split(waiting, [max(_SEEDS_PER_WAVE, conditions // 2)])
        for bicluster in harvest.admit(grower.grow(_as_signs(seeds, wave, conditions))):
            grower.erase(bicluster)
            waiting = waiting[~_inside(seeds, waiting, bicluster, conditions)]


def _as_signs(seeds: Seeds, chosen: np.ndarray, conditions: int) -> np.ndarray:
    signs = np.zeros((len(chosen), conditions + 1), np.int8)
    np.put_along_axis(signs, seeds.conditions[chosen], seeds.signs[chosen], axis=1)
    return signs[:, :-1]


def _inside(seeds: Seeds, chosen: np.ndarray, bicluster: Candidate, conditions: int) -> np.ndarray:
    """Which of the chosen seeds would only lead to `bicluster` again."""
    signs = np.zeros(conditions + 1, np.int8)
    signs[bicluster.conditions] = np.sign(bicluster.profile)
    agreement = (signs[seeds.conditions[chosen]] * seeds.signs[chosen]).sum(axis=1)
    return np.abs(agreement) == np.count_nonzero(seeds.signs[chosen], axis=1)
