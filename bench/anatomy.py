"""Where the time goes, what a second thread gains, and what awkward input costs."""

import time
from collections import Counter
from functools import cache, partial

import fastcluster
import numpy as np

import gpuclust
from bench import matrices
from bench.measure import Table, met, once, seconds, sized, spelled, timed
from gpuclust.runtime.execution import running
from gpuclust.stability.analysis import FRACTIONS, REPLICATES
from gpuclust.stability.trees.distances import distances

LEAST_GAIN, MOST_SLOWDOWN = 1.7, 10
USUAL, LARGER, COMPENDIUM = sized(500, 10000), sized(1000, 20000), sized(15000, 500)
scores = partial(gpuclust.cluster_stability, k=4, preset="paper", verdict=False)
ANALYSES = {
    "scores": scores,
    "default stability run": gpuclust.cluster_stability,
    "biclustering, default": gpuclust.find_biclusters,
    "biclustering, paper": partial(gpuclust.find_biclusters, preset="paper"),
}


def tables():
    return [_floor(), _steps(), _threads(), _awkward()]


def _shape(name, usual=USUAL, compendium=COMPENDIUM):
    return compendium if name.startswith("biclustering") else usual


def _values(name, shape):
    if name.startswith("biclustering"):
        return matrices.compendium(*shape)[0].to_numpy()
    return matrices.cohort(*shape)


def _floor():
    table = Table(
        "Scores against the linkage floor",
        f"Four fractions x {REPLICATES} subsets, Euclidean. The floor is what fastcluster takes "
        "for that many trees on every core, with the distances given, scaled up from 20 for each.",
        ["Samples x genes", "Scores, s", "Linkage alone, s", "Ratio"],
    )
    for shape in (sized(88, 2308), USUAL, LARGER):
        table.add(spelled(shape), _against_floor, shape)
    return table


def linkage_floor(values, trees, metric="euclidean"):
    """The seconds that every core takes for so many trees, scaled up from a few for each."""
    link = partial(fastcluster.linkage, method="average", preserve_input=False)
    with running() as run:
        condensed, few = distances(values - values.mean(axis=0), metric), 20 * run.threads
        batches = (np.tile(condensed, (few, 1)) for _ in range(3))
        return min(once(partial(list, run.map(link, batch)))[0] for batch in batches) * trees / few


def _against_floor(shape):
    values = matrices.cohort(*shape)
    floor = linkage_floor(values, len(FRACTIONS) * REPLICATES)
    whole, _ = timed(partial(scores, values))
    return seconds(whole), seconds(floor), f"{whole / floor:.1f}"


def _steps():
    table = Table(
        "Where the time goes",
        "One warm run on every core. Time is given to the step that reports progress next, so the "
        "first step includes preparation, unless it announces its start.",
        ["Work", "Seconds", "Steps"],
    )
    for name in ANALYSES:
        table.add(f"{name}, {spelled(_shape(name))}", _by_step, name)
    return table


def _by_step(name):
    values, spent = _values(name, _shape(name)), Counter()
    last = time.perf_counter()

    def lap(step, done=1, total=1):
        nonlocal last
        start, last = last, time.perf_counter()
        spent[step.lower() if done else f"before {step.lower()}"] += last - start

    ANALYSES[name](values, progress=lap)
    lap("afterwards")
    whole = spent.total()
    shares = (f"{step} {part / whole:.0%}" for step, part in spent.items() if part > whole / 200)
    return seconds(whole), "; ".join(shares)


def _threads():
    table = Table(
        "Two threads against one",
        "Warm and in process.",
        ["Work", "One, s", "Two, s", "Gain", "Target"],
    )
    for name in ANALYSES:
        shape = _shape(name, LARGER)
        table.add(f"{name}, {spelled(shape)}", _gain, name, shape)
    return table


def _gain(name, shape):
    work = partial(ANALYSES[name], _values(name, shape))
    one, two = (timed(partial(work, threads=count), within=2)[0] for count in (1, 2))
    return (
        seconds(one),
        seconds(two),
        f"{one / two:.2f}",
        f"{LEAST_GAIN}: {met(one >= LEAST_GAIN * two)}",
    )


def huge_module(values, rng):
    """Half of the genes follow one profile."""
    values[:, ::2] += 3 * rng.normal(size=(len(values), 1))
    return values


def many_ties(values, rng):
    """Every value is -1, 0 or 1."""
    return np.clip(np.rint(values), -1, 1)


def duplicate_genes(values, rng):
    """Every gene is a copy of one of 50."""
    return values.take(rng.integers(50, size=values.shape[1]), axis=1)


def duplicate_samples(values, rng):
    """Every sample is a copy of one of 10."""
    return values[rng.integers(10, size=len(values))]


def _awkward():
    kinds = (huge_module, many_ties, duplicate_genes, duplicate_samples)
    table = Table(
        "Awkward input",
        " ".join(
            f"{kind.__name__.replace('_', ' ').capitalize()}: {kind.__doc__}" for kind in kinds
        )
        + " Times are warm and in process, beside ordinary input of the same size.",
        ["Work", "Ordinary, s", "Awkward, s", "Ratio", "Target"],
    )
    for name in ANALYSES:
        shape = _shape(name, compendium=sized(4000, 96))
        for kind in kinds:
            label = f"{name}, {spelled(shape)}, {kind.__name__.replace('_', ' ')}"
            table.add(label, _slowdown, name, shape, kind)
    return table


@cache
def _ordinary(name, shape):
    return timed(partial(ANALYSES[name], _values(name, shape)))[0]


def _slowdown(name, shape, kind):
    values = kind(_values(name, shape).copy(), np.random.default_rng(4))
    usual, awkward = _ordinary(name, shape), timed(partial(ANALYSES[name], values), 0.3)[0]
    verdict = f"{MOST_SLOWDOWN}: {met(awkward < MOST_SLOWDOWN * usual)}"
    return seconds(usual), seconds(awkward), f"{awkward / usual:.1f}", verdict
