"""Reading an expression matrix, in whichever format it comes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from gpuclust.data.matrix import Matrix, as_matrix
from gpuclust.data.names import as_text
from gpuclust.errors import InputError
from gpuclust.io.readers.folder import read_folder
from gpuclust.io.readers.gct import is_cls, read_gct
from gpuclust.io.readers.geo import read_geo
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.layout.genes import naming_column
from gpuclust.io.readers.layout.names import matching
from gpuclust.io.readers.layout.rows import find_layout, with_header
from gpuclust.io.readers.parquet import frame_rows, parquet_frame, read_parquet
from gpuclust.io.readers.single_cell import read_10x, read_h5ad
from gpuclust.io.readers.table import read_table, take_head
from gpuclust.io.readers.text import SEPARATORS, FilePath, Row, delimited_rows, open_text, reading
from gpuclust.io.readers.tidy import tidy
from gpuclust.io.readers.workbook import sheet_rows
from gpuclust.runtime.execution import running

_BINARY = {
    ".h5": "10x",
    ".h5ad": "h5ad",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}
_UNSUPPORTED = {
    (".xls", ".ods", ".numbers"): "save the sheet as .xlsx or .csv",
    (".rds", ".rda", ".rdata"): "save the matrix from R with write.csv",
    (".hdf5", ".loom", ".gctx"): "convert it to h5ad, or give Cell Ranger's matrix folder",
    (".zip", ".tar", ".tgz"): "unpack the archive and give the matrix inside it",
    (".cel", ".idat", ".bam", ".fastq"): "it is raw data, so give a matrix of expression values",
}


@dataclass(frozen=True)
class Source:
    """A matrix as it was read.

    Attributes
    ----------
    data : Matrix
        What the analyses take. It stays sparse if the file is, and brings along the notes and
        the annotations, which become the run's first steps and its default labels.
    format : str
    """

    data: Matrix
    format: str

    @property
    def matrix(self) -> pd.DataFrame:
        """The values as a dense DataFrame of samples x genes."""
        return self.data.to_frame()

    @property
    def annotations(self) -> pd.DataFrame | None:
        """What the file itself says about each sample."""
        return self.data.annotations

    @property
    def notes(self) -> list[str]:
        """What was set aside or renamed, as sentences."""
        return list(self.data.notes)


@dataclass(frozen=True)
class Opened:
    """The rows of a file that has rows, and what kind of file it turned out to be."""

    format: str
    rows: Iterator[Row]
    separator: str = "\t"
    notes: tuple[str, ...] = ()


def read_matrix(
    path: FilePath,
    *,
    samples_in_rows: bool | None = None,
    samples: str | None = None,
    gene_column: str | None = None,
    layer: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Read an expression matrix.

    Parameters
    ----------
    path : str or path
        Delimited text, xlsx, GCT, a GEO series matrix, PCL, CDT, Parquet, h5ad, a 10x folder or
        .h5 file, or a folder with one file for each sample.
    samples_in_rows : bool, optional
        Files have genes in rows, and one that plainly does not is refused. True reads each row as
        a sample; False insists that each is a gene.
    samples : str, optional
        The columns (or a folder's files) that are samples, as a glob such as ``"LFQ*"``, a part
        of their names or a regular expression. By default their names and values decide.
    gene_column : str, optional
        The column that names the genes. By default it is the first that identifies the rows.
    layer : str, optional
        The layer of an h5ad file to read instead of `X`.
    sheet : str, optional
        The sheet of a workbook. Needed when several are of a similar size.
    decimal : {".", ","}, optional
        The decimal mark. Needed when the numbers leave it in doubt, as ``1,234`` does.
    encoding : str
        Of a text file.

    Returns
    -------
    DataFrame of shape (samples, genes)
        float64, with NaN for missing values. The genes' symbols travel in its ``attrs``.
        `read_source` also tells what was set aside.
    """
    source = read_source(
        path,
        samples_in_rows=samples_in_rows,
        samples=samples,
        gene_column=gene_column,
        layer=layer,
        sheet=sheet,
        decimal=decimal,
        encoding=encoding,
    )
    with reading(path):
        return source.matrix


def read_source(
    path: FilePath,
    *,
    samples_in_rows: bool | None = None,
    samples: str | None = None,
    gene_column: str | None = None,
    layer: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> Source:
    """Read a matrix with its format, notes and sample annotations. See `read_matrix`."""
    for name, value in {"samples": samples, "gene_column": gene_column}.items():
        if not isinstance(value, str | None):
            raise InputError(f"{name} must be one string, not {value!r}")
    wanted = Wanted(samples_in_rows, samples, gene_column, sheet, decimal, encoding)

    def read_one(file: Path, column: str | None) -> Matrix:
        one = replace(wanted, samples_in_rows=False, samples=column)
        return _read_file(file, one, alone=True).data

    with reading(path) as file, running():
        kind = format_by_name(file)
        if layer is not None and kind != "h5ad":
            raise InputError("only an h5ad file has layers; leave out --layer")
        if kind == "h5ad":
            return Source(_from_anndata(read_h5ad(file), wanted, layer), kind)
        if kind == "folder":
            return Source(read_folder(file, samples, read_one), "one file for each sample")
        return _read_file(file, wanted)


def _read_file(file: Path, wanted: Wanted, alone: bool = False) -> Source:
    kind, upright = format_by_name(file), replace(wanted, samples_in_rows=False)
    if kind == "10x":
        return Source(tidy(read_10x(file), upright, declared=True), kind)
    if kind == "Parquet":
        return Source(tidy(read_parquet(file, wanted), wanted, alone=alone), kind)
    with open_rows(file, wanted.sheet, wanted.encoding) as opened:
        if opened.format == "CLS":
            raise InputError("this is a CLS file of classes, not a matrix; give it as --labels")
        if opened.format == "GEO series matrix":
            return Source(tidy(read_geo(opened.rows), upright, declared=True), opened.format)
        if opened.format.startswith("GCT"):
            table = read_gct(opened.rows, wanted)
            return Source(tidy(table, wanted, declared=True, alone=alone), opened.format)
        head = with_header(take_head(opened.rows))
        table = read_table(head, opened.rows, find_layout(head, wanted), wanted, opened.separator)
        table = replace(table, notes=[*opened.notes, *table.notes])
        return Source(tidy(table, wanted, alone=alone), opened.format)


def _from_anndata(data: Any, wanted: Wanted, layer: str | None) -> Matrix:
    if wanted.gene_column is not None:
        var = data.var.assign(**{data.var.index.name or "index": data.var_names})
        title = naming_column(dict(var.items()), wanted.gene_column)
        data.var = var.set_axis(as_text(pd.Index(var[title])).rename(None))
    if wanted.samples is not None:
        data = data[matching(list(data.obs_names), wanted.samples)]
    return as_matrix(data, layer=layer)


def format_by_name(path: Path) -> str | None:
    """The format of a file that is not a table of text."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.is_dir():
        return "10x" if any(path.glob("*.mtx*")) else "folder"
    if path.suffix.lower() == ".xls":  # many programs give this name to text
        with path.open("rb") as file:
            if b"\0" not in file.read(1024):
                return None
    for endings, remedy in _UNSUPPORTED.items():
        if path.suffix.lower() in endings and path.is_file():
            raise InputError(f"{path.suffix} files cannot be read; {remedy}")
    return "10x" if ".mtx" in suffixes[-2:] else _BINARY.get(path.suffix.lower())


@contextmanager
def open_rows(path: Path, sheet: str | None, encoding: str) -> Iterator[Opened]:
    """The rows of a text, Excel or Parquet file."""
    kind = format_by_name(path)
    if kind == "xlsx":
        sheet_cells, notes = sheet_rows(path, sheet)
        yield Opened(kind, iter(sheet_cells), notes=tuple(notes))
    elif sheet is not None:
        raise InputError("only an Excel workbook has sheets; leave out --sheet")
    elif kind == "Parquet":
        yield Opened(kind, iter(frame_rows(parquet_frame(path))))
    else:
        with open_text(path, encoding) as file:
            rows, separator = delimited_rows(file)
            first = list(islice(rows, 2))
            start = first[0].cells[0] if first else ""
            kind = f"{SEPARATORS[separator]}-separated text"
            if start.startswith(("!Series_", "!Sample_")):
                kind = "GEO series matrix"
            elif start in ("#1.2", "#1.3"):
                kind = f"GCT {start[1:]}"
            elif is_cls([row.text for row in first]):
                kind = "CLS"
            elif start.startswith(("^DATABASE", "^SERIES")):
                raise InputError(
                    "this is GEO's SOFT format; download the series matrix file instead"
                )
            yield Opened(kind, chain(first, rows), separator)
