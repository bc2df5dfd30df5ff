"""Which rows of a table of labels are about which samples?

Two names pair when they are the same but for spelling, or when the whole of one lies in the other.
Names are compared by words and numbers, so S1 is not in S10. Names that each have a word of their
own, as P1-tumour and P1-normal do, never pair.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from unicodedata import normalize

import numpy as np
import pandas as pd

from gpuclust.data.names import as_text
from gpuclust.errors import InputError
from gpuclust.phrases import counted, listed

Words = tuple[str, ...]
Spelling = Callable[[Sequence[str]], Sequence[Hashable]]

_FILE_ENDING = re.compile(
    r"(?i)(\.(bam|sam|cram|fastq|fq|cel|idat|rcc|raw|mzml|wiff|txt|tsv|csv|sf|h5|gz|bz2))+$"
)
_ROOT = re.compile(r"(\w:|[.~]*)[/\\]")
# A sign that ends a word is a word too: CD4+ is not CD4-.
_WORD = re.compile(r"([^\W\d_]+|\d+|[-+](?![^\W_]))")
# S01 is S1, but 0.05 is not 0.5.
_PADDING = re.compile(r"(?<!\d)(?<!\d[\W_])0+(?=\d)")


@dataclass(frozen=True)
class Key:
    """The `names` by which the rows of `table` may be found: its index, or its column `at`.

    `main` marks the table's own names for its rows, and `place` says where any others stand.
    """

    table: pd.DataFrame
    names: pd.Index
    at: int | None = None
    main: bool = False
    place: str = ""

    @cached_property
    def distinct(self) -> list[str]:
        return self.names.dropna().unique().tolist()

    def labels(self) -> pd.DataFrame:
        """The rest of the table."""
        if self.at is None:
            return self.table
        rest = self.table.iloc[:, np.arange(self.table.shape[1]) != self.at]
        return rest if is_unnamed(rest) else rest.reset_index(allow_duplicates=True)


@dataclass(frozen=True)
class Match:
    """Pairs of (id, name in `key`), `whole` and `partial`, and `doubts` about what is left.

    `ids` holds the samples' names, or the other id that its name says, indexed by sample.
    """

    ids: pd.Series
    key: Key
    whole: list[tuple[str, str]]
    partial: list[tuple[str, str]]
    doubts: list[str]

    def links(self) -> pd.DataFrame:
        """Each `sample` that is matched, with the `name` and the position of each `row` it has."""
        samples = pd.DataFrame({"sample": self.ids.index, "id": self.ids.to_numpy()}, dtype=object)
        pairs = pd.DataFrame(self.whole + self.partial, columns=["id", "name"], dtype=object)
        rows = pd.DataFrame({"name": self.key.names}, dtype=object).reset_index(names="row")
        return samples.merge(pairs, on="id").merge(rows, on="name")

    @cached_property
    def size(self) -> int:
        """The number of samples that are matched."""
        return int(self.ids.isin([own for own, _ in self.whole + self.partial]).sum())

    @property
    def depth(self) -> int:
        """How many words the names of a partial pair usually have in common."""
        lengths = sorted(min(map(len, _words(pair))) for pair in self.partial[:500])
        return lengths[len(lengths) // 2] if lengths else 0

    def describe(self) -> list[str]:
        """How it was made, unless simply by equal names."""
        other_id = "" if self.ids.name is None else f" through their {self.ids.name!r}"
        notes = []
        if self.key.place or other_id:
            where = self.key.place or "the labels"
            notes.append(f"Matched {counted(self.size, 'sample')}{other_id} to {where}.")
        respelled = [pair for pair in self.whole if pair[0] != pair[1]]
        for pairs, how in (
            (respelled, "spelled otherwise"),
            (self.partial, "by a part of the name"),
        ):
            if pairs:
                partners = dict(pairs)
                own = self.ids[self.ids.isin(partners.keys())].iloc[0]
                name, count = partners[own], int(self.ids.isin(partners.keys()).sum())
                notes.append(
                    f"Matched {counted(count, 'sample')} to labels {how}, as {own!r} to {name!r}."
                )
        links = self.links()
        if len(sharing := links[links.duplicated("row", keep=False)]):
            name = sharing["name"].iloc[0]
            first = sharing["sample"][sharing["name"] == name].unique()
            notes.append(
                f"{sharing['sample'].nunique():,} samples share their labels with another, as "
                f"{listed(first, 3)} share those of {name!r}. If a label is true of only one, as "
                "a subtype is of a tumour and not of its normal, give each a row of its own."
            )
        return notes


def is_unnamed(table: pd.DataFrame) -> bool:
    """Whether the index is only a row count."""
    return table.index.equals(pd.RangeIndex(len(table)))


def find_match(table: pd.DataFrame, samples: pd.Index, other_ids: pd.DataFrame) -> Match | None:
    """The surest way to find `samples` in `table`, or None if it has no names and none will do."""
    keys, weak, doubts = _keys(table), None, []
    for candidates in _attempts(keys, samples, other_ids):
        found = []
        for match in candidates:
            doubts += match.doubts
            if match.key.main and not match.partial and match.size == len(samples):
                return match
            if 2 * min(match.size, match.links()["row"].nunique()) > min(
                len(samples), len(match.key.names)
            ):
                found.append(match)
            elif match.size and match.key.main and match.ids.name is None:
                weak = match
        if found:
            return _surest(found)
    if is_unnamed(table):
        return None
    if weak is None:
        raise InputError(
            f"no name in the labels ({listed(table.index, 3)}) is a sample of the matrix "
            f"({listed(samples, 3)}){''.join(f', and {doubt}' for doubt in doubts[:1])}; "
            "spell them the same way in both"
        )
    return weak


def _keys(table: pd.DataFrame) -> list[Key]:
    """The index, each column and the header."""
    unnamed = is_unnamed(table)
    keys = [] if unnamed else [Key(table, as_text(table.index), main=True)]
    if table.shape[1] > 1 or not unnamed:
        for at, (title, column) in enumerate(table.items()):
            main = unnamed and at == 0
            place = "" if main else f"the column {title!r} of the labels"
            keys.append(Key(table, pd.Index(column, dtype=object), at, main, place))
    if table.shape[1] > 1:
        wide = table.T.set_axis(as_text(table.index), axis=1)
        keys.append(Key(wide, wide.index, place="the header of the labels"))
    return keys


def _attempts(
    keys: list[Key], samples: pd.Index, other_ids: pd.DataFrame
) -> Iterator[Iterator[Match]]:
    """Matches in rounds, the surer kinds first."""
    own = pd.Series(samples.to_numpy(), samples, dtype=object)
    # A column of a few classes cannot name most of the samples or most of the rows.
    keys = [k for k in keys if k.main or 4 * len(k.distinct) > min(len(own), len(k.names))]
    yield (_whole(own, key) for key in keys)
    if samples.equals(as_text(pd.RangeIndex(len(samples)))):
        return  # The rows of an array have no names: row 1 is not "patient 1".
    # Ages and row numbers turn up in names by chance, so only ids can be numbers.
    words = [key for key in keys if not _are_numbers(key.distinct)]
    numbers = [key for key in keys if key.main and key.at is None and key.names.name]
    yield (_in_part(own, key) for key in words)
    others = [
        (ids, key)
        for title, ids in other_ids.items()
        for key in keys
        if (key.main and not _are_numbers(key.distinct))
        or (title == key.names.name and title.lower().endswith("id"))
    ]
    yield (_whole(ids, key) for ids, key in others)
    yield (_in_part(ids, key) for ids, key in others if not _are_numbers(ids.dropna()))
    # Small numbers must account for one list in full: 1 to 5 are not day0, day1, day2 and day7.
    yield (
        match
        for match in (_in_part(own, key) for key in numbers if _are_numbers(key.distinct))
        if match.size >= min(len(own), len(match.key.distinct))
        or min(map(len, match.key.distinct)) > 2
    )


def _are_numbers(names: Sequence[str] | pd.Series) -> bool:
    return all(not any(map(str.isalpha, name)) for name in names)


def _surest(matches: list[Match]) -> Match:
    """A sample's barcode says more than its patient's, even if it is found for fewer samples."""
    ranks = [(match.depth, match.size, match.key.main) for match in matches]
    best, *rivals = [
        match for match, rank in zip(matches, ranks, strict=True) if rank == max(ranks)
    ]
    for rival in rivals:
        if not rival.links()[["sample", "row"]].equals(best.links()[["sample", "row"]]):
            one, other = (match.ids.name or match.key.place for match in (best, rival))
            raise InputError(
                f"the samples can be matched in two ways that disagree, by {one} and by {other}; "
                "put the matrix's names in a column of the labels that is called 'sample'"
            )
    return best


def _whole(ids: pd.Series, key: Key) -> Match:
    """Pair names that differ at most in spelling."""
    samples, names = tuple(ids.dropna().unique()), tuple(key.distinct)
    spellings: list[tuple[Spelling, Spelling]] = [
        (list, list),
        (_without_path, _without_path),
        (list, _as_in_r),
        (_as_in_r, list),
        (_words, _words),
    ]
    found: dict[str, str] = {}
    for ours, theirs in spellings:
        if len(found) < min(len(samples), len(names)):
            taken = set(found.values())
            free = {form: name for form, name in _sole(names, theirs).items() if name not in taken}
            more = {own: free[form] for form, own in _sole(samples, ours).items() if form in free}
            found = more | found
    return Match(ids, key, [(own, found[own]) for own in samples if own in found], [], [])


def _in_part(ids: pd.Series, key: Key) -> Match:
    """As `_whole`, and also pair a name with a longer one that holds it."""
    samples, names, whole = ids.dropna().unique().tolist(), key.distinct, _whole(ids, key).whole
    paired, taken = {sample for sample, _ in whole}, {name for _, name in whole}
    longer, doubts = _holders(samples, names, shared=key.names.dropna().is_unique)
    shorter, more_doubts = _holders(names, samples, shared=True)
    both_ways = longer.keys() & shorter.values()
    partial = [
        (sample, name)
        for sample, name in [*longer.items(), *((short, long) for long, short in shorter.items())]
        if sample not in paired and name not in taken and sample not in both_ways
    ]
    # Where most names agree in full, the extra word of P3_relapse is there to tell it from P3.
    if len(partial) < len(whole):
        return Match(ids, key, whole, [], [])
    return Match(ids, key, whole, partial, doubts + more_doubts)


def _holders(
    longs: Sequence[str], shorts: Sequence[str], *, shared: bool
) -> tuple[dict[str, str], list[str]]:
    """The one of `shorts` that each of `longs` holds, and the cases that could go either way.

    If `shared`, names that differ only after it all get it, as a patient's samples or lanes do.
    """
    spelled: dict[Words, list[str]] = defaultdict(list)
    for short, words in zip(shorts, _words(shorts), strict=True):
        spelled[words].append(short)
    lengths, doubts = sorted({len(words) for words in spelled} - {0}), []
    held: dict[str, list[tuple[str, Words, Words]]] = defaultdict(list)
    cut, firsts = set(), {words[0] for words in spelled if words}
    for long, parts in zip(longs, _parts(tuple(longs)), strict=True):
        words = parts[1::2]
        if firsts.isdisjoint(words):
            continue
        spans = [
            (at, at + size)
            for size in lengths
            for at in range(len(words) - size + 1)
            if words[at : at + size] in spelled
        ]
        # non_treated_1 holds treated_1 too, but the longer name is the one meant.
        spans = [s for s in spans if not any(o != s and o[0] <= s[0] < s[1] <= o[1] for o in spans)]
        inside = list(dict.fromkeys(name for at, end in spans for name in spelled[words[at:end]]))
        if len(inside) == 1:
            held[inside[0]].append((long, words[: spans[0][0]], words[spans[0][1] :]))
            if any(0 < at < len(words) and not parts[2 * at] for at in spans[0]):
                cut.add(long)
        elif inside:
            doubts.append(f"{long!r} could be any of {listed(inside, 3)}")
    found: dict[str, str] = {}
    endings = Counter(after for holders in held.values() for _, _, after in holders)
    for short, holders in held.items():
        # Beside "LFQ P1" and "LFQ P2", "LFQ P1 relapse" is not P1.
        if holders[1:]:
            least = min((after for _, _, after in holders), key=len)
            if 2 * endings[least] > len(held) and all(_ends_with(o[2], least) for o in holders):
                holders = [one for one in holders if one[2] == least]
        if len(holders) == 1 or (shared and len({before for _, before, _ in holders}) == 1):
            found |= {long: short for long, _, _ in holders}
        else:
            doubts.append(f"{short!r} could be any of {listed([one[0] for one in holders], 3)}")
    # 01A may be cut to 01 throughout, but among whole ids KP4A is not KP4.
    if 2 * len(cut & found.keys()) <= len(found):
        found = {long: short for long, short in found.items() if long not in cut}
    return found, doubts


def _ends_with(words: Words, ending: Words) -> bool:
    return not ending or words[-len(ending) :] == ending


@lru_cache(maxsize=8)  # the samples are compared with each column of the labels in turn
def _sole(names: tuple[str, ...], spelling: Spelling) -> dict[Hashable, str]:
    """Each name by its spelling, unless another is spelled the same."""
    forms = spelling(names)
    counts = Counter(forms)
    return {f: name for f, name in zip(forms, names, strict=True) if f and counts[f] == 1}


def _without_path(names: Sequence[str]) -> list[str]:
    """Without file endings, and without folders unless it is these that tell the files apart."""
    paths = [_FILE_ENDING.sub("", name) for name in names]
    files = [
        re.split(r"[/\\]", path)[-1] if path != name or _ROOT.match(name) else name
        for path, name in zip(paths, names, strict=True)
    ]
    return files if len(set(files)) == len(set(paths)) else paths


def _as_in_r(names: Sequence[str]) -> list[str]:
    """As ``make.names`` rewrites the header of a table."""
    return [re.sub(r"\W", ".", re.sub(r"^(?=[\W\d_])", "X", name)) for name in names]


def _words(names: Sequence[str]) -> list[Words]:
    return [parts[1::2] for parts in _parts(tuple(names))]


@lru_cache(maxsize=4)
def _parts(names: tuple[str, ...]) -> list[Words]:
    """Each name's words, in the odd places, between whatever separates them."""
    plain = (normalize("NFKC", name).casefold() for name in _without_path(names))
    return [tuple(_WORD.split(_PADDING.sub("", name))) for name in plain]
