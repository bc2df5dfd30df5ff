"""Cells of text as numbers, in the spellings that R, pandas and spreadsheets use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuclust.errors import InputError

EMPTY, MISSING, NUMBER, TEXT = range(4)
MISSING_WORDS = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "nd", "n.d."),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "\\n", "[not available]"),
    *("#n/a", "#na", "#num!", "#div/0!", "#value!", "#null!"),
)
_USUALLY_MISSING = pa.array(["", "NA", "null", "N/A", "#N/A"])
_SPACE = "[ '\u2019\u00a0\u202f\u2009]"
# Wider than what can be converted: "12%" and "<0.1" mark a sample's column, which must then be
# refused at that cell rather than set aside as text.
_NUMBER_LIKE = (
    rf"(?i)^[-+\x{{2212}}(<>~$€ ]*([.,]?\p{{Nd}}([\p{{Nd}}.,]|{_SPACE})*(e[-+]?\d+)?|inf(inity)?)"
    r"[-)%*€ ]*$"
)
_PLAIN_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"


class NotANumber(Exception):
    """The cell at `position` is neither a number nor a missing value."""

    def __init__(self, position: int) -> None:
        self.position = position


@dataclass(frozen=True)
class NumberStyle:
    """The decimal mark, and whether the other mark is known to separate thousands."""

    decimal: str = "."
    grouped: bool = False


def cell_kinds(cells: Sequence[str]) -> np.ndarray:
    """EMPTY, MISSING, NUMBER or TEXT for each trimmed cell."""
    array = pa.array(cells, pa.string())
    kinds = np.where(_matches(array, _NUMBER_LIKE), NUMBER, TEXT)
    kinds[_is_missing(array).to_numpy(zero_copy_only=False)] = MISSING
    kinds[pc.binary_length(array).to_numpy() == 0] = EMPTY
    return kinds


def number_style(cells: Sequence[str], separator: str, decimal: str | None) -> NumberStyle:
    """How `cells` write numbers. Raises `NotANumber` where ``1,234`` could be read either way."""
    if decimal is not None:
        if decimal not in (".", ","):
            raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        return NumberStyle(decimal, grouped=True)
    array = pa.array(cells, pa.string())
    votes, either, grouped = {}, {}, {}
    for mark in ".,":
        either[mark] = _matches(array, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
        grouped[mark] = _matches(array, _thousands(mark, certain=True)).sum()
        last = _matches(array, rf"^[^{mark}]*[{mark}]\d+([eE][-+]?\d+)?$")
        votes[mark] = (last & ~either[mark]).sum() + grouped[mark]
    if votes["."] != votes[","]:
        mark = max(votes, key=votes.__getitem__)
        return NumberStyle(mark, bool(grouped[mark]))
    usual, other = ",." if separator == ";" else ".,"
    mark = other if either[other].sum() > either[usual].sum() else usual
    # Counts with thousands separators show themselves by whole numbers below 1,000 and none above.
    small, large = (_matches(array, rf"^[-+]?[1-9]\d{{{more}}}$").sum() for more in ("1,2", "3,"))
    counts = small > either[mark].sum() / 10 and not large
    if either[mark].any() and (counts or mark == other == ","):
        raise NotANumber(int(either[mark].argmax()))
    return NumberStyle(mark)


def to_numbers(cells: pa.Array, style: NumberStyle) -> np.ndarray:
    """Convert text to float64, with NaN for missing values. Raises `NotANumber`.

    Plain cells take one pass, and only a block that needs it pays for the slower tidying.
    """
    plain: pa.Array | None = cells
    if style.decimal == ",":
        has_point = pc.any(pc.match_substring(cells, ".")).as_py()
        plain = None if has_point else pc.replace_substring(cells, ",", ".")
    if plain is not None:
        if _has_letters_or_gaps(plain):
            plain = _with_nulls(plain, pc.is_in(plain, _USUALLY_MISSING))
        try:
            return _cast(plain)
        except pa.ArrowInvalid:
            pass
    cells = pc.utf8_trim(pc.replace_substring(cells, "\u2212", "-"), " \t\r\0\xa0")
    cells = _with_nulls(cells, _is_missing(cells))
    other = "," if style.decimal == "." else "."
    in_thousands = pc.match_substring_regex(cells, _thousands(style.decimal, not style.grouped))
    if in_thousands.true_count:
        joined = pc.replace_substring_regex(cells, f"[{other}]|{_SPACE}", "")
        cells = pc.if_else(in_thousands, joined, cells)
    if style.decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
    try:
        return _cast(cells)
    except pa.ArrowInvalid:
        fine = pc.match_substring_regex(cells, _PLAIN_NUMBER)
        raise NotANumber(pc.index(fine, False).as_py()) from None


def _thousands(decimal: str, certain: bool) -> str:
    """A number written in groups of three; if `certain`, not one that could be a fraction."""
    other = "[,]" if decimal == "." else "[.]"
    start, fraction = r"^[-+]?[1-9]\d{0,2}", rf"([{decimal}]\d+)"
    spaced = rf"{start}({_SPACE}\d{{3}})+{fraction}?$"
    if not certain:
        return rf"{spaced}|{start}({other}\d{{3}})+{fraction}?$"
    return rf"{spaced}|{start}{other}\d{{3}}(({other}\d{{3}})+{fraction}?|{fraction})$"


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def _is_missing(cells: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_WORDS))


def _has_letters_or_gaps(cells: pa.Array) -> bool:
    text = np.frombuffer(cells.buffers()[2], np.uint8)
    return bool(text.max(initial=0) > ord("9")) or pc.min(pc.binary_length(cells)).as_py() == 0


def _with_nulls(cells: pa.Array, missing: pa.Array) -> pa.Array:
    """Mark cells as null without copying their text. Both arrays are fresh, so unsliced."""
    present = pc.invert(missing).buffers()[1]
    return pa.Array.from_buffers(cells.type, len(cells), [present, *cells.buffers()[1:]])


def _cast(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
