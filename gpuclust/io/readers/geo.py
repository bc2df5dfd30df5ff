"""GEO series matrix files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpuclust.errors import InputError
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.layout.rows import declared_layout
from gpuclust.io.readers.table import Table, read_table, take_head
from gpuclust.io.readers.text import Row

_DESCRIPTIVE = ("title", "source_name", "organism", "platform_id", "instrument_model")


def read_metadata(rows: Iterator[Row]) -> tuple[dict[str, list[str]], list[str]]:
    """Read up to the table. Gives what is known about each sample, and the supplementary files."""
    about: dict[str, list[str]] = {}
    files: list[str] = []
    for row in rows:
        key, *cells = row.cells
        field = key.removeprefix("!Sample_").removesuffix("_ch1")
        if key == "!series_matrix_table_begin":
            return about, files
        if key == "!Series_supplementary_file" and cells:
            files.append(cells[0].rpartition("/")[2])
        elif field in (*_DESCRIPTIVE, "geo_accession"):
            about[field] = cells
        elif field.startswith("characteristics"):
            # Samples list their characteristics in any order, so each cell names its own column.
            for sample, cell in enumerate(cells):
                name, _, value = cell.partition(":") if ":" in cell else (field, "", cell)
                name += " (channel 2)" * field.endswith("_ch2")
                column = about.setdefault(name.strip(), [""] * len(cells)) if cell else []
                if sample < len(column):
                    column[sample] = "; ".join(filter(None, (column[sample], value.strip())))
    raise InputError("this GEO series matrix ends before its table begins; download it again")


def read_geo(rows: Iterator[Row]) -> Table:
    """The table of a series matrix, with its samples' characteristics."""
    about, files = read_metadata(rows)
    table_rows = _until_end(rows)
    head = take_head(table_rows)
    if len(head) < 2:
        file = f" ({files[0]})" if files else ""
        raise InputError(
            "this GEO series matrix describes its samples but has no table of values, as is usual "
            f"for RNA-seq; download the series' supplementary file{file} and give that as the "
            "matrix, with this file as --labels"
        )
    table = read_table(head, table_rows, declared_layout(head, 0, 0), Wanted())
    if about.pop("geo_accession", table.columns)[: len(table.columns)] != table.columns:
        raise InputError("the table's samples are not those that it describes; download it again")
    count = len(table.columns)
    return replace(table, about_columns={k: v[:count] for k, v in about.items() if len(v) >= count})


def _until_end(rows: Iterator[Row]) -> Iterator[Row]:
    for row in rows:
        if row.text.startswith("!series_matrix_table_end"):
            return
        yield row
    raise InputError(
        "this GEO series matrix is cut short, as its table never ends; download it again"
    )
