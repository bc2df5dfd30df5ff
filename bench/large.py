"""Large cases through the command, within a memory limit."""

from functools import cache

import gpuclust
from bench import matrices
from bench.measure import Table, analysed, megabytes, met, seconds, sized, spelled
from gpuclust.runtime.machine import parse_size

SCORES = "stability --preset paper -k 4 --no-verdict"


def tables():
    table = Table(
        "Large cases",
        "The whole command, once: reading a TSV file, the analysis and the report. Peak memory is "
        "the process's largest resident size. Cohorts have four planted groups; the compendium has "
        "ten planted biclusters of 200-400 genes x 16-30 conditions, shifted by 2.5 SD.",
        ["Work", "`--memory`", "Seconds", "Peak MB", "Within it", "Answer"],
    )
    for shape, memory in ((sized(5000, 20000), "4GB"), (sized(200, 450_000), "3GB")):
        for name, line in (
            ("scores on all genes, 4 x 25 subsets", f"{SCORES} --replicates 25"),
            ("default stability run, 4 x 25 subsets", "stability --replicates 25"),
        ):
            table.add(f"{name}, {spelled(shape)}", _stability, line, shape, memory)
    shape = sized(60000, 2000)
    for preset in ("default", "paper"):
        table.add(f"biclustering, {preset}, {spelled(shape)}", _biclusters, preset, shape, "6GB")
    return [table]


@cache
def cohort_file(shape):
    return matrices.written(matrices.cohort(*shape), f"cohort-{shape[0]}x{shape[1]}")


@cache
def _compendium_file(shape):
    values, truth = matrices.compendium(*shape, shift=2.5, scale=2)
    return matrices.written(values, "compendium"), truth


def _limited(line, matrix, memory):
    spent, out = analysed(f"{line} --memory {memory}", matrix)
    within = met(spent.peak <= parse_size(memory))
    return [memory, seconds(spent.seconds), megabytes(spent.peak), within], gpuclust.load(out)


def _stability(line, shape, memory):
    cells, result = _limited(line, cohort_file(shape), memory)
    right = result.membership["cluster"].to_numpy() == result.membership.index % 4 + 1
    return [*cells, f"k = {result.k}; {right.mean():.0%} of samples in their planted group"]


def _biclusters(preset, shape, memory):
    matrix, truth = _compendium_file(shape)
    cells, result = _limited(f"bicluster --preset {preset}", matrix, memory)
    return [
        *cells,
        "recovery {:.2f}, relevance {:.2f}".format(*gpuclust.match_scores(result, truth)),
    ]
