"""GenePattern's formats: GCT 1.2 and 1.3 matrices, and the first lines of a CLS file."""

from __future__ import annotations

import re
from collections.abc import Iterator

from gpuclust.errors import InputError
from gpuclust.io.readers.layout.columns import Wanted
from gpuclust.io.readers.layout.rows import declared_layout
from gpuclust.io.readers.table import Table, read_table, take_head
from gpuclust.io.readers.text import Row


def read_gct(rows: Iterator[Row], wanted: Wanted) -> Table:
    """A GCT file's table, checked against the sizes on its second line."""
    version, sizes = next(rows).cells[0], next(rows, Row(2, "")).text.split()
    expected = 2 if version == "#1.2" else 4
    if len(sizes) != expected or not all(re.fullmatch(r"[0-9]{1,9}", size) for size in sizes):
        raise InputError(f"line 2 of a GCT {version[1:]} file must hold {expected} whole numbers")
    genes, samples, other_columns, annotation_rows = [*map(int, sizes), 1, 0][:4]
    head = take_head(rows, annotation_rows + 12)
    if len(head) < annotation_rows + 2:
        raise InputError("this GCT file ends before its values begin; it may be cut short")
    layout = declared_layout(head, other_columns, annotation_rows)
    table = read_table(head, rows, layout, wanted)
    if table.values.shape != (genes, samples):
        raise InputError(
            f"line 2 promises {genes:,} genes and {samples:,} samples, but the table has "
            f"{len(table.rows):,} and {len(table.columns):,}; correct line 2 if you edited the "
            "table, or else download it again"
        )
    return table


def is_cls(lines: list[str]) -> bool:
    """Whether a file that starts with `lines` is a CLS file."""
    sized = len(lines) > 1 and re.fullmatch(r"\d{1,9}\s+\d{1,9}\s+1", lines[0].strip())
    return bool(sized and lines[1].startswith("#"))
