"""Which column names a table's genes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.io.readers.cells import TEXT, cell_kinds
from gpuclust.phrases import listed


def naming_column(columns: Mapping[str, Sequence[str]], wanted: str | None) -> str:
    """The title of `wanted`, or else of the first of `columns` that identifies the rows."""
    first = next(iter(columns))
    if wanted is not None:
        found = [title for title in columns if title.lower() == wanted.lower()]
        if not found:
            raise InputError(
                f"there is no column {wanted!r} to name the genes; give --gene-column one of "
                f"{listed(list(columns), 12)}"
            )
        return wanted if wanted in found else found[0]
    is_fact = headings.describes_genes(first) and not headings.names_identifiers(first)
    if len(columns) == 1 or (not is_fact and _identifies(columns[first])):
        return first
    titled = [title for title in columns if headings.names_identifiers(title)]
    wordy = [
        title
        for title, cells in columns.items()
        if not headings.describes_genes(title) and (cell_kinds(cells[:100]) == TEXT).mean() > 0.5
    ]
    return next((title for title in titled + wordy if _identifies(columns[title])), first)


def is_long(columns: Mapping[str, Sequence[str]]) -> bool:
    """Whether each row is one gene in one sample: two columns that repeat span a grid of them."""
    rows = len(next(iter(columns.values())))
    sizes = {title: len(set(cells)) for title, cells in columns.items()}
    repeating = [title for title, size in sizes.items() if 2 <= size <= rows / 2]
    return any(
        rows <= sizes[one] * sizes[other] <= 2 * rows
        and len(set(zip(columns[one], columns[other], strict=True))) == rows
        for at, one in enumerate(repeating)
        for other in repeating[:at]
    )


def _identifies(cells: Sequence[str]) -> bool:
    return 2 * len(set(cells) - {""}) > len(cells)
