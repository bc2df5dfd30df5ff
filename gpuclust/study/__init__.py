"""Judge biclusters against what is already known: gene sets, sample classes or a planted truth."""

from gpuclust.biclustering.attachments import Annotation, Enrichment
from gpuclust.study.annotation import annotate
from gpuclust.study.enrichment import enrich
from gpuclust.study.gene_sets import GeneSets
from gpuclust.study.known_classes import Correspondence, correspondence
from gpuclust.study.matching import MatchScores, cell_jaccard, match_scores

__all__ = [
    "Annotation",
    "Correspondence",
    "Enrichment",
    "GeneSets",
    "MatchScores",
    "annotate",
    "cell_jaccard",
    "correspondence",
    "enrich",
    "match_scores",
]
