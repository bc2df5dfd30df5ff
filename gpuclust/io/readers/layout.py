"""Finding, from a table's first rows, its header, its ids, its values and its annotations."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np

from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.io.readers.cells import EMPTY, NUMBER, TEXT, cell_kinds
from gpuclust.io.readers.columns import Columns
from gpuclust.io.readers.text import Row
from gpuclust.phrases import counted, listed

ONE_SAMPLE = "merge the files of all samples into one table, a column for each, and give that"


@dataclass(frozen=True)
class Layout:
    """Where things are. Columns are positions in `names`, and `body` a position in the head."""

    names: list[str]
    id_column: int | None
    value_columns: np.ndarray
    other_columns: list[int]
    body: int
    annotation_rows: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    guessed_columns: list[int] = field(default_factory=list)


def declared_layout(head: list[Row], other_columns: int, annotation_rows: int) -> Layout:
    """The layout of a format that states it: a header, then so many rows and columns of text."""
    names = head[0].cells
    while len(names) > 1 and not names[-1]:
        names.pop()
    rows = {row.cells[0]: _padded(row.cells, len(names)) for row in head[1 : 1 + annotation_rows]}
    others = list(range(1, min(len(names), 1 + other_columns)))
    values = np.arange(1 + other_columns, len(names))
    return Layout(names, 0, values, others, 1 + annotation_rows, rows)


def find_layout(head: list[Row], samples_in_rows: bool, header_first: bool = False) -> Layout:
    """The layout of a table that people or their programs wrote freely."""
    if not head:
        raise InputError("the file is empty")
    widths = np.array([row.text.count("\t") + 1 for row in head])
    grid = np.array([_padded(row.cells, widths.max()) for row in head], dtype=object)
    kinds = cell_kinds(grid.ravel().tolist()).reshape(grid.shape)
    comment = np.array([row.is_comment for row in head])
    with_numbers = ~comment & (kinds == NUMBER).any(axis=1)
    # A row with a cell too many is refused later, by its line, and must not shape the table.
    usual = int(np.median(widths[with_numbers][-50:]) + 0.5) if with_numbers.any() else 0
    numeric = _numeric_columns(kinds[with_numbers, :usual])
    if not numeric.size:
        raise InputError(
            f"found no rows of numbers (line {head[0].number} starts {head[0].cells[0][:40]!r}); "
            "expected a header of sample names, then a row of values for each gene"
        )
    _refuse_one_sample(grid, kinds)
    header, short = (
        (0, False) if header_first else _find_header(head, grid, kinds[:, :usual], numeric)
    )
    names = _padded([""] * short + head[header].cells, max(usual, widths[header]))

    above = [at for at in range(header) if len(numeric) > 2 and EMPTY not in kinds[at, numeric]]
    body = header + 1
    while body < len(head) and (comment[body] or _annotates(grid[body, 0], kinds[body, numeric])):
        body += 1
    annotation_rows = {
        grid[at, 0] or f"line {head[at].number}": grid[at].tolist()
        for at in (*above, *range(header + 1, body))
        if not comment[at]
    }
    data = body + np.flatnonzero(~comment[body:])
    if not data.size:
        raise InputError(f"there are no values below the header on line {head[header].number}")
    columns = Columns(names, grid[data], kinds[data], samples_in_rows)
    if unnamed := [column for column in columns.values if not names[column]]:
        raise InputError(
            f"line {head[header].number}: the header has no name for column {unnamed[0] + 1}; "
            "name it or remove the column"
        )
    notes = []
    if skipped := header - len(above):
        notes.append(f"Skipped {counted(skipped, 'line')} above the header.")
    if annotation_rows:
        notes.append(f"Set aside rows of annotation: {listed(list(annotation_rows))}.")
    if columns.ids is not None and columns.numeric[columns.ids] and names[columns.ids]:
        notes.append(f"Took the numbers under {names[columns.ids]!r} as the ids of the rows.")
    used = max([columns.ids or 0, *columns.values, *columns.annotations]) + 1
    values = np.array(columns.values, int)
    return Layout(
        names[:used],
        columns.ids,
        values,
        columns.annotations,
        body,
        annotation_rows,
        notes,
        columns.guessed,
    )


def _numeric_columns(kinds: np.ndarray) -> np.ndarray:
    """The columns that hold numbers in the rows that are richest in them, but for ids."""
    numbers = kinds == NUMBER
    rows = 2 * numbers.sum(axis=1) >= numbers.sum(axis=1).max(initial=0)
    numeric = np.flatnonzero(numbers[rows].sum(axis=0) > (kinds[rows] == TEXT).sum(axis=0))
    return numeric[numeric > 0]


def _refuse_one_sample(grid: np.ndarray, kinds: np.ndarray) -> None:
    if grid[0, 0] == "N_unmapped":
        raise InputError(
            "these are STAR's gene counts for one sample (the three columns are choices of "
            f"strand, not samples); {ONE_SAMPLE}"
        )
    if grid.shape[1] == 2 and kinds[0].tolist() == [TEXT, NUMBER]:
        raise InputError(f"these are the counts of one sample, as HTSeq writes them; {ONE_SAMPLE}")
    for tool, mark in {
        "salmon": "NumReads",
        "kallisto": "est_counts",
        "RSEM": "expected_count",
    }.items():
        if mark in grid[0]:
            raise InputError(f"this is {tool}'s output for one sample; {ONE_SAMPLE}")


def _find_header(
    head: list[Row], grid: np.ndarray, kinds: np.ndarray, numeric: np.ndarray
) -> tuple[int, bool]:
    """The header's position, and whether it lacks a field for the ids, as R writes it.

    Of the rows that span the table before its numbers begin, the header is the first that is no
    comment, has distinct names, and starts with a word such as "gene", in that order of need.
    """
    last = int(np.flatnonzero((kinds[len(kinds) // 2 :] != EMPTY).any(axis=0)).max(initial=0))
    candidates: list[tuple[tuple[bool, ...], int]] = []
    for at, (row, cells, kind) in enumerate(zip(head, grid, kinds, strict=True)):
        titled = headings.names_identifiers(cells[0])
        short = bool(kind[0] != EMPTY and kind[last] == EMPTY and kind[last - 1] != EMPTY)
        # A gene whose last value is missing has an empty last cell too, but it has that cell.
        short &= not titled and (row.text.count("\t") < last or NUMBER not in kind[1:])
        names, kind = cells[numeric - short], kind[numeric - short]
        about_samples = headings.describes_samples(cells[0]) and TEXT not in kind
        if (kind != EMPTY).mean() < 0.6 or about_samples:
            continue
        of_numbers = (kind == NUMBER).sum() > (kind == TEXT).sum() or TEXT not in kind
        corner = "" if short else cells[0]
        if not of_numbers or titled or (not candidates and _numbered(names, corner)):
            distinct = len(set(names) - {""}) == len(names)
            candidates.append(((not row.is_comment or titled, distinct, titled, not short), at))
        if of_numbers and not row.is_comment:
            break
    if not candidates:
        raise InputError(
            f"line {head[at].number}: values begin before any header; add a first line that names "
            "the columns (if the names are numbers, call the first column 'gene')"
        )
    merit, at = max(candidates, key=lambda candidate: candidate[0])
    return at, not merit[-1]


def _numbered(names: np.ndarray, corner: str) -> bool:
    """Whether a row of numbers is a header: it has no id, or is time points, or counts up."""
    if corner.lower() in ("", "time", "day", "hour", "dose"):
        return True
    counting = [str(start + step) for start in (0, 1) for step in range(len(names))]
    in_order = names.tolist() in (counting[: len(names)], counting[len(names) :])
    return in_order and len(names) > 3 and not re.search(r"\d", corner)


def _annotates(name: str, kinds: np.ndarray) -> bool:
    """Whether a row below the header gives classes or units rather than a gene's values."""
    words = not name or 2 * (kinds == TEXT).sum() > min(len(kinds), 2)
    return (words and NUMBER not in kinds) or headings.describes_samples(name)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))
