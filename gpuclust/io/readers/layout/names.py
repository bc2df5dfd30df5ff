"""Which columns are samples, as far as their names tell.

A name may hold a sample and a measure, as ``LFQ intensity ctl_1`` does. Columns of one measure
are a family, and only one family of the same samples is read.
"""

from __future__ import annotations

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuclust.errors import InputError
from gpuclust.io.readers import headings
from gpuclust.phrases import counted, listed

CHOOSE = "choose the samples with --samples PATTERN"

# The usual measures come first. A name that holds several is ranked by the last of them here.
_MEASURES = (
    r"(max ?)?lfq( intensity)?|avg beta|beta values?",
    r"intensit(y|ies)|signal|abundances?|quantity|area|npx|value|expr(ession)?",
    r"(read|raw|num)?(counts?|reads)|unstranded",
    r"tpm",
    r"[fr]pkm|[cr]pm|per million( mi rna)?|i ?baq|scaled estimate|normali[sz]ed|vst|rlog"
    r"|log2|log10|z ?scores?",
    r"stranded (first|second)|peptides?|psms?|coverage|(un)?methylated|lengths?",
    r"log ?(2|10)? ?(fc|ratio)|(log ?2? ?)?fold ?changes?|lfc|difference",
    r"(base ?)?mean|average|ave|avg(?! signal| beta)|median|grouped",
    r"(adj ?)?[pq] ?val(ue)?s?|p ?adj(ust(ed)?)?|fdr|lfc ?se|stat(istic)?|std ?(dev|err)|stdev"
    r"|detection|log(10)? p|n ?beads|conf (lo|hi)|ci (lower|upper) bound",
)
_EVERYDAY, _MINOR, _DERIVED, _STATISTIC = 1, 5, 6, 8
_RANKS = [re.compile(pattern) for pattern in _MEASURES]
_QUALIFIER = (
    r"(raw|norm|total|unique|razor|spectral|ms|reporter|corrected|scaled|expected|est|read|num"
    r"|uq|mapped|avg|log|sequence|combined)"
)
_MEASURE = re.compile(rf"\b({'|'.join(reversed(_MEASURES))})\b")
_PHRASE = re.compile(rf"\b({_QUALIFIER} )*{_MEASURE.pattern}( {_QUALIFIER}\b)*")
_FACT = re.compile(
    r"\b(ids?|lengths?|chr|chrom|chromosome|strand|positions?|probability|k ?da|molecular weight)$"
)
_SPREAD = re.compile(r"\b(sd|se|sem|cv)\b")
_NUMBERING = re.compile(r"\d+|(?<=[ _.-])[A-Za-z]$")
_REPLICATE = re.compile(r"(r|rep|replicate)? ?(\d+|[a-z])")
_PERHAPS_FACT = re.compile(
    r"\b(start|end|stop|score|weight|size|gc|rank|number|sd|se|sem|cv|ratio)\b|^(t|pos)$"
)
_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_PERHAPS_SAMPLE = re.compile(r"mean|average|ave|avg|median|total|sum|max|min|stat|lfc|peptide")


class Heading(NamedTuple):
    """A name's words, parted into its sample and its measure. Without a measure, `rank` is -1."""

    words: str
    sample: str
    measure: str
    rank: int


@dataclass(frozen=True)
class Choice:
    """The positions of the samples, and by name the doubts that their values must settle.

    A doubt is True if the column goes unless it proves a sample, and False if it stays unless it
    proves otherwise.
    """

    samples: list[int]
    doubts: dict[str, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def choose_samples(names: Sequence[str], among: Sequence[int], pattern: str | None) -> Choice:
    """The samples `among` the positions of `names`: those that match `pattern`, if there is one.

    A table of one sample gives its usual measure alone.
    """
    if pattern is not None:
        found = [among[at] for at in matching([names[at] for at in among], pattern)]
        return Choice([at for at in found if _heading(names[at]).sample] or found)
    every = {at: _heading(names[at]) for at in among}
    facts = _facts(names, every)
    parsed = {at: heading for at, heading in every.items() if at not in facts}
    families: dict[str, list[int]] = defaultdict(list)
    for at, heading in parsed.items():
        if heading.sample or not heading.measure:
            families[heading.measure].append(at)
    plain = families.pop("", [])

    def merit(at: int) -> tuple[int, int]:
        return parsed[at].rank, parsed[at].measure.count(" ")

    ranked = sorted((f for f in families.values() if len(f) > 1), key=lambda f: merit(f[0]))
    measured = [at for family in families.values() for at in family if parsed[at].rank < _DERIVED]
    best = ranked[0] if ranked and parsed[ranked[0][0]].rank < _STATISTIC else []
    if len(plain) > 1 and (not best or _outrank(plain, best, parsed)):
        best = plain
    elif not best:
        levels = [at for at, heading in parsed.items() if 0 <= heading.rank < _MINOR]
        best = plain + measured
        if len({parsed[at].sample for at in best}) < 2:
            return Choice(sorted(levels, key=merit)[:1] or plain)
    elif ranked[1:] and merit(ranked[1][0]) == merit(best[0]):
        rivals = [parsed[family[0]] for family in ranked[:2]]
        if rivals[0].sample == rivals[1].sample:
            raise InputError(several_measures([names[family[0]] for family in ranked[:2]]))

    samples = {parsed[at].sample for at in best}
    # cov.liver is a measure of FPKM.liver's sample, but DMSO_rep1 is not one of TPM_rep1's,
    # and an everyday word such as "signal" may be a condition.
    named = {s for s in samples if not _REPLICATE.fullmatch(s) and parsed[best[0]].rank > _EVERYDAY}
    seconds = {at for at in set(measured) - set(best) if _mentions(parsed[at].sample, samples)}
    seconds |= {at for at in set(plain) - set(best) if _mentions(parsed[at].sample, named)}
    others = {*plain, *measured} - {*best, *seconds}
    doubtful = others | _lone(names, [a for a in plain if _PERHAPS_FACT.search(parsed[a].sample)])
    kept = {*best, *others}
    bare = [at for at, heading in every.items() if heading.rank >= 0 and at not in kept]
    if len(kept) < 3 <= len(bare) and not seconds:  # two among a test's statistics are two more
        return Choice([at for at in bare if every[at].rank < _MINOR][:1])
    suspects = {at for at, h in every.items() if _PERHAPS_SAMPLE.fullmatch(h.measure or h.words)}
    doubts = {names[at]: at not in kept for at in doubtful | (suspects - kept)}
    notes = []
    if seconds:
        notes.append(
            f"The table has several measures of each sample. Took the "
            f"{counted(len(best), 'column')} like {names[best[0]]!r}; --samples chooses others."
        )
    return Choice(sorted(kept | suspects), doubts, notes)


def matching(names: Sequence[str], pattern: str) -> list[int]:
    """The positions of the names that `pattern` matches as a glob, as text or as a regex.

    The first of these readings to match several names is taken, in the given case if possible.
    """
    readings, single = (rf"\A{fnmatch.translate(pattern)}", re.escape(pattern), pattern), []
    for flags in (re.NOFLAG, re.IGNORECASE):
        for reading in readings:
            with suppress(re.error):
                search = re.compile(reading, flags).search
                found = [at for at, name in enumerate(names) if search(name)]
                if len(found) > 1:
                    return found
                single += found
    if not single:
        raise InputError(f"--samples {pattern!r} matches none of {listed(names, 12)}")
    return single[:1]


def several_measures(examples: list[str]) -> str:
    """The refusal of a table whose families of columns leave a choice."""
    return f"the table has several measures of each sample, as in {listed(examples)}; {CHOOSE}"


def has_kin(names: Sequence[str]) -> list[bool]:
    """Whether each name differs from another only in its numbers, as S1 does from S2."""
    stems = [stem(name) for name in names]
    counts = Counter(stems)
    return [counts[each] > 1 for each in stems]


def stem(name: str) -> str:
    """`name` without its numbers, or the letter of a replicate."""
    return _NUMBERING.sub("#", name)


def _heading(name: str) -> Heading:
    words = _BREAK.sub(" ", name).lower().strip()
    if not _MEASURE.search(words):
        return Heading(words, words, "", -1)
    measure = " ".join(found[0] for found in _PHRASE.finditer(words))
    terms = [found[0] for found in _MEASURE.finditer(words)]
    rank = max(at for at, rank in enumerate(_RANKS) for term in terms if rank.fullmatch(term))
    return Heading(words, " ".join(_PHRASE.sub("", words).split()), measure, rank)


def _facts(names: Sequence[str], parsed: dict[int, Heading]) -> set[int]:
    """The columns that are named as a fact about each gene, such as its length or its mean."""
    known = {at for at in parsed if headings.describes_genes(names[at])}
    ending = _lone(names, [at for at in parsed if _FACT.search(parsed[at].words)])
    if parsed.keys() - known - ending:
        known |= ending
    if any(name.lower().lstrip("#").startswith("chr") for name in names):  # or else, time points
        known |= {at for at in parsed if parsed[at].words in ("start", "end", "stop", "pos")}
    tests = {at for at, heading in parsed.items() if heading.rank >= _DERIVED}
    if tests:
        known |= _lone(names, [at for at in parsed if _SPREAD.search(parsed[at].words)])
    if "A" not in names:  # or else B is the second sample
        beside = {at + step for at in tests if parsed[at].rank == _STATISTIC for step in (-1, 1)}
        known |= {at for at in beside & parsed.keys() if names[at] in ("t", "B", "F", "LR")}
    # SEM is a cell line as well as a statistic, and statistics do not stand among the samples.
    rest = parsed.keys() - known - tests
    spared = {at for at in known if headings.may_be_summary(names[at]) and {at - 1, at + 1} <= rest}
    bare = {at for at in known if not parsed[at].sample and 0 <= parsed[at].rank < _MINOR}
    return known - spared - bare


def _outrank(plain: list[int], family: list[int], parsed: dict[int, Heading]) -> bool:
    """Whether the columns that name no measure are the samples, rather than this family."""
    samples = {parsed[at].sample for at in family}
    words = [parsed[at].sample for at in plain]
    numbered = sum(has_kin([name for name in words if not _mentions(name, samples)]))
    repeated = len(samples.intersection(words)) > 1
    return repeated or numbered >= len(family) or parsed[family[0]].rank >= _MINOR


def _lone(names: Sequence[str], some: list[int]) -> set[int]:
    kin = has_kin([names[at] for at in some])
    return {at for at, numbered in zip(some, kin, strict=True) if not numbered}


def _mentions(words: str, samples: set[str]) -> bool:
    parts = words.split()
    return any(
        " ".join(parts[:cut]) in samples or " ".join(parts[cut - 1 :]) in samples
        for cut in range(1, len(parts) + 1)
    )
