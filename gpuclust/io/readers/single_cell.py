"""h5ad files and 10x Genomics folders and .h5 files, whose matrices stay sparse."""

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
    """The counts that Cell Ranger wrote; `path` is their folder, its matrix.mtx or an .h5 file."""
    features, barcodes, counts = _read_h5(path) if path.suffix.lower() == ".h5" else _read_mtx(path)
    expressed = np.array([cells[2:3] in ([], ["Gene Expression"]) for cells in features])
    notes = []
    if expressed.any() and not expressed.all():
        counts = counts[expressed]
        features = [features[at] for at in np.flatnonzero(expressed)]
        notes = [f"Set aside {counted(int((~expressed).sum()), 'feature')} other than genes."]
    ids, about = [cells[0] for cells in features], {"symbol": [c[:2][-1] for c in features]}
    return Table(counts, ids, barcodes, about, corner="id", notes=notes)


def _read_h5(path: Path) -> tuple[list[list[str]], list[str], Any]:
    import h5py
    from scipy import sparse

    path.stat()
    with parsed_by_library("10x .h5"), h5py.File(path) as file:
        # Cell Ranger 2 names the group after the genome, and later versions call it "matrix".
        groups = [g for g in file.values() if isinstance(g, h5py.Group) and "barcodes" in g]
        if len(groups) != 1:
            raise InputError("this is not one matrix from Cell Ranger; convert it to h5ad")
        group = groups[0]
        titles = "features/id", "features/name", "features/feature_type", "genes", "gene_names"
        columns = [group[title].asstr("utf-8")[:] for title in titles if title in group]
        barcodes = group["barcodes"].asstr("utf-8")[:].tolist()
        parts = tuple(group[part][:] for part in ("data", "indices", "indptr"))
        counts = sparse.csc_array(parts, (len(columns[0]), len(barcodes)))
        counts.check_format()
        return [list(cells) for cells in zip(*columns, strict=True)], barcodes, counts


def _read_mtx(path: Path) -> tuple[list[list[str]], list[str], Any]:
    matrices = sorted(path.glob("*.mtx*")) if path.is_dir() else [path]
    if len(matrices) != 1:
        raise InputError(
            f"this folder has {len(matrices)} matrix.mtx files; give a matrix file, or a 10x "
            "folder with one matrix.mtx, features.tsv and barcodes.tsv"
        )
    matrix = matrices[0]
    matrix.stat()
    features = _companion(matrix, "features", "genes")
    barcodes = [cells[0] for cells in _companion(matrix, "barcodes")]
    return features, barcodes, _read_counts(matrix, (len(features), len(barcodes)))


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
    """The rows of the file beside `matrix` with its prefix and one of `stems`, or the only one."""
    prefix = matrix.name.partition("matrix.mtx")[0] if "matrix.mtx" in matrix.name else ""
    endings = tuple(f"{stem}.tsv{suffix}" for stem in stems for suffix in ("", *OPENERS))
    own = [path for end in endings if (path := matrix.with_name(prefix + end)).exists()]
    found = own[:1] or [path for path in matrix.parent.iterdir() if path.name.endswith(endings)]
    if len(found) == 1:
        with open_text(found[0]) as file:
            return [line.rstrip("\n").split("\t") for line in file if line.strip()]
    raise InputError(f"there is no {prefix}{stems[0]}.tsv beside {matrix.name}; put it there")
