"""Telling a table's columns apart: its ids, its values and its annotations."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from gpuclust.io.readers import headings
from gpuclust.io.readers.cells import EMPTY, NUMBER, TEXT

_FRACTION = re.compile(r"[-+]?(\d*)[.,]\d*[1-9]\d*")
_PLACE = {"chr", "chrom", "pos", "start", "end", "stop"}


class Columns:
    """The role of each column, judged by its name and its cells in the first rows of values.

    Attributes
    ----------
    ids : int or None
        The column that names the rows.
    values, annotations : list of int
    guessed : list of int
        The annotations that only their first cells gave away, and not their names.
    """

    def __init__(
        self, names: list[str], cells: np.ndarray, kinds: np.ndarray, samples_in_rows: bool
    ) -> None:
        self.names, self.cells, self.kinds = names, cells, kinds
        self.texts, self.numbers = (kinds == TEXT).sum(axis=0), (kinds == NUMBER).sum(axis=0)
        self.filled = (kinds != EMPTY).any(axis=0)
        self.numeric = self.numbers > self.texts
        used = [column for column, name in enumerate(names) if name or self.filled[column]]
        self.stems = Counter(_stem(names[column]) for column in used if self.numeric[column])

        known = {column for column in used if self._has_known_name(column, samples_in_rows)}
        wordy = {column for column in used if self._is_text(column)}
        # SEM is a cell line as well as a statistic, and statistics do not stand among the samples.
        known -= {
            column
            for column in known
            if headings.may_be_summary(names[column])
            and {column - 1, column + 1} <= set(used[1:]) - known - wordy
        }
        aside = known | wordy
        if not self._holds_values(used[0]):
            aside.add(used[0])
        self.values = [column for column in used if column not in aside]
        while len(self.values) > 2 and self._stands_out(max(aside, default=0)):
            aside.add(self.values.pop(0))
        self.ids = self._id_column(sorted(aside))
        self.annotations = sorted(aside - {self.ids})
        self.guessed = sorted(wordy - known - {self.ids})

    def _named_like_others(self, column: int) -> bool:
        """S3 beside S1 and S2 is a sample, however many stray cells it has."""
        stem = _stem(self.names[column])
        return stem != self.names[column] and self.stems[stem] > self.numeric[column]

    def _has_known_name(self, column: int, samples_in_rows: bool) -> bool:
        name = self.names[column]
        if samples_in_rows:
            return headings.names_identifiers(name) or headings.describes_samples(name)
        if name.lower() in _PLACE - {"chr", "chrom"}:  # alone, "start" may be a time point
            return len(_PLACE & {other.lower() for other in self.names}) > 1
        return headings.describes_genes(name)

    def _is_text(self, column: int) -> bool:
        return self.texts[column] > 9 * self.numbers[column] and not self._named_like_others(column)

    def _holds_values(self, first: int) -> bool:
        """Whether the table was saved without its ids, so that even its first column is values."""
        name, cells = self.names[first], self.cells[:, first]
        if not name or headings.names_identifiers(name) or not self.numeric[first]:
            return False
        repeats = 5 * len(set(cells)) < 4 * len(cells) or (cells == "0").sum() > 1
        return repeats or self._named_like_others(first) or any(map(_FRACTION.fullmatch, cells))

    def _stands_out(self, last_annotation: int) -> bool:
        """Whether the first column of values is rather an id or a length of an unknown name."""
        first, second = self.values[:2]
        cells = [cell for cell in self.cells[:, first] if cell]
        if len(cells) < 5 or self._named_like_others(first) or not all(map(str.isdecimal, cells)):
            return False
        if first < last_annotation < second and all(map(self._named_like_others, self.values[1:])):
            return True
        rest = [cell for cell in self.cells[:, self.values[1:9]].ravel() if cell.strip("0")]
        digits = [len(found[1]) for cell in rest if (found := _FRACTION.fullmatch(cell))]
        return 2 * len(digits) > len(rest) and np.median(list(map(len, cells))) > np.median(digits)

    def _id_column(self, aside: list[int]) -> int | None:
        candidates = [column for column in aside if self.filled[column]]
        if candidates and self.values and candidates[0] > self.values[0]:
            titled = [c for c in candidates if headings.names_identifiers(self.names[c])]
            candidates = titled[::-1] or [c for c in candidates if self._names_rows(c)]
        if (
            len(candidates) > 1
            and self._is_serial(candidates[0])
            and self._names_rows(candidates[1])
        ):
            return candidates[1]
        return candidates[0] if candidates else None

    def _is_serial(self, column: int) -> bool:
        """Whether it is a row count, or the node ids of a clustered CDT file."""
        cells = self.cells[:, column].tolist()
        counts = ([str(start + row) for row in range(len(cells))] for start in (0, 1))
        return self.names[column] == "GID" or cells in counts

    def _names_rows(self, column: int) -> bool:
        return 2 * len(set(self.cells[self.kinds[:, column] == TEXT, column])) > len(self.cells)


def _stem(name: str) -> str:
    return re.sub(r"\d+", "#", name)
