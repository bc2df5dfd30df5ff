"""The names of genes and samples: as text, each one distinct, and with the genes' symbols."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.phrases import counted, listed

ACCESSION = re.compile(
    r"ENS[A-Z]*[GTP]\d{6,}.*|FBgn\d+|WBGene\d+|AT[1-5CM]G\d{5}.*|Y[A-P][LR]\d{3}[WC](-?[A-Z])?"
    r"|.+_[as]t|ILMN_\d+|A_\d\d_P\d+|cg\d{8}|[NX][MR]_\d+.*"
)
_ID = r"(?:ENS[A-Z]*[GTP]\d{6,}(?:\.\d+)?|[OPQ]\d[A-Z\d]{3}\d|[A-Z]{2,6}[_:g]n?\d{5,}(?:\.\d+)?)"
_SYMBOL = r"([A-Za-z\d?][\w.@/-]*)"
_JOINED = re.compile(
    rf"{_ID}(?:[|_:]| \(){_SYMBOL}\)?|{_SYMBOL}(?:(?:\|| \()\d+|(?:[|_:]| \(){_ID})\)?"
)
_SYMBOL_TITLE = re.compile(
    r".*symbols?|(pg|external|associated)?gene(s|(short)?names?)?|featurename|hugo|hgnc"
)
_NO_SYMBOL = {"", "na", "nan", "n/a", "#n/a", "null", "none", "-", "--", "---", ".", "?"}


def as_text(names: pd.Index) -> pd.Index:
    """`names` as a flat index of strings."""
    if isinstance(names, pd.RangeIndex):
        numbers = range(names.start, names.stop, names.step)
        return pd.Index(list(map(str, numbers)), dtype=object, name=names.name)
    if names.inferred_type == "string" and not names.hasnans:
        return names.astype(object, copy=False)
    texts = ["_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in names]
    return pd.Index(texts, dtype=object, name=names.name)


def with_object_text(value: Any) -> Any:
    """An index, series or table with Python strings in place of pandas 3's ``str`` dtype.

    Column titles take the type that pandas infers for them, as in any table of the user's.
    """
    if isinstance(value, pd.Index | pd.Series) and value.dtype.name == "str":
        value = value.astype(object)
    if isinstance(value, pd.DataFrame):
        text = [title for title, dtype in value.dtypes.items() if dtype.name == "str"]
        value = value.astype(dict.fromkeys(text, object)) if text else value.copy(deep=False)
        value.columns = value.columns.infer_objects()
    if isinstance(value, pd.DataFrame | pd.Series) and value.index.dtype.name == "str":
        value = value.set_axis(value.index.astype(object))
    return value


def tell_apart(names: pd.Index) -> tuple[pd.Index, list[str]]:
    """Number each repeat of a gene's id (``TP53``, ``TP53#2``), and say so."""
    if names.is_unique:
        return names, []
    repeats = np.flatnonzero(names.duplicated())
    unique, taken = list(names), set(names)
    copies: dict[str, int] = {}
    for position in repeats:
        name = unique[position]
        while unique[position] in taken:
            copies[name] = copies.get(name, 1) + 1
            unique[position] = f"{name}#{copies[name]}"
        taken.add(unique[position])
    note = (
        f"Kept {counted(len(repeats), 'gene')} with the id of an earlier one, "
        f"as {listed([unique[position] for position in repeats])}."
    )
    return pd.Index(unique, dtype=object, name=names.name), [note]


def find_symbols(genes: pd.Index, about: Mapping[Any, Any]) -> pd.Series | None:
    """The symbols of `genes`, from a column `about` them or from names such as ``TP53|7157``.

    The result is indexed as `tell_apart` names the genes, and is None if it would add nothing.
    Genes that are named by symbol get their ids from `about`, in the form ``TP53|7157``.
    """
    titles = {title: re.sub(r"[\W_]+", "", str(title)).lower() for title in about}
    titled = [title for title, key in titles.items() if _SYMBOL_TITLE.fullmatch(key)]
    some = _some(genes)
    coded = 2 * sum(bool(_is_id(gene)) for gene in some) > len(some)
    likely = [
        title
        for title, key in titles.items()
        if key in ("name", "description") or (coded and not key.endswith("id"))
    ]
    titled.sort(key=lambda title: "symbol" not in titles[title])
    # A title is believed sooner: its symbols repeat in a table of transcripts or probes.
    columns = [about[title] for title in titled if _symbol_share(about[title]) > 0.1]
    columns += [about[title] for title in likely if _symbol_share(about[title]) > 0.8]
    if columns and "symbol" not in str(genes.name).lower():
        symbols = [_first_of(cell) for cell in columns[0]]
    elif are_joined(genes):
        symbols = [_symbol_in(gene) for gene in genes]
    else:
        symbols = list(genes)
    if symbols == list(genes):
        ids = [about[title] for title, key in titles.items() if _holds_ids(key, about[title])]
        if not ids or _symbol_share(genes) <= 0.1:
            return None
        cells = ([_first_of(cell).removesuffix(".0") for cell in column] for column in ids)
        symbols = ["|".join(names) for names in zip(symbols, *cells, strict=True)]
    known = [symbol.lower() not in _NO_SYMBOL for symbol in symbols]
    found = pd.Series(symbols, tell_apart(genes)[0].rename("gene"), object, "symbol")[known]
    return None if (found.to_numpy() == genes[known]).all() else found


def are_joined(names: pd.Index) -> bool:
    """Whether most `names` hold both a symbol and an id, as ``TP53 (7157)`` does."""
    some = _some(names)
    return 2 * len({_symbol_in(name) for name in some} - {""}) > len(some)


def ids_of(genes: pd.Index, symbols: pd.Series | None) -> pd.DataFrame:
    """A column for each id that is joined to the symbols of `genes`, in `symbols` or the names."""
    if are_joined(genes):
        return pd.DataFrame([_id_in(base_id(gene)) for gene in genes])
    names = [] if symbols is None else symbols.reindex(genes).fillna("")
    return pd.DataFrame([name.split("|")[1:] for name in names])


def _id_in(name: str) -> str:
    found = _JOINED.fullmatch(name)
    if found is None:
        return name
    start, end = found.span(1 if found[1] else 2)
    return (name[:start] + name[end:]).strip("|_: ()")


def _holds_ids(title: str, cells: Any) -> bool:
    """Accessions speak for themselves, but only its title tells Entrez ids from lengths."""
    some = list(map(_first_of, _some(cells)))
    accessions = sum(bool(re.fullmatch(_ID, cell) or ACCESSION.fullmatch(cell)) for cell in some)
    return 2 * accessions > len(some) or bool(re.search(r"entrez|(ncbi|gene)id$", title))


def _some(cells: Any) -> list[str]:
    return [str(cell) for cell in np.asarray(cells[:: max(1, len(cells) // 100)], object)]


def _symbol_in(name: str) -> str:
    found = _JOINED.fullmatch(base_id(name))
    return found[1] or found[2] if found else ""


def _first_of(cell: Any) -> str:
    """A protein group or a probe may list several genes."""
    return str(cell).partition(";")[0].partition("//")[0].partition("|")[0].strip()


def _is_id(cell: str) -> bool:
    return bool(ACCESSION.fullmatch(cell) or re.fullmatch(rf"{_ID}|[\d.e+-]+", cell))


def _symbol_share(cells: Any) -> float:
    """The share of the filled cells that are distinct single words, and not ids."""
    some = [cell for cell in map(_first_of, _some(cells)) if cell.lower() not in _NO_SYMBOL]
    words = {cell for cell in some if re.fullmatch(r"[A-Za-z]\S*", cell) and ":" not in cell}
    return sum(not _is_id(word) for word in words) / max(1, len(some))


def base_id(gene: str) -> str:
    """The id that a gene had before `tell_apart` numbered it."""
    return re.sub(r"#\d+$", "", gene)


def symbols_of(genes: Any, symbols: pd.Series | None) -> pd.Series:
    """The symbol of each of `genes` in order, or NaN where it has none."""
    wanted = [np.nan] * len(genes) if symbols is None else symbols.reindex(genes)
    found = [name.partition("|")[0] if isinstance(name, str) else name for name in wanted]
    return pd.Series(found, pd.RangeIndex(len(genes)), dtype=object, name="symbol")


def shown_names(genes: Any, symbols: Any) -> list[str]:
    """What a reader calls each of `genes`: the one of `symbols` beside it, or else its id."""
    if symbols is None:
        return list(genes)
    return [s if isinstance(s, str) else gene for gene, s in zip(genes, symbols, strict=True)]
