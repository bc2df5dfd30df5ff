"""Finding, from a table's first rows, its header, its ids, its values and its annotations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.io.readers.cells import EMPTY, MISSING, NUMBER, TEXT, cell_kinds
from gpuclust.io.readers.layout.columns import Columns, Wanted
from gpuclust.io.readers.layout.names import CHOOSE
from gpuclust.io.readers.text import Row
from gpuclust.phrases import counted, listed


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
    doubts: dict[str, bool] = field(default_factory=dict)


def declared_layout(head: list[Row], other_columns: int, annotation_rows: int) -> Layout:
    """The layout of a format that states it: a header, then so many rows and columns of text."""
    names = head[0].cells
    while len(names) > 1 and not names[-1]:
        names.pop()
    rows = {row.cells[0]: _padded(row.cells, len(names)) for row in head[1 : 1 + annotation_rows]}
    others = list(range(1, min(len(names), 1 + other_columns)))
    values = np.arange(1 + other_columns, len(names))
    return Layout(names, 0, values, others, 1 + annotation_rows, rows)


def with_header(head: list[Row]) -> list[Row]:
    """`head`, below a header of ours if it is one sample's counts, which often come without."""
    rows = [row.text.split("\t", 9)[:9] for row in head if not row.is_comment][:12]
    if rows and rows[0][0] == "N_unmapped" and len(rows[0]) == 4:
        return [Row(0, "gene\tunstranded\tstranded_first\tstranded_second"), *head]
    kinds = [cell_kinds([cell.strip() for cell in row[1:]]) for row in rows]
    numeric = {int(column) for kind in kinds for column in np.flatnonzero(kind == NUMBER)}
    narrow = all(len(row) < 9 for row in rows)
    if (
        narrow
        and len(numeric) == 1
        and kinds[0][min(numeric) :][:1].tolist() in ([NUMBER], [MISSING])
    ):
        return [Row(0, "gene\t" + "\t" * min(numeric) + "count"), *head]
    return head


def find_layout(head: list[Row], wanted: Wanted, header_first: bool = False) -> Layout:
    """The layout of a table that people or their programs wrote freely."""
    if not head:
        raise InputError("the file is empty")
    widths = np.array([row.text.count("\t") + 1 for row in head])
    grid = np.array([_padded(row.cells, widths.max()) for row in head], dtype=object)
    kinds = cell_kinds(grid.ravel().tolist()).reshape(grid.shape)
    comment = np.array([row.is_comment for row in head])
    with_numbers = ~comment & (kinds == NUMBER).any(axis=1)
    _mark_missing_word(grid, kinds, with_numbers)
    # A row with a cell too many is refused later, by its line, and must not shape the table.
    usual = int(np.median(widths[with_numbers][-50:]) + 0.5) if with_numbers.any() else 0
    numeric = _numeric_columns(kinds[with_numbers, :usual])
    if not numeric.size:
        raise InputError(
            f"found no rows of numbers (line {head[0].number} starts {head[0].cells[0][:40]!r}); "
            "expected a header of sample names, then a row of values for each gene"
        )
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
    tiers = _tiers(names, grid, numeric, [at for at in (header + 1, header - 1) if 0 <= at < body])
    in_full = [" ".join(filter(None, parts)) for parts in zip(*tiers, strict=True)]
    columns = Columns(in_full, grid[data], kinds[data], wanted)
    if not columns.values:
        raise InputError(
            f"none of the columns {listed([name for name in names if name], 12)} holds a sample's "
            f"values; give the table of expression values, or {CHOOSE}"
        )
    distinct = (
        tier for tier in tiers if len({tier[c] for c in columns.values}) == len(columns.values)
    )
    of_samples, names = next(distinct, names), in_full
    doubts = columns.choice.doubts
    doubts = {of_samples[c]: doubts[name] for c, name in enumerate(in_full) if name in doubts}
    for column in columns.values:
        names[column] = of_samples[column]
    for column in columns.annotations:
        names[column] = names[column] or (grid[above[-1], column] if above else "")
    if unnamed := [column for column in columns.values if not names[column]]:
        raise InputError(
            f"line {head[header].number}: the header has no name for column {unnamed[0] + 1}; "
            "name it or remove the column"
        )
    notes = list(columns.choice.notes)
    if skipped := header - len(above):
        notes.append(f"Skipped {counted(skipped, 'line')} above the header.")
    if annotation_rows:
        notes.append(f"Set aside rows of annotation: {listed(list(annotation_rows))}.")
    values, others = np.array(columns.values, int), columns.annotations
    return Layout(names, columns.ids, values, others, body, annotation_rows, notes, doubts)


def _mark_missing_word(grid: np.ndarray, kinds: np.ndarray, rows: np.ndarray) -> None:
    """Count as missing the word that stands among numbers in several rows and columns."""
    among = (kinds == TEXT) & rows[:, None] & (kinds[rows] == NUMBER).any(axis=0)
    among[:, 0] = False
    for word, _ in Counter(grid[among].tolist()).most_common(1):
        if is_widespread(*np.nonzero(among & (grid == word))):
            kinds[grid == word] = MISSING


def is_widespread(rows: Iterable[int], columns: Iterable[int]) -> bool:
    """Whether a word in these cells stands for a missing value, and is not a slip."""
    return len(set(rows)) > 1 and len(set(columns)) > 1


def _tiers(
    names: list[str], grid: np.ndarray, numeric: np.ndarray, beside: list[int]
) -> list[list[str]]:
    """The header and, if its names repeat, the row `beside` it that tells them apart.

    One gives the samples and the other their measures. A merged cell is filled only at its left.
    """
    named = [column for column in numeric if names[column]]
    if len({names[column] for column in named}) < len(named):
        for at in beside:
            cells: list[str] = grid[at, 1 : len(names)].tolist()
            tier = list(accumulate(["", *cells], _or_left))
            if len({(names[column], tier[column]) for column in named}) == len(named):
                return [names, tier]
    return [names]


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _numeric_columns(kinds: np.ndarray) -> np.ndarray:
    """The columns that hold numbers in the rows that are richest in them, but for ids."""
    numbers = kinds == NUMBER
    rows = 2 * numbers.sum(axis=1) >= numbers.sum(axis=1).max(initial=0)
    counts = numbers[rows].sum(axis=0)
    strays = counts.max(initial=0) / 10
    numeric = np.flatnonzero(counts > np.maximum((kinds[rows] == TEXT).sum(axis=0), strays))
    return numeric[numeric > 0]


def _find_header(
    head: list[Row], grid: np.ndarray, kinds: np.ndarray, numeric: np.ndarray
) -> tuple[int, bool]:
    """The header's position, and whether it lacks a field for the ids, as R writes it.

    Of the rows that span the table before its numbers begin, the header is the first that is no
    comment, has distinct names, and starts with a word such as "gene", in that order of need.
    """
    filled = (kinds[len(kinds) // 2 :] != EMPTY).sum(axis=0)
    last = int(np.flatnonzero(filled > filled.max() / 4).max(initial=0))
    candidates: list[tuple[tuple[bool, ...], int]] = []
    for at, (row, cells, kind) in enumerate(zip(head, grid, kinds, strict=True)):
        titled = headings.names_identifiers(cells[0])
        short = bool(kind[0] != EMPTY and kind[last] == EMPTY and kind[last - 1] != EMPTY)
        short &= last in numeric or kinds[-1, 0] != NUMBER  # or else the ids come last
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
