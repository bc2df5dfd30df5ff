"""Propose functions for unannotated genes from the company they keep (Tanay et al. 2002)."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd
from scipy import sparse

from gpuclust.biclustering.attachments import Annotation
from gpuclust.biclustering.result import BiclusterResult
from gpuclust.errors import InputError
from gpuclust.options import Chance, Count, Whole, checked
from gpuclust.randomness import Rng, resolve_rng
from gpuclust.study.gene_sets import Background, GeneSets, as_gene_sets
from gpuclust.study.incidence import bicluster_numbers, binary, incidence, members_of
from gpuclust.study.known_classes import commonest_class


@checked
def annotate(
    result: BiclusterResult,
    gene_sets: GeneSets | Mapping[str, Iterable[str]],
    *,
    level: Annotated[int, Whole(0)] = 3,
    min_share: Chance = 0.6,
    max_p: Chance = 1e-4,
    runs: Count = 100,
    hidden: Chance = 0.3,
    rng: Rng = 0,
) -> Annotation:
    """Give the unannotated genes of a bicluster the class that most of its other genes have.

    Parameters
    ----------
    result : BiclusterResult
    gene_sets : GeneSets or dict
        The classes, which may overlap. A gene in none of them is unannotated.
    level : int
        For GO, the classes are the terms this many steps below the root, by the shortest path
        (biological process, where the files have it). 3 is the paper's "fourth level".
    min_share, max_p : float
        A bicluster proposes its commonest class if over `min_share` of its annotated members
        have it, with a hypergeometric p below `max_p` among the annotated genes.
    runs, hidden : int, float
        Cross-validation hides this share of the annotated genes, `runs` times over.
    rng : int, Generator or None

    Returns
    -------
    Annotation
    """
    members, gene_sets, seed = members_of(result), as_gene_sets(gene_sets), resolve_rng(rng)
    background, numbers = Background.of(result, gene_sets), bicluster_numbers(members)
    chosen = _classes_at(gene_sets, level)
    chosen = chosen[background.sets[chosen].sum(axis=1) > 0]
    classes, about = background.sets[chosen].T.tocsr(), gene_sets.sets.iloc[chosen]
    annotated = classes.sum(axis=1) > 0
    if annotated.sum() < 2:
        raise InputError(
            f"{gene_sets.source}: fewer than two measured genes have a class; "
            "use another GO level or other gene sets"
        )
    biclusters = background.genes_in(members, numbers)
    rule = partial(_annotators, biclusters, classes, min_share=min_share, max_p=max_p)

    pairs = biclusters.tocoo()
    unknown = pd.DataFrame({"group": pairs.row, "gene": pairs.col})[~annotated[pairs.col]]
    proposed = unknown.merge(rule(annotated), on="group").sort_values(["log10_p", "group", "gene"])
    proposed = proposed.drop_duplicates(["gene", "class"])
    proposals = pd.DataFrame(
        {
            "gene": background.names[proposed["gene"]],
            "set": about.index[proposed["class"]],
            "name": about["name"].to_numpy()[proposed["class"]],
            "bicluster": numbers[proposed["group"]],
            "in_class": proposed["in_class"].to_numpy(),
            "annotated": proposed["size"].to_numpy(),
            "log10_p": proposed["log10_p"].to_numpy(),
            "symbol": background.symbols.to_numpy()[proposed["gene"]],
        }
    )

    known, generator = np.flatnonzero(annotated), np.random.default_rng(seed)
    count = int(np.clip(round(hidden * len(known)), 1, len(known) - 1))
    trials = []
    for _ in range(runs):
        test = generator.choice(known, count, replace=False)
        visible = annotated.copy()
        visible[test] = False
        trials.append(_score_hidden(biclusters, classes, rule(visible), visible, test))
    made, right, present, helped, guessed, guessed_same = map(sum, zip(*trials, strict=True))

    sizes = classes.sum(axis=0)
    by_class = pd.DataFrame(
        {
            "set": about.index,
            "name": about["name"].to_numpy(),
            "genes": sizes,
            "proposed": np.bincount(proposed["class"], minlength=len(about)),
            "specificity": right / np.where(made, made, np.nan),
            "sensitivity": right / np.where(present, present, np.nan),
        }
    )
    used = by_class[(made > 0) | (by_class["proposed"] > 0)]
    attempts = int(np.sum(made))
    return Annotation(
        proposals=proposals,
        classes=used.sort_values("proposed", ascending=False, kind="stable", ignore_index=True),
        specificity=float(np.sum(right) / attempts) if attempts else None,
        sensitivity=float(helped / (runs * count)),
        baseline=float(guessed / (runs * count)),
        baseline_same_genes=float(guessed_same / attempts) if attempts else None,
        commonest=about["name"].iloc[sizes.argmax()],
        source=gene_sets.source,
        measured=len(background.gene_of),
        matched=background.matched_rows,
        annotated=len(known),
        notes=tuple(background.notes),
        parameters={
            "level": level, "min_share": min_share, "max_p": max_p,
            "runs": runs, "hidden": hidden, "seed": seed,
        },
    )  # fmt: skip


def _classes_at(gene_sets: GeneSets, level: int) -> np.ndarray:
    """The positions of the sets that serve as classes."""
    sets = gene_sets.sets
    if "depth" not in sets:
        return np.arange(len(sets))
    process = sets["namespace"] == "biological_process"
    return np.flatnonzero((sets["depth"] == level) & (process | ~process.any()))


def _annotators(
    biclusters: sparse.csr_array,
    classes: sparse.csr_array,
    visible: np.ndarray,
    *,
    min_share: float,
    max_p: float,
) -> pd.DataFrame:
    """The biclusters that meet the paper's rule, judged by the `visible` genes alone."""
    best = commonest_class(biclusters[:, visible], classes[visible])
    share = best["in_class"] / np.maximum(best["size"], 1)
    return best[(share > min_share) & (best["log10_p"] < np.log10(max_p))]


def _score_hidden(
    biclusters: sparse.csr_array,
    classes: sparse.csr_array,
    annotators: pd.DataFrame,
    visible: np.ndarray,
    test: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, int, int]:
    """One run's counts. By class: proposals made, proposals right, hidden genes. Then the hidden
    genes given a right class, and the commonest class's hits by gene and by proposal."""
    names = incidence(
        annotators["group"], annotators["class"], (biclusters.shape[0], classes.shape[1])
    )
    made, truth = binary(biclusters[:, test].T @ names), classes[test]
    right = made.multiply(truth)
    in_commonest = truth[:, [(visible @ classes).argmax()]].sum(axis=1)
    return (
        made.sum(axis=0),
        right.sum(axis=0),
        truth.sum(axis=0),
        int((right.sum(axis=1) > 0).sum()),
        int(in_commonest.sum()),
        int(in_commonest @ made.sum(axis=1)),
    )
