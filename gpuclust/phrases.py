"""Lists, counts and tables, as messages word them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

MOST_ROWS = 16


def listed(names: Sequence[Any] | pd.Index | np.ndarray, limit: int = 5) -> str:
    """The first few of `names`, quoted, for a one-line message."""
    shown = ", ".join(repr(str(name)[:60]) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(number: int, noun: str) -> str:
    """``1 gene``, ``2,000 genes``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def excerpt(table: pd.DataFrame, digits: int = 2) -> str:
    """The first rows of `table`, as text."""
    text = table.head(MOST_ROWS).to_string(index=False, float_format=f"{{:.{digits}f}}".format)
    return text if len(table) <= MOST_ROWS else f"{text}\n... and {len(table) - MOST_ROWS} more"
