"""Telling from their names whether a table has its genes and samples the wrong way round."""

import re

import pandas as pd

from gpuclust.data.names import ACCESSION, are_joined
from gpuclust.phrases import listed

_GENE = re.compile(
    rf"(?i:(gene|probe|feature)[ _.-]?\d+)|g\d+|\w{{3}}-(miR|mir|let)-.+|{ACCESSION.pattern}"
)
# Symbols have no common form, but a list of them soon meets one of the large families.
_SYMBOL = re.compile(
    r"(?i:(ZNF|ZFP|RP[LS]|MRP[LS]|TMEM|CCDC|LINC|LOC|KRT|CXCL|CCL|TRIM|MMP|FGF|WNT|CDK|MED|USP)"
    r"\d+[A-Z]?|(SLC|COL|CYP)\d+[A-Z]\d+|C\d+orf\d+|(ABC|HOX|NDUF|PSM|FOX|KCN)[A-Z]\d+|HLA-\w+"
    r"|A1BG|A2M|ACTB|GAPDH|TP53|BRCA[12]|EGFR|ESR1|ERBB2|PTEN|KRAS|MYC|TSPAN\d+|XIST)"
)
_SAMPLE = re.compile(
    r"(?i:(s|sample|patient|subject|donor|cell|condition|cond|array|tumou?r)[ _.-]?\d+)"
    r"|(GSM|[SED]R[RXS])\d{4,}.*|(TCGA|GTEX|TARGET|ACH)[-.].+|.+\.(?i:bam|cel)"
    r"|(.*_)?[ACGT]{14,16}([-_.].*)?"
)
_GENE_AXIS = re.compile(r"(?i)(gene|probe(set)?|feature|orf)s?[ _.]?(id|name|symbol)?|id_ref")
_SAMPLE_AXIS = re.compile(r"(?i)(sample|patient|cell|barcode|condition)s?[ _.]?(id|name)?")


def looks_transposed(samples: pd.Index, genes: pd.Index) -> str | None:
    """Why the supposed `samples` are plainly genes, or None if they may well be samples."""
    if (samples.name, genes.name) == ("sample", "gene"):  # as `read_matrix` gives them
        return None
    for kind_of in (_kind_by_names, _kind_by_title):
        for_samples, for_genes = kind_of(samples), kind_of(genes)
        if for_samples == "sample" or for_genes == "gene":
            return None
        if for_samples == "gene":
            return f"{listed(samples[:2])} look like genes"
        if for_genes == "sample":
            return f"{listed(genes[:2])} look like samples"
    named = not isinstance(samples, pd.RangeIndex) and not isinstance(genes, pd.RangeIndex)
    if named and len(samples) >= max(2000, 20 * len(genes)):
        return f"it would have {len(samples):,} samples and only {len(genes):,} genes"
    return None


def _kind_by_names(names: pd.Index) -> str | None:
    some = [str(name) for name in names[:: max(1, len(names) // 100)]]

    def matching(pattern: re.Pattern[str]) -> int:
        return sum(pattern.fullmatch(name) is not None for name in some)

    if 2 * matching(_SAMPLE) > len(some):
        return "sample"
    # A screen may name its samples after a few genes, so a list of symbols has to be a long one.
    symbols = len(some) >= 20 and (matching(_SYMBOL) >= 3 or are_joined(names))
    if symbols or 2 * matching(_GENE) > len(some) >= 5:
        return "gene"
    return None


def _kind_by_title(names: pd.Index) -> str | None:
    title = str(names.name)
    return (
        "gene"
        if _GENE_AXIS.fullmatch(title)
        else "sample"
        if _SAMPLE_AXIS.fullmatch(title)
        else None
    )
