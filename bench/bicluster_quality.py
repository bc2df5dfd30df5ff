"""How well the default bicluster search does, as scored by ../shared/tools/judge.py.

`python -m bench.bicluster_quality [WORD ...] [--seeds N]` measures the rows whose names hold one of
the words, or all of them.
"""

import argparse
import time
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

import gpuclust
from bench import bicluster_sets as sets
from bench.matrices import REAL, named, outside, tool
from bench.measure import SCRATCH

YEAST, LYMPHOMA = REAL["yeast compendium"], REAL["lymphoma"]
NOISE_SHAPES = [(4000, 96), (1000, 30), (500, 300), (6000, 12)]
FOUND, TRUTH = SCRATCH / "found.tsv", SCRATCH / "truth.tsv"


@cache
def real(path):
    return gpuclust.read_matrix(outside(path))


def searched(matrix, shuffle=None):
    """The result and its CPU seconds on one thread. Its members are left in FOUND."""
    if shuffle is not None:
        rng = np.random.default_rng(shuffle)
        matrix = matrix.iloc[rng.permutation(len(matrix)), rng.permutation(matrix.shape[1])]
    start = time.process_time()
    result = gpuclust.find_biclusters(matrix, threads=1)
    seconds = time.process_time() - start
    result.members.to_csv(FOUND, sep="\t", index=False)
    return result, {"CPU s": seconds}


def against(matrix, truth, shuffle=None):
    cost = searched(matrix, shuffle)[1]
    return tool("judge").planted(FOUND, truth) | cost


def judges_own(shape, shift, seed, shuffle=None):
    stem = SCRATCH / f"planted-{shape[0]}-{shape[1]}-{shift}-{seed}".replace(".", "_")
    if not stem.with_suffix(".pkl").exists():
        tool("judge").plant(*shape, shift, seed + 1, stem)
        gpuclust.read_matrix(stem.with_suffix(".tsv")).to_pickle(stem.with_suffix(".pkl"))
        stem.with_suffix(".tsv").unlink()
    return against(pd.read_pickle(stem.with_suffix(".pkl")), f"{stem}.truth.tsv", shuffle)


def simulated(generate, seed):
    values, truth = generate(np.random.default_rng(seed))
    matrix = named(values.T)
    names = [(set(matrix.columns[genes]), set(matrix.index[side])) for genes, side in truth]
    tool("judge").write_members(TRUTH, names)
    return against(matrix, TRUTH)


def published(name, shuffle=None):
    return against(real(f"planted/{name}.tsv.gz"), outside(f"planted/{name}.truth.tsv"), shuffle)


def yeast(shuffle=None):
    result, cost = searched(real(YEAST), shuffle)
    terms = gpuclust.read_gene_sets(
        outside("yeast/sgd-bp.gaf.gz"), outside("yeast/go-basic-bp.obo.gz")
    )
    annotation = gpuclust.annotate(result, terms)
    proposals = {"specificity": annotation.specificity, "commonest class": annotation.baseline}
    return tool("judge").go(FOUND) | proposals | cost


def cohort(name, shuffle=None):
    cost = searched(real(f"cancer/{name}.tsv.gz"), shuffle)[1]
    return tool("judge").classes(FOUND, outside(f"cancer/{name}.labels.tsv")) | cost


def shuffled_within_genes(rng, shape):
    """Real data with no more genes than `shape`. Only a very narrow shape cuts its conditions."""
    values = real(LYMPHOMA if shape[1] < 50 else YEAST).to_numpy().T
    return rng.permuted(values, axis=1)[: shape[0], : None if shape[1] > 20 else shape[1]]


def false_alarms(kinds, seeds):
    """Each kind of matrix with no biclusters, in each shape."""
    alarms = [
        f"{name} {shape}"
        for kind, (name, generate) in enumerate(kinds.items())
        for shape, seed in product(NOISE_SHAPES, seeds)
        if len(searched(generate(np.random.default_rng([kind, seed]), shape).T)[0].biclusters)
    ]
    matrices = len(kinds) * len(NOISE_SHAPES) * len(seeds)
    return f"anything reported in {len(alarms)} of {matrices} {alarms}"


def summary(measure, cases, spread=False):
    """The mean of each figure over `cases`, or its range."""
    table = pd.DataFrame([measure(case) for case in cases]).astype(float)
    if spread:
        return ", ".join(f"{name} {min(x):.3g} to {max(x):.3g}" for name, x in table.items())
    return ", ".join(f"{name} {mean:.3g}" for name, mean in table.mean().items())


def rows(seeds):
    """Each row's name, and the function that measures it."""
    for shape in (4000, 96), (15000, 500):
        for shift in 2, 1.5:
            planted = partial(judges_own, shape, shift)
            yield (
                f"planted {shape[0]} x {shape[1]}, shift {shift}",
                partial(summary, planted, seeds),
            )
    for name in "fabia_exp_1", "fabia_exp_2", "fabia_exp_3":
        yield name, partial(summary, published, [name])
    for name in "unibic_overlap_0_0", "unibic_overlap_3_3", "unibic_overlap_9_9":
        yield name, partial(summary, published, [name])
    yield "yeast", partial(summary, yeast, [None])
    yield "lymphoma", partial(summary, cohort, ["alizadeh2000"])
    real_noise = {"real data shuffled within genes": shuffled_within_genes}
    yield "no biclusters", partial(false_alarms, sets.NO_BICLUSTERS | real_noise, seeds)
    yield "no biclusters, other kinds", partial(false_alarms, sets.MORE_WITHOUT_BICLUSTERS, seeds)
    groups = {"robustness": sets.ROBUSTNESS, "other": sets.OTHER_KINDS, "held out": sets.HELD_OUT}
    for group, kinds in groups.items():
        for name, generate in kinds.items():
            yield f"{group}: {name}", partial(summary, partial(simulated, generate), seeds)
    yield "other: Khan's tumours", partial(summary, cohort, ["khan2001"])
    reordered = {
        "4000 x 96 at 1.5": partial(judges_own, (4000, 96), 1.5, 0),
        "FABIA 1": partial(published, "fabia_exp_1"),
        "UniBic 9_9": partial(published, "unibic_overlap_9_9"),
        "Lymphoma": partial(cohort, "alizadeh2000"),
        "Yeast": yeast,
    }
    for name, measure in reordered.items():
        yield f"reordered: {name}", partial(summary, measure, [None, *seeds[:3]], spread=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    gpuclust.find_biclusters(sets.chained(np.random.default_rng(0))[0].T)  # compiles
    for name, measure in rows(range(arguments.seeds)):
        if any(word in name for word in arguments.words):
            print(f"{name}: {measure()}", flush=True)


if __name__ == "__main__":
    main()
