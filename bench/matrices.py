"""Simulated matrices, samples x genes, and the files that hold them."""

import importlib.util
from functools import cache, lru_cache

import numpy as np
import pandas as pd

import gpuclust
from bench.measure import ROOT, SCRATCH, sized

DECIMALS = 3
PLANTED = 10
REAL = {
    "yeast compendium": "yeast/yeast_compendium.tsv.gz",
    "lymphoma": "cancer/alizadeh2000.tsv.gz",
}
_ABSENT = -(2**15)


@lru_cache(maxsize=1)
def cohort(samples, genes, missing=0.0, decimals=DECIMALS):
    """Four groups of samples, each shifting its own twentieth of the genes by one SD."""
    rng = np.random.default_rng(1)
    values = rng.normal(size=(samples, genes))
    for group in range(4):
        values[group::4, group * genes // 20 : (group + 1) * genes // 20] += 1
    if missing:
        values[rng.random(values.shape) < missing] = np.nan
    return values.round(decimals, out=values)


@lru_cache(maxsize=1)
def compendium(genes, conditions, shift=2.0, scale=1):
    """Noise with ten signed biclusters of `scale` x (100-200 genes, 8-15 conditions), and those."""
    rng = np.random.default_rng(2)
    values = rng.normal(size=(conditions, genes))
    truth = []
    for number in range(1, PLANTED + 1):
        rows = rng.permutation(conditions)[: min(scale * rng.integers(8, 16), conditions // 3)]
        columns = rng.permutation(genes)[: min(scale * rng.integers(100, 201), genes // 8)]
        signs = np.outer(rng.choice([-1, 1], len(rows)), rng.choice([-1, 1], len(columns)))
        values[np.ix_(rows, columns)] += shift * signs
        truth += [(number, "condition", f"s{row}") for row in rows]
        truth += [(number, "gene", f"g{column}") for column in columns]
    members = pd.DataFrame(truth, columns=["bicluster", "axis", "name"])
    return named(values.round(DECIMALS, out=values)), members


def named(values):
    samples, genes = values.shape
    names = [f"s{n}" for n in range(samples)], [f"g{n}" for n in range(genes)]
    return pd.DataFrame(values, *names, copy=False)


def written(values, name="matrix"):
    """A TSV file with genes in rows. Cells are looked up, as pandas takes minutes for 10^8."""
    values, path = np.asarray(values), SCRATCH / f"{name}.tsv"
    cells = np.array([b"\t"] + [b"\t%g" % (n / 10**DECIMALS) for n in range(_ABSENT + 1, 2**15)])
    step = max(1, 2**20 // len(values))
    with path.open("wb") as file:
        file.write("\t".join(["gene", *(f"s{n}" for n in range(len(values)))]).encode())
        for start in range(0, values.shape[1], step):
            codes = np.rint(values[:, start : start + step].T * 10**DECIMALS)
            rows = cells[np.nan_to_num(codes, nan=_ABSENT).astype(int) - _ABSENT]
            for gene, row in enumerate(rows, start):
                file.write(b"\ng%d" % gene + row.tobytes().translate(None, b"\0"))
        file.write(b"\n")
    return path


def outside(path):
    """A file of real data, from the folder beside the checkout."""
    found = ROOT.parent / "shared" / "data" / path
    if not found.exists():
        raise FileNotFoundError(f"needs ../shared/data/{path}, which is not part of the project")
    return found


@cache
def tool(name):
    """A module from the tools beside the checkout."""
    spec = importlib.util.spec_from_file_location(name, outside(f"../tools/{name}.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def real(name):
    """One of the `REAL` matrices."""
    data = gpuclust.read_matrix(outside(REAL[name]))
    samples, genes = sized(*data.shape)
    return data.iloc[:samples, :genes]
