"""Opening a file, and turning delimited text of any dialect into numbered tab-separated rows."""

from __future__ import annotations

import bz2
import csv
import gzip
import lzma
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TextIO
from unicodedata import normalize

from gpuclust.errors import InputError
from gpuclust.io.readers.cells import NUMBER, cell_kinds

FilePath = str | PathLike[str]
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}


class Row(NamedTuple):
    """A line's number in its file, and its cells without quotes, joined by tabs."""

    number: int
    text: str

    @classmethod
    def of(cls, number: int, cells: Iterable[str]) -> Row:
        text = "\t".join(cell.replace("\t", " ").replace("\n", " ") for cell in cells)
        return cls(number, normalize("NFC", text))

    @property
    def cells(self) -> list[str]:
        return [cell.strip(" \0\xa0\ufeff\u200b\r") for cell in self.text.split("\t")]

    @property
    def is_comment(self) -> bool:
        """Whether it starts with a ``#`` that is not part of a spreadsheet's error value."""
        return self.text.startswith("#") and not self.text.startswith(("#N/A", "#NAME", "#REF"))


@contextmanager
def reading(path: FilePath, shown: FilePath | None = None) -> Iterator[Path]:
    """Make any failure to read `path` a one-line `InputError` that names the file, or `shown`."""
    file, path = Path(path).expanduser(), shown or path
    try:
        yield file
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path}: not text in the expected encoding; save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252 or --encoding utf-16 (and name a compressed file .gz)"
        ) from None
    except FileNotFoundError as error:
        raise InputError(f"{error.filename or path}: no such file; check the path") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or f"damaged or cut short ({one_line(error)})"
        raise InputError(f"{path}: cannot be read: {cause}") from None


@contextmanager
def parsed_by_library(kind: str) -> Iterator[None]:
    """Guard a call to another library's parser, which may raise anything on a damaged file."""
    try:
        yield
    except (InputError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        raise InputError(
            f"not a readable {kind} file ({one_line(error)}); save or download it again"
        ) from None


def one_line(error: Exception) -> str:
    """The start of another library's message."""
    return " ".join(str(error).split())[:120] or type(error).__name__


def open_text(path: Path, encoding: str = "utf-8") -> TextIO:
    """Open a text file, compressed or not as its name says."""
    opener = OPENERS.get(path.suffix.lower(), open)
    try:
        return opener(path, "rt", encoding="utf-8-sig" if encoding == "utf-8" else encoding)
    except LookupError:
        raise InputError(f"there is no text encoding called {encoding!r}") from None


def delimited_rows(file: Iterable[str]) -> tuple[Iterator[Row], str]:
    """The rows that are not empty, and the separator that the file uses."""
    lines = enumerate(file, 1)
    head, table = [], []
    for number, line in lines:
        head.append((number, line))
        if line.strip() and not line.startswith(("#", "!")):
            table.append(line[:2000].strip(" \n").replace(", ", ",").replace("; ", ";"))
        if len(table) == 40 or (len(table) > 3 and len(line) > 100_000):
            break
    separator = _separator(table)
    return _rows(chain(head, lines), separator), separator


def _separator(lines: list[str]) -> str:
    """The separator that frees the most numbers or, in a table of words, is on the most lines."""

    def merit(separator: str) -> tuple[int, int]:
        cells = [cell.strip('" ') for line in lines[-10:] for cell in line.split(separator)[:50]]
        numbers = int((cell_kinds(cells) == NUMBER).sum())
        enough = numbers > len(lines[-10:])
        return numbers * enough, sum(separator in line for line in lines)

    present = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    present = present or [mark for mark in SEPARATORS if any(mark in line for line in lines)]
    if " " in present and len(present) > 1 and not merit(" ")[0]:
        present.remove(" ")
    return "\t" if "\t" in present or not present else max(present, key=merit)


def _rows(lines: Iterator[tuple[int, str]], separator: str) -> Iterator[Row]:
    for number, line in lines:
        text = normalize("NFC", line.rstrip("\n"))  # so that accented names match across files
        if separator == " ":
            text = " ".join(text.split())
        if '"' in text or (separator != "\t" and "\t" in text):
            text = _unquoted(number, text, separator, lines)
        elif separator != "\t":
            text = text.replace(separator, "\t")
        if text and not text.isspace():
            yield Row(number, text)


def _unquoted(number: int, text: str, separator: str, lines: Iterator[tuple[int, str]]) -> str:
    def split(source: Iterable[str], strict: bool) -> list[str]:
        return next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict))

    def continued() -> Iterator[str]:
        yield text + "\n"
        # A quoted cell may hold line breaks, but a stray quote must not swallow whole rows.
        for _, line in lines:
            if line.partition('"')[0].count(separator) >= max(1, text.count(separator)):
                break
            yield line
        raise csv.Error("a quote is never closed")

    # Usually only the names are quoted, and the long run of numbers after them needs no parsing.
    end = text.find(separator, text.rfind('"') + 1)
    try:
        if end > 0 and (separator == "\t" or "\t" not in text):
            names = Row.of(number, split([text[:end]], strict=True)).text
            return names + text[end:].replace(separator, "\t")
    except csv.Error:
        pass
    try:
        return Row.of(number, split(continued(), strict=False)).text
    except csv.Error as error:
        if text.startswith("#"):
            return "#"
        raise InputError(f"line {number}: {one_line(error)}; check its quotation marks") from None
