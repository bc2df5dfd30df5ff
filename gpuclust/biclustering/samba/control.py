"""The paper's control: the same search on a random graph with the same degrees."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpuclust.biclustering.attachments import RandomGraphControl
from gpuclust.biclustering.levels import read_levels
from gpuclust.biclustering.options import Options, settings_of
from gpuclust.biclustering.samba import paper
from gpuclust.biclustering.samba.graph import response_graph
from gpuclust.biclustering.samba.null import random_graphs
from gpuclust.errors import InputError
from gpuclust.options import Preset, checked
from gpuclust.randomness import Rng, resolve_rng
from gpuclust.runtime.execution import current, resources_in, running, slices


@checked
def random_graph_control(
    data: Any, *, preset: Preset | None = "paper", rng: Rng = 0, **options: Unpack[Options]
) -> RandomGraphControl:
    """Run the paper's search on the data, and again on a random graph with the same degrees.

    Parameters
    ----------
    data, rng, **options
        As for `find_biclusters`.
    preset
        Must be ``"paper"``: the control is for that search.
    """
    if preset != "paper":
        raise InputError("the random-graph control is for the paper's search: use preset paper")
    settings, seed = settings_of(preset, options), resolve_rng(rng)
    assert settings.threshold is not None
    with running(**resources_in(options)):
        levels, generator = read_levels(data, settings, options), np.random.default_rng(seed)
        real = paper.search(levels.values, settings, generator)
        same = replace(settings, p_c=real.chosen.get("chosen_p_c", settings.p_c))
        shuffled = shuffle_responses(levels.values, settings.threshold, generator)
        searches = {"data": real, "random": paper.search(shuffled, same, generator)}
        table = pd.concat(
            {graph: found.table() for graph, found in searches.items()}, names=["graph"]
        )
        run = levels.record(settings, seed).noting(**real.chosen)
        return RandomGraphControl(table.reset_index("graph").reset_index(drop=True), run=run)


def shuffle_responses(levels: np.ndarray, threshold: float, rng: np.random.Generator) -> np.ndarray:
    """Levels whose graph is random, with every degree and every missing cell as it was.

    Each gene's own responses, with their signs and strengths, are dealt to its new edges.
    """
    graph = response_graph(levels, threshold, signed=False)
    edges = next(random_graphs(graph, rng))
    shuffled = np.empty_like(levels)

    def deal(genes: slice, own_rng: np.random.Generator) -> None:
        source = np.argsort(graph.edges[genes] + own_rng.random(edges[genes].shape) / 2, axis=1)
        target = np.argsort(edges[genes], axis=1, kind="stable")
        np.put_along_axis(shuffled[genes], target, np.take_along_axis(levels[genes], source, 1), 1)

    parts = slices(len(levels), graph.genes_per_task)
    list(current().map(lambda task: deal(*task), zip(parts, rng.spawn(len(parts)), strict=True)))
    return shuffled
