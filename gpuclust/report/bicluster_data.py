"""What the page needs to list biclusters and to draw any one of them on request.

Hundreds of matplotlib heat maps would take minutes and tens of megabytes. The page instead gets
one byte a cell and each name once. The limits here keep it under 10 MB; the tables have the rest.
"""

from __future__ import annotations

import base64
from typing import Any

import numpy as np
import pandas as pd

from gpuclust.biclustering.result import BiclusterResult
from gpuclust.data.names import shown_names, symbols_of
from gpuclust.report import drawing
from gpuclust.report.bicluster_figures import condition_labels, level_key
from gpuclust.report.numbers import p_text
from gpuclust.report.tracks import annotation_tracks
from gpuclust.study import Correspondence, cell_jaccard, correspondence
from gpuclust.study.known_classes import MATCHED_BELOW

MOST_ROWS = 1000
MEMBER_BYTES = 4_000_000
MOST_TERMS = 5000
TERMS_PER_BICLUSTER = 15
MOST_COMPARED = 200
NEIGHBOURS, LEAST_OVERLAP = 5, 0.02
MISSING = 255  # the byte of a missing level; the others span the colour scale


def table_rows(result: BiclusterResult, classes: dict[str, Correspondence]) -> list[dict]:
    """The biclusters, each with its best gene set and the known class that it matches."""
    rows = result.biclusters.head(MOST_ROWS).to_dict("records")
    if result.enrichment is not None:
        for term in result.enrichment.table.drop_duplicates("bicluster").itertuples():
            if term.bicluster <= len(rows):
                rows[term.bicluster - 1]["term"] = term
    if classes:
        labels = condition_labels(result)[next(iter(classes))]
        conditions = result.members[result.members["axis"] == "condition"]
        table = correspondence(conditions, labels, best=MOST_ROWS, shuffles=0).table
        for match in table[table["log10_p"] < MATCHED_BELOW].to_dict("records"):
            rows[match["bicluster"] - 1]["match"] = match
    return rows


def browser_data(result: BiclusterResult) -> dict[str, Any]:
    """The data of biclusters.js. A member is its sign times its name's place, from 1."""
    members = result.members[result.members["bicluster"] <= MOST_ROWS]
    members = members[members["bicluster"] <= _biclusters_that_fit(members)]
    biclusters: list[dict[str, Any]] = [{} for _ in range(members["bicluster"].nunique())]
    names = {}
    for axis in ("gene", "condition"):
        rows = members[members["axis"] == axis]
        places, names[axis] = pd.factorize(rows["name"])
        codes = (places + 1) * rows["sign"].to_numpy()
        ends = np.searchsorted(rows["bicluster"], np.arange(1, len(biclusters) + 1), side="right")
        for bicluster, own in zip(biclusters, np.split(codes, ends), strict=False):
            bicluster[f"{axis}s"] = own.tolist()

    excerpt, (limit, meaning) = result.excerpt, level_key(result)
    shown = excerpt.conditions[: len(biclusters)]
    conditions = names["condition"].append(result.conditions[np.unique(shown[shown >= 0])]).unique()
    gene_place = names["gene"].get_indexer(result.genes)
    condition_place = conditions.get_indexer(result.conditions)
    for bicluster, rows, columns, levels in zip(
        biclusters, excerpt.genes, excerpt.conditions, excerpt.levels, strict=False
    ):
        bicluster["rows"] = gene_place[rows[rows >= 0]].tolist()
        bicluster["columns"] = condition_place[columns[columns >= 0]].tolist()
        bicluster["levels"] = _as_bytes(levels[np.ix_(rows >= 0, columns >= 0)] / limit)
    _add_neighbours(biclusters, members)
    if result.enrichment is not None:
        _add_terms(biclusters, result.enrichment.table)

    steps = np.r_[np.linspace(-1, 1, MISSING), np.nan]
    in_result = result.conditions.get_indexer(conditions)
    return {
        "genes": shown_names(names["gene"], symbols_of(names["gene"], result.symbols)),
        "ids": None if result.symbols is None else names["gene"].tolist(),
        "conditions": conditions.tolist(),
        "biclusters": biclusters,
        "signed": "induced" in result.biclusters,
        "enriched": result.enrichment is not None,
        "limit": limit,
        "meaning": meaning,
        "colours": drawing.level_scale(1).to_rgba(steps, bytes=True)[:, :3].tolist(),
        "tracks": [
            {"title": track.title, "colours": track.colours[in_result].tolist(), "key": track.key}
            for track in annotation_tracks(condition_labels(result))
        ],
    }


def _biclusters_that_fit(members: pd.DataFrame) -> int:
    """How many of the best biclusters have room in the page for their members."""
    cost = np.full(len(members), 6)
    first = ~members["name"].duplicated().to_numpy()
    for _, names in members[first].filter(["name", "symbol"]).items():
        cost[first] += np.array(
            [len(ascii(n)) + 1 if isinstance(n, str) else 0 for n in names], int
        )
    over = members["bicluster"][np.cumsum(cost) > MEMBER_BYTES]
    return MOST_ROWS if over.empty else over.iloc[0] - 1


def _as_bytes(levels: np.ndarray) -> str:
    scaled = (np.clip(levels, -1, 1) + 1) * (MISSING - 1) / 2
    cells = np.nan_to_num(scaled.round(), nan=MISSING).astype(np.uint8)
    return base64.b64encode(cells.tobytes()).decode()


def _add_neighbours(biclusters: list[dict[str, Any]], members: pd.DataFrame) -> None:
    best = members[members["bicluster"] <= MOST_COMPARED]
    overlaps = cell_jaccard(best, best).to_numpy() * (1 - np.eye(best["bicluster"].nunique()))
    for bicluster, row in zip(biclusters, overlaps, strict=False):
        nearest = np.argsort(-row, kind="stable")[:NEIGHBOURS]
        bicluster["neighbours"] = (nearest[row[nearest] >= LEAST_OVERLAP] + 1).tolist()


def _add_terms(biclusters: list[dict[str, Any]], table: pd.DataFrame) -> None:
    table = table[table["bicluster"] <= len(biclusters)].drop_duplicates(["bicluster", "set"])
    each = min(TERMS_PER_BICLUSTER, MOST_TERMS // max(1, len(biclusters)))
    for number, count in table["bicluster"].value_counts().items():
        biclusters[number - 1] |= {"terms": [], "term_count": count}
    # Directions take turns, or a strong theme among the repressed genes would hide the induced.
    turn = table.groupby(["bicluster", "direction"]).cumcount().sort_values(kind="stable")
    for term in table.loc[turn.index].groupby("bicluster").head(each).sort_index().itertuples():
        biclusters[term.bicluster - 1]["terms"].append(
            [
                drawing.short(term.name, 120),
                drawing.short(term.set, 40) if term.set != term.name else "",
                term.direction,
                f"{term.overlap:,} of {term.bicluster_genes:,}",
                f"{term.set_genes:,} of {term.background:,}",
                f"{term.fold:.1f}",
                p_text(term.log10_q),
            ]
        )
