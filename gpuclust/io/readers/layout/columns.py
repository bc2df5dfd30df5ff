"""Telling a table's columns apart: its ids, its values and its annotations."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from gpuclust.io.readers import headings
from gpuclust.io.readers.cells import EMPTY, NUMBER, TEXT
from gpuclust.io.readers.layout.names import Choice, choose_samples, stem

_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*")


@dataclass(frozen=True)
class Wanted:
    """What the user has said about a table. See `read_matrix`."""

    samples_in_rows: bool | None = None
    samples: str | None = None
    gene_column: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"


class Columns:
    """The role of each column, judged by its name and its cells in the first rows of values.

    Attributes
    ----------
    ids : int or None
        The first column that may name the rows.
    values, annotations : list of int
    choice : Choice
    """

    def __init__(
        self, names: list[str], cells: np.ndarray, kinds: np.ndarray, wanted: Wanted
    ) -> None:
        self.names, self.cells, self.kinds = names, cells, kinds
        self.texts, self.numbers = (kinds == TEXT).sum(axis=0), (kinds == NUMBER).sum(axis=0)
        self.filled = (kinds != EMPTY).sum(axis=0)
        self.numeric = self.numbers > self.texts
        used = [column for column, name in enumerate(names) if name or not self._is_spacer(column)]
        self.stems = Counter(stem(names[column]) for column in used if self.numeric[column])

        naming = wanted.gene_column and wanted.gene_column.lower()
        rest = used if self._holds_values(used[0]) else used[1:]
        rest = [column for column in rest if names[column].lower() != naming]
        rest = [column for column in rest if not self._is_text(column)]
        if wanted.samples_in_rows:
            self.choice = Choice([c for c in rest if not _describes_samples(names[c])])
        else:
            self.choice = choose_samples(names, rest, wanted.samples)
        doubtful = [column for column in rest if names[column] in self.choice.doubts]
        mixed = {c for c in doubtful if self.texts[c] > 1 and not self._has_kin(c)}
        self.values = [column for column in self.choice.samples if column not in mixed]
        self.ids = self._id_column(sorted(set(used) - set(self.values)))
        self.annotations = sorted(set(range(len(names))) - {self.ids, *self.values})

    def _is_spacer(self, column: int) -> bool:
        """Whether a column without a name is empty but for stray cells, or all the same."""
        alike = len(self.cells) > 2 and len(set(self.cells[:, column])) == 1
        return alike or 2 * self.filled[column] < len(self.cells)

    def _has_kin(self, column: int) -> bool:
        """S3 beside S1 and S2 is a sample, however many stray cells it has."""
        name = self.names[column]
        return stem(name) != name and self.stems[stem(name)] > self.numeric[column]

    def _is_text(self, column: int) -> bool:
        return self.texts[column] > 9 * self.numbers[column] and not self._has_kin(column)

    def _holds_values(self, first: int) -> bool:
        """Whether the table was saved without its ids, so that even its first column is values."""
        name, cells = self.names[first], self.cells[:, first]
        if not name or headings.names_identifiers(name) or not self.numeric[first]:
            return False
        repeats = 5 * len(set(cells)) < 4 * len(cells) or (cells == "0").sum() > 1
        return repeats or self._has_kin(first) or any(map(_FRACTION.fullmatch, cells))

    def _id_column(self, aside: list[int]) -> int | None:
        candidates = [column for column in aside if self.filled[column]]
        if candidates and self.values and candidates[0] > self.values[0]:
            titled = [c for c in candidates if headings.names_identifiers(self.names[c])]
            candidates = titled[::-1] or [c for c in candidates if self._names_rows(c)]
        if candidates and self._is_serial(candidates[0]):
            return next(filter(self._names_rows, candidates[1:]), candidates[0])
        return candidates[0] if candidates else None

    def _is_serial(self, column: int) -> bool:
        """Whether it is a row count, or the node ids of a clustered CDT file."""
        cells = [cell.removesuffix(".0") for cell in self.cells[:, column]]
        counts = ([str(start + row) for row in range(len(cells))] for start in (0, 1))
        return self.names[column] == "GID" or cells in counts

    def _names_rows(self, column: int) -> bool:
        return 2 * len(set(self.cells[self.kinds[:, column] == TEXT, column])) > len(self.cells)


def _describes_samples(name: str) -> bool:
    return headings.names_identifiers(name) or headings.describes_samples(name)
