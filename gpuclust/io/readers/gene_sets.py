"""Gene sets from a GMT file, or from a GO annotation file (GAF) and its ontology (OBO)."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from gpuclust.errors import InputError
from gpuclust.io.readers.text import open_text, reading
from gpuclust.io.results.tables import unguarded
from gpuclust.study.gene_sets import GeneSets
from gpuclust.study.incidence import binary, incidence

GAF_FIELDS = 15  # GAF 1.0 has 15; later versions add two that may be left off
_WEIGHTED = re.compile(r"(.+),\s*[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?")


def read_gene_sets(
    path: str | os.PathLike[str], ontology: str | os.PathLike[str] | None = None
) -> GeneSets:
    """Read gene sets for `enrich` and `annotate`. Any file may be gzipped.

    Parameters
    ----------
    path
        A GMT file (a line is a set's name, its description and its genes, between tabs), or a
        Gene Ontology annotation file (GAF).
    ontology
        The OBO file that goes with a GAF file, such as ``go-basic.obo``. Annotations are passed
        up along ``is_a`` and ``part_of``; ``NOT`` and ``ND`` rows are skipped.

    Returns
    -------
    GeneSets
    """
    if ontology is None:
        return _read_gmt(Path(path))
    return _read_gaf(Path(path), _read_obo(Path(ontology)))


def _lines(path: Path) -> Iterator[str]:
    with reading(path) as file, open_text(file) as text:
        try:
            yield from text
        except UnicodeError:
            raise InputError("not UTF-8 text; save it as tab-delimited UTF-8") from None


def _read_gmt(path: Path) -> GeneSets:
    sets: dict[str, list[str]] = {}
    descriptions = {}
    for number, line in enumerate(_lines(path), 1):
        if line.startswith("!gaf-version"):
            raise InputError(
                f"{path}: a GO annotation file needs its ontology; give go-basic.obo with "
                "--ontology (in Python, ontology=)"
            )
        line = line.replace("\0", "")
        try:  # a line at a time, so that a stray quote cannot swallow the sets below it
            fields = [cell.strip() for cell in next(csv.reader([line], "excel-tab", strict=True))]
        except csv.Error:
            fields = [cell.strip() for cell in line.split("\t")]
        if not any(fields) or fields[0].startswith("#"):
            continue
        fields = list(map(unguarded, fields)) if "'" in line else fields
        if len(fields) < 2 or not fields[0]:
            raise InputError(
                f"{path}, line {number}: not a GMT line ({line.strip()[:40]!r}); each line needs "
                "a set's name, a description and its genes, separated by tabs"
            )
        if fields[0] in sets:
            raise InputError(
                f"{path}, line {number}: a second set is named {fields[0]!r}; rename it"
            )
        sets[fields[0]] = [gene for gene in fields[2:] if gene]
        descriptions[fields[0]] = fields[1]
    if not any(sets.values()):
        raise InputError(
            f"{path}: holds no gene sets; each line of a GMT file needs a set's name, "
            "a description and its genes, separated by tabs"
        )
    sets, notes = {name: genes for name, genes in sets.items() if genes}, []
    if all(_WEIGHTED.fullmatch(gene) for genes in sets.values() for gene in genes):
        sets = {name: list(map(_unweighted, genes)) for name, genes in sets.items()}
        descriptions = {name: _unweighted(text) for name, text in descriptions.items()}
        notes.append(f"The weights after the genes in {path.name} are not used.")
    return replace(
        GeneSets.from_dict(sets, source=path.name),
        notes=tuple(notes),
        descriptions=pd.Index([descriptions[name] for name in sets], dtype=object),
    )


def _unweighted(gene: str) -> str:
    return weighted[1] if (weighted := _WEIGHTED.fullmatch(gene)) else gene


@dataclass(frozen=True)
class _Ontology:
    path: Path
    terms: pd.DataFrame  # by id: name, namespace, depth
    parents: sparse.csr_array  # terms x terms
    renamed: dict[str, str]  # former id -> present id


def _obo_terms(path: Path) -> Iterator[dict[str, list[str]]]:
    """The tags of each [Term] stanza that has an id."""
    tags: dict[str, list[str]] = {}
    in_term = False
    for line in _lines(path):
        if line.startswith("["):
            if "id" in tags:
                yield tags
            tags, in_term = {}, line.startswith("[Term]")
        elif in_term:
            tag, _, value = line.replace("relationship: part_of ", "part_of: ").partition(":")
            if value := value.strip():
                tags.setdefault(tag, []).append(value if tag == "name" else value.split()[0])
    if "id" in tags:
        yield tags


def _read_obo(path: Path) -> _Ontology:
    about, renamed, children, parents = {}, {}, [], []
    for tags in _obo_terms(path):
        term = tags["id"][0]
        if tags.get("is_obsolete") == ["true"]:
            renamed[term] = tags.get("replaced_by", [term])[0]
            continue
        about[term] = (tags.get("name", [term])[0], tags.get("namespace", [""])[0])
        renamed.update(dict.fromkeys(tags.get("alt_id", []), term))
        for parent in tags.get("is_a", []) + tags.get("part_of", []):
            children.append(term)
            parents.append(parent)
    if not about:
        raise InputError(f"{path}: has no [Term] entries; give an OBO file, such as go-basic.obo")
    terms = pd.DataFrame(list(about.values()), pd.Index(about, name="set"), ["name", "namespace"])
    child, parent = terms.index.get_indexer(children), terms.index.get_indexer(parents)
    if (parent < 0).any():
        lost = int(np.argmax(parent < 0))
        raise InputError(
            f"{path}: {children[lost]} lies under {parents[lost]}, which the file does not "
            "define; it may be cut short, so download it again"
        )
    # The full go.obo links functions to processes, which would blur depths and namespaces.
    namespace = terms["namespace"].to_numpy()
    within = namespace[child] == namespace[parent]
    links = incidence(child[within], parent[within], (len(terms), len(terms)))
    return _Ontology(path, terms.assign(depth=_depths(links)), links, renamed)


def _depths(parents: sparse.csr_array) -> np.ndarray:
    """The length of each term's shortest path to a root."""
    depth = np.full(parents.shape[0], -1)
    reached = parents.sum(axis=1) == 0
    while reached.any():
        depth[reached] = depth.max() + 1
        reached = (parents @ reached > 0) & (depth < 0)
    return depth


def _read_gaf(path: Path, ontology: _Ontology) -> GeneSets:
    genes: dict[str, tuple[str, str]] = {}
    owners, annotations = [], []
    for number, line in enumerate(_lines(path), 1):
        if line.startswith("!") or not line.strip():
            continue
        fields = line.split("\t")
        if len(fields) < GAF_FIELDS:
            raise InputError(
                f"{path}, line {number}: has {len(fields)} of the {GAF_FIELDS} or more fields of "
                "a GAF line; download the file again, or leave out the ontology if it is not GAF"
            )
        gene, symbol, qualifier, term = fields[1:5]
        genes.setdefault(gene, (symbol, fields[10]))
        if "NOT" not in qualifier.split("|") and fields[6] != "ND":
            owners.append(gene)
            annotations.append(ontology.renamed.get(term, term))
    ids, terms = pd.Index(genes, dtype=object), ontology.terms.index.get_indexer(annotations)
    if not (terms >= 0).any():
        raise InputError(
            f"{path}: has no annotation to a term of {ontology.path.name}; "
            "give a GAF file and the ontology of about the same date"
        )
    direct = incidence(ids.get_indexer(owners), terms, (len(ids), len(ontology.terms)))
    members = _propagate(direct, ontology.parents).T.tocsr()
    used = np.flatnonzero(members.sum(axis=1))
    symbols, synonyms = (
        pd.Series(names, dtype=object) for names in zip(*genes.values(), strict=True)
    )
    synonyms = synonyms.str.split("|")
    # SGD and others put the systematic name first, and it outranks another gene's old alias.
    tiers = (symbols, synonyms.str[0], synonyms.explode())
    aliases = tuple(pd.Series(tier.index, index=tier)[(tier != "").to_numpy()] for tier in tiers)
    unknown = int((terms < 0).sum())
    note = f"{unknown:,} annotations to terms that {ontology.path.name} lacks were left out."
    notes = (note,) if unknown else ()
    sets = ontology.terms.iloc[used]
    return GeneSets(sets, ids, members[used], aliases, path.name, notes, pd.Index(symbols))


def _propagate(direct: sparse.csr_array, parents: sparse.csr_array) -> sparse.csr_array:
    """Genes x terms, with each annotation also given to every ancestor of its term."""
    known = new = direct
    while new.nnz:
        new = binary(binary(new @ parents) - known)
        known = known + new
    return known
