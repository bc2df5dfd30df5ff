"""What preparation removes and what it keeps, on ../shared/tools/cases.py and on real cohorts.

`python -m bench.preparation [WORD ...] [--seeds N]` measures the rows whose names hold one of the
words, or all of them.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import gpuclust
from bench.matrices import outside, tool

RIGHT = 0.95  # adjusted Rand index
FOUND = 0.5  # Jaccard index of cells
FOLD = 6


def clusters(values):
    return gpuclust.estimate_k(values, threads=1)


def biclusters(values):
    result = gpuclust.find_biclusters(values, threads=1)
    return [
        (set(map(int, result.genes_of(n).index)), set(map(int, result.conditions_of(n).index)))
        for n in result.biclusters["bicluster"]
    ]


def planted(kind, seed, share_of_samples, count):
    """A matrix of `kind` in which `count` well measured genes trade values to rise in some samples.

    In those samples each gene takes the value of a partner that is about FOLD times as abundant,
    or 2.5 units higher if logged. So the rise has passed through the sample's technical effect.
    The partners are left out.
    """
    values, rng = kind(seed), np.random.default_rng([seed, 2])
    samples = rng.permutation(len(values))[: round(share_of_samples * len(values))]
    level = values.mean(axis=0)
    if kind.__name__ == "methylation":
        level = np.log2(level / (1 - level))
    elif kind.__name__ != "gains":
        level = np.log2(level + 1e-9)
    rise, order = np.log2(FOLD), np.argsort(level)
    highest = level[order[-2 * count]] - rise
    genes = rng.choice(order[level[order] < highest][-len(level) // 3 :], count, replace=False)
    free, partners = np.ones(len(level), bool), []
    free[genes] = False
    for gene in genes:
        partners.append(np.where(free, np.abs(level - level[gene] - rise), np.inf).argmin())
        free[partners[-1]] = False
    values[np.ix_(samples, genes)] = values[np.ix_(samples, partners)]
    kept = np.delete(np.arange(len(level)), partners)
    return values[:, kept], np.searchsorted(kept, genes), samples


def nothing(kind, seeds):
    one = sum(clusters(kind(seed)).k == 1 for seed in seeds)
    none = sum(not biclusters(kind(seed)) for seed in seeds)
    return f"k = 1 in {one}, and no bicluster in {none}, of {len(seeds)}"


def something(kind, seeds):
    right, overlaps, others = 0, [], 0
    for seed in seeds:
        values, _, samples = planted(kind, seed, 0.4, 100)
        truth = np.isin(np.arange(len(values)), samples)
        right += adjusted_rand_score(truth, clusters(values).membership["cluster"]) >= RIGHT
        values, genes, samples = planted(kind, seed, 0.2, 100)
        found = [cell_overlap(set(genes), set(samples), *other) for other in biclusters(values)]
        overlaps.append(max(found, default=0))
        others += len(found) - (overlaps[-1] >= FOUND)
    return (
        f"groups right in {right}, and the block found in {sum(x >= FOUND for x in overlaps)}, of "
        f"{len(seeds)}; its mean overlap {np.mean(overlaps):.2f}; {others} other biclusters"
    )


def cell_overlap(genes, samples, other_genes, other_samples):
    shared = len(genes & other_genes) * len(samples & other_samples)
    return shared / (len(genes) * len(samples) + len(other_genes) * len(other_samples) - shared)


def groups(kind, seeds):
    scores = [
        adjusted_rand_score(truth, clusters(values).membership["cluster"])
        for values, truth in map(kind, seeds)
    ]
    return f"right in {sum(score >= RIGHT for score in scores)} of {len(seeds)}"


def replicates(seeds):
    results = [clusters(tool("cases").replicates(seed)) for seed in seeds]
    named = sum("replicates" in " ".join(result.run.findings) for result in results)
    return f"named in {named}, and k = 1 in {sum(r.k == 1 for r in results)}, of {len(seeds)}"


def cohorts():
    rows = {}
    for path in sorted(outside("cohorts").glob("*.tsv.gz")):
        name, matrix = path.name.removesuffix(".tsv.gz"), gpuclust.read_matrix(path)
        known = gpuclust.read_labels(path.with_name(f"{name}.labels.tsv"))["class"][matrix.index]
        chosen = clusters(matrix)
        given = gpuclust.cluster_stability(
            matrix, known.nunique(), replicates=1, verdict=False, threads=1
        )
        scores = [adjusted_rand_score(known, r.membership["cluster"]) for r in (chosen, given)]
        rows[name] = chosen.k, *scores
    table = pd.DataFrame(rows, ["k", "at the chosen k", "at the true k"]).T
    table.loc["mean"] = table.mean()
    return f"adjusted Rand index\n{table.round(3)}"


def rows(seeds):
    """Each row's name, and the function that measures it."""
    made = tool("cases")
    for kind in made.TECHNICAL:
        yield f"nothing in {kind.__name__}", partial(nothing, kind, seeds)
    for kind in made.TECHNICAL:
        yield f"planted in {kind.__name__}", partial(something, kind, seeds)
    marked = made.silent_markers, made.proportions, made.signature_panel, made.undetected_proteins
    for kind in marked:
        yield f"groups of {kind.__name__}", partial(groups, kind, seeds)
    yield "replicates", partial(replicates, seeds)
    yield "cohorts", cohorts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for name, measure in rows(range(arguments.seeds)):
        if any(word in name for word in arguments.words):
            print(f"{name}: {measure()}", flush=True)


if __name__ == "__main__":
    main()
