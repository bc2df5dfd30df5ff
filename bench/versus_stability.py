"""Stability beside its peers."""

from functools import partial

import numpy as np

import gpuclust
from bench import loops, matrices, peers
from bench.measure import COMPARISON, QUICK, Table, compared, once, require, sized, spelled, timed
from gpuclust.runtime.machine import usable_cores
from gpuclust.stability.analysis import FRACTIONS, REPLICATES
from gpuclust.stability.loading import load_cohort
from gpuclust.stability.scores.subsets import Plan

K = 10
"""More clusters than were planted, so that most scores are neither 0 nor 1."""
SCORES = ["stability", "contained", "jaccard"]
RESAMPLES = 1000
USUAL = sized(500, 10000)
AS_IN_R = {"preset": "paper", "scale": "none", "metric": "correlation"}


def tables():
    installed = peers.install("ConsensusClusterPlus", "pvclust")
    scores = Table(
        "Stability scores against loops",
        f"Scores alone, on all genes: four fractions x {REPLICATES} subsets, average linkage, "
        f"k = {K}. Each loop first has to give gpuclust's scores on the same subsets. It is timed "
        "on the number of subsets shown, and scaled up with its set-up counted once. The expert "
        "loop subtracts the dropped genes' Gram matrix from the full one in double precision and "
        "calls fastcluster; the best of three ways to use every core counts. gpuclust's subsets "
        "are not independent, so against that loop its time is multiplied by its variance over "
        "that of independent subsets, measured across seeds, whenever this exceeds 1.",
        COMPARISON,
    )
    for shape, subsets, seeds, target in (
        (sized(88, 2308), 100, 40, 3),
        (USUAL, 16, 8, 5),
        (sized(2000, 20000), 2, 3, 3),
    ):
        for metric in ("euclidean", "correlation"):
            label = f"{spelled(shape)}, {metric}"
            scores.add(label, _expert, shape, metric, subsets, seeds, target)
    for metric, target in (("euclidean", 30), ("manhattan", 50), ("canberra", 50), ("maximum", 50)):
        scores.add(f"{spelled(USUAL)}, {metric}", _scipy, metric, target)
    scores.add(f"{spelled(USUAL)}, euclidean, 5% missing", _r_dist)

    packages = Table(
        "Stability against R packages",
        "Correlation distance and average linkage, timed inside R, warm. A peer runs at two small "
        f"numbers of resamples, and the line through them is extended to {RESAMPLES:,}, so its "
        "fixed cost counts once. ConsensusClusterPlus is timed without its drawing and cannot use "
        "a second core. pvclust runs on every core, with its quicker `use.cor`, at its smallest "
        "and largest scale, whose mean is that of all ten. " + installed,
        COMPARISON,
    )
    packages.add(f"consensus over samples, k = 2 to {K}, {spelled(USUAL)}", _consensus)
    packages.add(f"AU values, 10 scales, {spelled(USUAL)}", _au)
    packages.add(f"whole default run, with k and verdict, {spelled(USUAL)}", _whole)
    return [scores, packages]


def _scores(values, metric, **options):
    options |= {"preset": "paper", "scale": "none", "verdict": False}
    return gpuclust.cluster_stability(values, K, metric=metric, **options)


def _by_fraction(result):
    """(fractions, clusters, scores)"""
    return result.scores[SCORES].to_numpy().reshape(K, len(FRACTIONS), -1).swapaxes(0, 1)


def _same_work(values, metric, count):
    """The clusters, `count` subsets of each fraction as masks, and a check of a peer's scores."""
    result, genes = _scores(values, metric, replicates=count, rng=0), values.shape[1]
    plan = Plan(genes, tuple(round(fraction * genes) for fraction in FRACTIONS), count, 0)
    masks = np.array([draw.gene_counts(at) > 0 for draw in plan for at in range(len(draw))])
    order = np.argsort(np.concatenate([draw.size_index for draw in plan]), kind="stable")

    def check(scores):
        means = np.reshape(scores, (len(FRACTIONS), count, K, -1)).mean(axis=1)
        require(np.allclose(means, _by_fraction(result)), "scores on the same subsets")

    return result.membership["cluster"].to_numpy() - 1, masks[order], check


def _best_loop(kind, variants, values, metric, count):
    """The loop's seconds for a whole run, and how it was run."""
    labels, subsets, check = _same_work(values, metric, count)
    times = {}
    for variant in variants:
        fixed, each, scores = loops.run_loop(kind, variant, values, metric, labels, subsets)
        check(scores)
        times[variant] = fixed + each * len(FRACTIONS) * REPLICATES
    best = min(times, key=times.get)
    return times[best], f"{best}, {len(subsets)} subsets"


def variance_ratio(runs):
    """The variance of the yes-or-no scores across runs, over the binomial's, and its rough SE."""
    shares = np.array([_by_fraction(result)[..., :2].ravel() for result in runs])
    mean = shares.mean(axis=0)
    binomial = mean * (1 - mean) / REPLICATES
    ratio = shares.var(axis=0, ddof=1).sum() / binomial.sum()
    return ratio, ratio * np.sqrt(2 * (binomial**2).sum() / (len(runs) - 1)) / binomial.sum()


def _expert(shape, metric, count, seeds, target):
    values = matrices.cohort(*shape)
    theirs, how = _best_loop(loops.ExpertLoop, loops.VARIANTS, values, metric, count)
    runs = (once(partial(_scores, values, metric, rng=seed)) for seed in range(seeds))
    times, results = zip(*runs, strict=True)
    ratio, error = variance_ratio(results)
    note = f"same scores; variance ratio {ratio:.2f} ± {error:.2f} from {seeds} seeds"
    ours = np.median(times)
    return compared(f"expert loop ({how})", ours, theirs, target, note, handicap=max(ratio, 1))


def _scipy(metric, target):
    # Few decimals would tie many maximum distances, and SciPy's rounding errors would break them.
    values = matrices.cohort(*USUAL, decimals=9 if metric == "maximum" else matrices.DECIMALS)
    theirs, how = _best_loop(loops.SciPyLoop, ["processes"], values, metric, 2)
    ours, _ = timed(partial(_scores, values, metric))
    return compared(f"SciPy loop ({how})", ours, theirs, target, "same scores")


def _r_dist():
    values = matrices.cohort(*USUAL, 0.05)
    labels, subsets, check = _same_work(values, "euclidean", 1)
    answer = peers.run("dist", values, K, subsets=subsets)
    partitions = answer["labels"].astype(int).reshape(len(subsets), -1)
    check([loops.recovery(labels, found) for found in partitions])
    theirs = answer["seconds"].sum() * REPLICATES / usable_cores()
    ours, _ = timed(partial(_scores, values, "euclidean"))
    peer = f"R's `dist` (processes, {len(subsets)} subsets)"
    return compared(peer, ours, theirs, 50, "same scores")


def _extended(counts, times, count):
    """The time for `count` resamples, on the line through two smaller runs."""
    slope, fixed = np.polyfit(counts, times, 1)
    return max(fixed, 0) + slope * count


def _consensus_peer(values):
    """Its time, after checking its matrices, and the check in words."""
    counts = (10, 90)
    answer = peers.run("consensus", values, K, *counts)
    ours = gpuclust.consensus_clustering(values, max_k=K, **AS_IN_R).matrices
    short = partial(gpuclust.consensus_clustering, values, max_k=K, replicates=counts[1], **AS_IN_R)
    others = [answer["matrices"], *(short(rng=seed).matrices for seed in range(1, 9))]
    gap, *chances = (np.abs(other.reshape(ours.shape) - ours).mean() for other in others)
    chance = max(chances)
    require(
        gap <= 1.25 * chance, f"consensus matrices by {gap:.4f}, against {chance:.4f} by chance"
    )
    note = f"consensus differs by {gap:.4f} on average, and by up to {chance:.4f} between seeds"
    peer = "ConsensusClusterPlus ({} and {} resamples)".format(*counts)
    return peer, _extended(counts, answer["seconds"], RESAMPLES), note


def _consensus():
    values = matrices.cohort(*USUAL)
    peer, theirs, note = _consensus_peer(values)
    ours, _ = timed(partial(gpuclust.consensus_clustering, values, max_k=K, **AS_IN_R))
    return compared(peer, ours, theirs, 20, note)


def _whole():
    values = matrices.cohort(*USUAL)
    filtered = load_cohort(values, {}, 0)[0].values
    peer, theirs, _ = _consensus_peer(filtered)
    ours, result = timed(partial(gpuclust.cluster_stability, values))
    require(QUICK or result.k == 4, f"k = {result.k}, where 4 groups were planted")
    note = f"k = {result.k}; the peer gets the {filtered.shape[1]:,} filtered genes"
    return compared(peer, ours, theirs, 5, note)


def _au():
    small = matrices.cohort(20, 300)
    answer = peers.run("pvclust", small, 10, 200)
    tree = gpuclust.multiscale_bootstrap(small, **AS_IN_R).tree
    gaps = [np.abs(tree[name] - answer[name]).mean() for name in ("au", "bp")]
    require(gaps[0] < 0.08 and gaps[1] < 0.03, f"AU and BP by {gaps}")

    values, counts = matrices.cohort(*USUAL), usable_cores() * np.array([1, 3])
    answer = peers.run("pvclust", values, 2, *counts)
    ours, result = timed(partial(gpuclust.multiscale_bootstrap, values, **AS_IN_R))
    require(np.allclose(result.tree["height"], answer["heights"]), "the heights of the tree")
    theirs = _extended(2 * counts, answer["seconds"], 10 * RESAMPLES)
    note = "same tree; at 20 x 300, AU differs by {:.3f} and BP by {:.3f} on average".format(*gaps)
    return compared("pvclust ({} and {} resamples)".format(*2 * counts), ours, theirs, 100, note)
