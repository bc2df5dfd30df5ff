"""Reading what is known about samples: a table, a CLS file, or a matrix file's own metadata."""

from __future__ import annotations

import re
from collections import Counter

import pandas as pd

from gpuclust.data.labels import plain_labels
from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.io.readers.gct import read_gct
from gpuclust.io.readers.geo import read_metadata
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.matrices import format_by_name, open_rows
from gpuclust.io.readers.single_cell import read_h5ad
from gpuclust.io.readers.table import annotation_frame
from gpuclust.io.readers.text import FilePath, Row, reading
from gpuclust.phrases import counted, listed

IN_ORDER = "The labels have no sample names, so they were taken in the order of the matrix."


def read_labels(
    path: FilePath, *, sheet: str | None = None, encoding: str = "utf-8"
) -> pd.DataFrame:
    """Read the labels of samples.

    Parameters
    ----------
    path : str or path
        A table (text, xlsx or Parquet) with a row for each sample and any number of columns; a
        CLS file; or a GEO series matrix, GCT 1.3 or h5ad file, for its sample metadata.
    sheet, encoding
        As for `read_matrix`.

    Returns
    -------
    DataFrame
        Indexed by sample name, with NaN for unknown values. Labels without names (CLS, or a
        single column) have a plain row count, and are taken in the matrix's order.
    """
    with reading(path) as file:
        if format_by_name(file) == "h5ad":
            return read_h5ad(file).obs
        with open_rows(file, sheet, encoding) as opened:
            if opened.format == "CLS":
                return _read_cls([row.text for row in opened.rows])
            if opened.format == "GEO series matrix":
                about = read_metadata(opened.rows)[0]
                return _frame(about, about.pop("geo_accession", []))
            if opened.format.startswith("GCT"):
                table = read_gct(opened.rows, Wanted())
                return _frame(table.about_columns, table.columns)
            rows = list(opened.rows)
            if rows and rows[0].text.strip().lower() == "#numeric":
                return _read_numeric_cls(rows[1:])
            return _label_table(rows)


def _read_cls(lines: list[str]) -> pd.DataFrame:
    """The classes of a CLS file, in the order of the matrix's samples: it has no names."""
    samples, count, _ = map(int, lines[0].split())
    names, labels = lines[1].lstrip("#").split(), " ".join(lines[2:]).split()
    found = list(dict.fromkeys(labels))
    if len(labels) != samples or len(names) != count or len(found) > count:
        raise InputError(
            f"line 1 promises {samples:,} samples in {count:,} classes, but {len(names):,} classes "
            f"are named and {len(labels):,} samples are put in {len(found):,}; make them agree"
        )
    # Labels are the names, or their numbers from 0, or else symbols in order of first appearance.
    meanings = [names, [str(number) for number in range(count)], found]
    symbols = next(symbols for symbols in meanings if set(found) <= set(symbols))
    frame = pd.DataFrame({"class": [names[symbols.index(label)] for label in labels]}, dtype=object)
    notes = [IN_ORDER]
    if moved := [label for at, label in enumerate(found) if symbols.index(label) != at]:
        ours, theirs = names[symbols.index(moved[0])], names[found.index(moved[0])]
        rule = "by its name" if symbols is names else "by its number, as GenePattern does"
        notes.append(
            f"The CLS file's label {moved[0]!r} was read {rule}, so it means {ours!r}. GSEA gives "
            f"out the names of line 2 in order of first appearance, and would read {theirs!r}."
        )
    frame.attrs["notes"] = notes
    return frame


def _read_numeric_cls(rows: list[Row]) -> pd.DataFrame:
    """The measurements of a CLS file: each is a line with ``#`` and its name, then its values."""
    profiles: dict[str, list[str]] = {}
    for row in rows:
        if row.is_comment:
            name = " ".join(row.text[1:].split())
            if name in profiles:
                raise InputError(
                    f"line {row.number}: a second profile is named {name!r}; rename it"
                )
            profiles[name] = []
        elif profiles:
            profiles[name] += row.text.split()
        else:
            raise InputError(f"line {row.number}: these values need a line with # and a name above")
    sizes = sorted({len(values) for values in profiles.values()}) or [0]
    if len(sizes) > 1 or not sizes[0]:
        raise InputError(
            f"its profiles have {' or '.join(map(str, sizes))} values; give each a value for every "
            "sample"
        )
    return _frame(profiles, None)


def _label_table(rows: list[Row]) -> pd.DataFrame:
    # cBioPortal describes its columns in comments, and QIIME starts its header with "#".
    rows = [r for r in rows if not r.is_comment or r.cells[0].lower() in ("#sampleid", "#sample")]
    if len(rows) < 2:
        raise InputError("there are no labels; expected a header, then a row for each sample")
    ends = [max((at + 1 for at, cell in enumerate(row.cells) if cell), default=0) for row in rows]
    width = max(Counter(ends).items(), key=lambda item: (item[1] > len(rows) / 4, item[0]))[0]
    start = _header_position(rows, ends, width)
    header, *body = (row.cells for row in rows[start:])
    body = [cells for cells in body if cells != header]
    if ends[start] == width - 1 and header[0] and not headings.names_identifiers(header[0]):
        header = ["", *header]
    for row, end in zip(rows[start + 1 :], ends[start + 1 :], strict=True):
        if end > max(len(header), width):
            raise InputError(
                f"line {row.number} has {counted(end, 'field')}, but the header has "
                f"{len(header)}; look for a stray separator"
            )
    width = max(ends[start:])
    columns = [[(row[at:] or [""])[0] for row in (header, *body)] for at in range(width)]
    columns = [column for column in columns if any(column)]
    if len(columns) == 1:
        return _frame({columns[0][0]: columns[0][1:]}, None)
    naming = [column for column in columns if headings.names_samples(column[0])]
    names = columns.pop(columns.index(naming[0]) if naming else 0)
    if not any(names[1:]):
        raise InputError(f"the column {names[0]!r} is empty; fill in the names of the samples")
    if not naming and names[0] and _starts_with_a_sample(names, columns):
        names = ["", *names]
        columns = [[f"label {at}" if at > 1 else "label", *c] for at, c in enumerate(columns, 1)]
    titles = [column[0] or f"column {at}" for at, column in enumerate(columns, 2)]
    if repeated := [title for title, count in Counter(titles).items() if count > 1]:
        raise InputError(f"several columns are called {listed(repeated)}; give each its own name")
    about = {title: _plain_numbers(cells[1:]) for title, cells in zip(titles, columns, strict=True)}
    # R and pandas number the rows of a table in a column that has no title.
    numbering = not names[0] and all(map(str.isdecimal, names[1:]))
    frame = _frame(about, names[1:]).rename_axis(names[0] or (None if numbering else "sample"))
    return frame.drop(index="", errors="ignore")


def _starts_with_a_sample(names: list[str], columns: list[list[str]]) -> bool:
    """With no header, the first row's classes, or its name with other numbers, come again below."""
    first, *shapes = (re.sub(r"\d+", "0", name) for name in names)
    return ("0" in first and first in shapes) or all(column[0] in column[1:] for column in columns)


def _plain_numbers(cells: list[str]) -> list[str]:
    """Batch 2 is the same batch when pandas writes it 2.0."""
    whole = re.compile(r"[0-9]{1,9}\.0+|[0-9]\.?[0-9]*[eE][-+]0[0-9]")
    return [f"{float(cell):.15g}" if whole.fullmatch(cell) else cell for cell in cells]


def _header_position(rows: list[Row], ends: list[int], width: int) -> int:
    """The first row that names the column of samples, or else the first that spans the table."""
    for at, row in enumerate(rows[:-1][:30]):
        if ends[at] >= width and any(map(headings.names_samples, row.cells)):
            return at
    for at, row in enumerate(rows[:-1]):
        title = ends[at] < width and ends[at] == 1 and (" " in row.cells[0] or "=" in row.text)
        title |= (
            ends[at] < width and ends[at] == 1 and headings.names_identifiers(rows[at + 1].cells[0])
        )
        if ends[at] >= width - 1 and not title and not row.cells[0].endswith(":"):
            return at
    raise InputError("there are no labels; expected a header, then a row for each sample")


def _frame(about: dict[str, list[str]], samples: list[str] | None) -> pd.DataFrame:
    if samples is None:
        index = pd.RangeIndex(len(next(iter(about.values()))))
    else:
        index = pd.Index(samples, dtype=object, name="sample")
    frame = annotation_frame({k: v for k, v in about.items() if len(v) == len(index)}, index)
    if frame is None or frame.empty:
        raise InputError("it says nothing about its samples; give a table of labels instead")
    frame = plain_labels(frame)
    if samples is None:
        frame.attrs["notes"] = [IN_ORDER]
    return frame
