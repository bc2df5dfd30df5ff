"""Every feature, through Python and through the command, at three sizes and two odd shapes."""

from functools import cache, partial

import numpy as np

import gpuclust
from bench import matrices
from bench.measure import (
    PROGRAM,
    QUICK,
    SCRATCH,
    Table,
    analysed,
    cost,
    megabytes,
    seconds,
    sized,
    spelled,
    timed,
)
from gpuclust.report import write_report
from gpuclust.stability.trees.distances import METRICS
from gpuclust.stability.trees.linkage import LINKAGES

COHORTS = [(88, 2308), (200, 5000), (500, 10000), (23, 30011), (331, 197)]
COMPENDIA = [(2000, 50), (4000, 96), (15000, 500), (20011, 17), (307, 1013)]
SUBSETS = 8
SCORES = {"k": 4, "preset": "paper", "verdict": False, "replicates": SUBSETS}
GENE_SETS = 2000
FUNCTIONS = {
    "stability": "cluster_stability",
    "consensus": "consensus_clustering",
    "bootstrap": "multiscale_bootstrap",
    "noise": "noise_indices",
    "bicluster": "find_biclusters",
}
CELLS = (
    "Each cell is seconds through Python (warm, data in memory) / seconds through the command "
    "(start-up, reading a TSV file and saving tables included) / the command's peak MB."
)


def tables():
    return [_stability(), _biclustering()]


def _table(title, method, shapes):
    """A table, and a function that adds a row by measuring one cell for each shape."""
    shapes = [sized(*shape) for shape in (shapes[:1] if QUICK else shapes)]
    table = Table(title, f"{CELLS} {method}", ["Feature", *map(spelled, shapes)])

    def add(label, cell, *arguments, **options):
        table.add(label, lambda: [cell(shape, *arguments, **options) for shape in shapes])

    return table, add


def _stability():
    method = (
        f"Shapes are samples x genes. Scores are for 4 x {SUBSETS} subsets of all the genes at "
        "k = 4, with Euclidean distance and average linkage unless the row says otherwise. Other "
        "rows are at the defaults, but for a number of replicates that they state."
    )
    table, add = _table("Every feature: stability", method, COHORTS)
    for metric in METRICS:
        add(f"scores, {metric}", _of_cohort, "stability", metric=metric, **SCORES)
        add(f"scores, {metric}, 5% missing", _of_cohort, "stability", 0.05, metric=metric, **SCORES)
    for linkage in (name for name in LINKAGES if name != "average"):
        add(f"scores, {linkage}", _of_cohort, "stability", linkage=linkage, **SCORES)
    for name in ("kmeans", "pam"):
        add(f"scores, {name}", _of_cohort, "stability", method=name, **SCORES)
    add("estimate of k (1 replicate)", _of_cohort, "stability", verdict=False, replicates=1)
    add("verdict at k = 4", _of_cohort, "stability", k=4)
    add("default run", _of_cohort, "stability")
    add("consensus", _of_cohort, "consensus")
    add("AU values (100 replicates)", _of_cohort, "bootstrap", replicates=100)
    add("R and D indices (20 replicates)", _of_cohort, "noise", k=4, replicates=20)
    add("reading (`inspect`)", _reading)
    add("report", _report, _cohort, "stability")
    return table


def _biclustering():
    method = (
        "Shapes are genes x conditions. Enrichment and annotation take the default search's result "
        f"and {GENE_SETS:,} gene sets; their commands also redraw the report."
    )
    table, add = _table("Every feature: biclustering", method, COMPENDIA)
    for preset in ("default", "paper"):
        add(f"preset {preset}", _of_compendium, preset=preset)
    add("enrichment", _with_gene_sets, "enrich")
    add("annotation", _with_gene_sets, "annotate")
    add("report", _report, _compendium, "bicluster")
    return table


@cache
def _cohort(shape, missing=0.0):
    data = matrices.named(matrices.cohort(*shape, missing))
    return data, matrices.written(data, f"cohort-{shape}-{missing}")


@cache
def _compendium(shape):
    data, _ = matrices.compendium(*shape)
    return data, matrices.written(data, f"compendium-{shape}")


def _cell(work, spent):
    took = timed(work, within=0.15)[0]
    return f"{seconds(took)} / {seconds(spent.seconds)} / {megabytes(spent.peak)}"


def _analysis(command, data, path, options):
    flags = (
        f"--no-{name}" if value is False else f"{'-' if name == 'k' else '--'}{name} {value}"
        for name, value in options.items()
    )
    spent, _ = analysed(" ".join([command, *flags, "--no-report"]), path)
    return _cell(partial(getattr(gpuclust, FUNCTIONS[command]), data, **options), spent)


def _of_cohort(shape, command, missing=0.0, **options):
    return _analysis(command, *_cohort(shape, missing), options)


def _of_compendium(shape, **options):
    return _analysis("bicluster", *_compendium(shape), options)


def _reading(shape):
    _, path = _cohort(shape, 0.0)
    return _cell(partial(gpuclust.read_matrix, path), cost([*PROGRAM, "inspect", path]))


@cache
def _default_result(shape, source, command):
    return getattr(gpuclust, FUNCTIONS[command])(source(shape)[0])


def _saved(shape, source, command):
    result, folder = _default_result(shape, source, command), SCRATCH / "saved"
    result.save(folder, overwrite=True, report=False)
    return result, folder


def _report(shape, source, command):
    result, folder = _saved(shape, source, command)
    draw = partial(write_report, result, SCRATCH / "report.html")
    return _cell(draw, cost([*PROGRAM, "report", folder]))


def _with_gene_sets(shape, command):
    """The planted biclusters' genes are among the sets, and the rest are random."""
    (data, truth), rng = matrices.compendium(*shape), np.random.default_rng(3)
    sets = [genes for _, genes in truth[truth["axis"] == "gene"].groupby("bicluster")["name"]]
    sizes = np.geomspace(5, min(300, shape[0] // 4), GENE_SETS - len(sets)).astype(int)
    sets += [rng.choice(data.columns, size, replace=False) for size in sizes]
    path = SCRATCH / "sets.gmt"
    path.write_text("".join("\t".join([f"set{n}", "", *s]) + "\n" for n, s in enumerate(sets)))
    result, folder = _saved(shape, _compendium, "bicluster")
    work = partial(getattr(gpuclust, command), result, gpuclust.read_gene_sets(path))
    return _cell(work, cost([*PROGRAM, command, folder, "--gene-sets", path]))
