"""h5ad files and 10x Genomics folders, whose matrices stay sparse."""

from __future__ import annotations

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.io.readers.table import Table
from gpuclust.io.readers.text import OPENERS, open_text, parsed_by_library
from gpuclust.phrases import counted


def read_h5ad(path: Path) -> Any:
    """The AnnData in an h5ad file."""
    try:
        import anndata
    except ImportError:
        raise InputError("reading h5ad needs anndata: pip install 'gpuclust[anndata]'") from None
    path.stat()
    with parsed_by_library("h5ad"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="anndata")  # about old layouts and repeated names
        return anndata.read_h5ad(path)


def read_10x(path: Path) -> Table:
    """The counts in a folder that Cell Ranger wrote; `path` is the folder or its matrix.mtx."""
    matrices = sorted(path.glob("*matrix.mtx*")) if path.is_dir() else [path]
    if len(matrices) != 1:
        raise InputError(
            f"this folder has {len(matrices)} matrix.mtx files; give a matrix file, or a 10x "
            "folder with one matrix.mtx, features.tsv and barcodes.tsv"
        )
    matrix = matrices[0]
    matrix.stat()
    features = _companion(matrix, "features", "genes")
    barcodes = [cells[0] for cells in _companion(matrix, "barcodes")]
    counts = _read_counts(matrix, (len(features), len(barcodes)))
    expressed = np.array([cells[2:3] in ([], ["Gene Expression"]) for cells in features])
    notes = []
    if expressed.any() and not expressed.all():
        counts = counts[expressed]
        features = [features[at] for at in np.flatnonzero(expressed)]
        notes = [f"Set aside {counted(int((~expressed).sum()), 'feature')} other than genes."]
    return Table(counts, [cells[0] for cells in features], barcodes, corner="gene", notes=notes)


def _read_counts(matrix: Path, shape: tuple[int, int]) -> Any:
    """Genes x cells from a Matrix Market file. SciPy's reader can crash on a truncated one."""
    from scipy import sparse

    with open_text(matrix) as file, parsed_by_library("Matrix Market"):
        if not re.match(
            r"%%MatrixMarket matrix coordinate (integer|real) general", file.readline()
        ):
            raise InputError(f"{matrix.name} does not start as a sparse Matrix Market file does")
        columns = {"gene": np.int64, "cell": np.int64, "value": np.float64}
        table = pd.read_csv(file, sep=r"\s+", comment="%", names=list(columns), dtype=columns)
        genes, cells, values = (table[column].to_numpy() for column in columns)
        if (genes[0], cells[0]) != shape:
            raise InputError(
                f"{matrix.name} has {genes[0]:,} genes and {cells[0]:,} cells, but the files "
                f"beside it name {shape[0]:,} and {shape[1]:,}; use the three files of one run"
            )
        if values[0] != len(values) - 1 or not np.isfinite(values).all():
            raise InputError(f"{matrix.name} is cut short or damaged; download it again")
        return sparse.csr_array((values[1:], (genes[1:] - 1, cells[1:] - 1)), shape)


def _companion(matrix: Path, *stems: str) -> list[list[str]]:
    """The rows of the file beside `matrix` that has the same prefix and one of `stems`."""
    prefix = matrix.name.partition("matrix.mtx")[0] if "matrix.mtx" in matrix.name else ""
    for stem in stems:
        for suffix in ("", *OPENERS):
            if (path := matrix.with_name(f"{prefix}{stem}.tsv{suffix}")).exists():
                with open_text(path) as file:
                    return [line.rstrip("\n").split("\t") for line in file if line.strip()]
    raise InputError(f"there is no {prefix}{stems[0]}.tsv beside {matrix.name}; put it there")
