"""Which columns are samples, as far as their values tell.

The whole table is judged, because the first rows of a sorted one make any column look odd.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpuclust.errors import InputError
from gpuclust.io.readers.layout.names import CHOOSE, has_kin, several_measures
from gpuclust.phrases import listed

FEWEST_GENES, MOST_GENES, MOST_COLUMNS = 5, 2000, 15


class _Kind(NamedTuple):
    """Whether columns hold whole numbers, and negative ones; and their quartiles as log10."""

    whole: bool
    signed: bool
    sizes: np.ndarray


def unlike_samples(values: np.ndarray, names: Sequence[str], doubtful: frozenset[str]) -> list[int]:
    """The columns of genes x columns that are unlike the samples in both name and values.

    A column that stands between samples, or is numbered like another, is a sample unless its name
    is `doubtful`. So is one that rises and falls with the others, however shallow it is.
    """
    if len(values) < FEWEST_GENES or len(names) < 3:
        return []
    values = values[:: -(-len(values) // MOST_GENES)]
    kin = has_kin(names)
    sure = [at for at, name in enumerate(names) if name not in doubtful] or list(range(len(names)))
    core = _some(values, [at for at in sure if kin[at]] or sure)
    if (usual := _kind(core)) is None:
        return []
    ranks = pd.DataFrame(core).rank(pct=True).fillna(0.5).to_numpy()
    level = ranks.sum(axis=1)
    agreement = np.median([_correlation(own, level - own) for own in ranks.T])

    def is_unlike(at: int) -> bool:
        kind, trusted = _kind(values[:, [at]]), names[at] not in doubtful
        if kind is None or (trusted and kin[at]):
            return False
        own = pd.Series(values[:, at]).rank(pct=True).fillna(0.5).to_numpy()
        follows = agreement > 0.5 and abs(_correlation(own, level)) > agreement / 2
        failed = kind.whole == usual.whole and 2 * np.count_nonzero(values[:, at]) < len(values)
        gaps = np.abs(kind.sizes - usual.sizes)
        if trusted and (follows or failed):
            return bool(kind.whole != usual.whole and gaps.min() > 1)
        apart = agreement > 0.5 and not follows and gaps.max() > np.log10(2)
        return apart or gaps.min() > 1 or kind.whole != usual.whole or kind.signed > usual.signed

    unlike = {at for at, name in enumerate(names) if name in doubtful and is_unlike(at)}
    for inwards in (range(len(names)), reversed(range(len(names)))):
        for at in inwards:
            if names[at] not in doubtful:
                if not is_unlike(at):
                    break
                unlike.add(at)
    kept = [at for at in range(len(names)) if at not in unlike]
    if not any(kin) and len(unlike.intersection(sure)) >= len(kept):
        raise InputError(
            f"the columns {listed(names, 12)} are too unlike in their names and values to be "
            f"samples; give a table with a column for each sample, or {CHOOSE}"
        )
    _refuse_two_measures(values, {names[at]: at for at in kept})
    return sorted(unlike)


def _refuse_two_measures(values: np.ndarray, columns: dict[str, int]) -> None:
    """S1_a and S1_b may be two samples, but not if every a is another kind of number than b."""
    for shape in (
        r"(?P<sample>.+?)([ _.:-]+(?P<affix>\D+))?",
        r"((?P<affix>\D+?)[ _.:-]+)?(?P<sample>.+)",
    ):
        families: dict[str, dict[str, int]] = defaultdict(dict)
        for name, at in columns.items():
            found = re.fullmatch(shape, name)
            if found and not found["sample"].isdecimal():
                families[found["affix"]][found["sample"]] = at
        first, *others = sorted(families.values(), key=len, reverse=True) or [{}]
        for other in others:
            if len(other) < 2 or other.keys() != first.keys():
                continue
            one, two = (_kind(_some(values, list(family.values()))) for family in (first, other))
            if one and two and (one.whole != two.whole or np.abs(one.sizes - two.sizes).min() > 2):
                pair = first[min(first)], other[min(first)]
                raise InputError(several_measures([n for n, at in columns.items() if at in pair]))


def _some(values: np.ndarray, columns: list[int]) -> np.ndarray:
    return values[:, columns[:: -(-len(columns) // MOST_COLUMNS)]]


def _kind(block: np.ndarray) -> _Kind | None:
    """What most columns of `block` are like, or None if they hold only zeros and gaps."""
    columns = [column[np.abs(column) > 0] for column in block.T]
    if not (columns := [column for column in columns if column.size]):
        return None
    quartiles = [np.quantile(np.log10(np.abs(column)), [0.25, 0.5, 0.75]) for column in columns]
    return _Kind(
        2 * sum(bool((column % 1 == 0).all()) for column in columns) > len(columns),
        any((column < 0).any() for column in columns),
        np.median(quartiles, axis=0),
    )


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))
