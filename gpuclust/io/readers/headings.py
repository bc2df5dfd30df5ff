"""The names of rows and columns that stand beside expression values but are not among them."""

import re

_ID = r"(id|ids|name|names|symbol|symbols|identifier|number|no|acc|accession)"
_IDENTIFIER = re.compile(
    rf"{_ID}|(gene|probe|probeset|feature|transcript|tracking|target|protein|clone|spot|row|hugo"
    rf"|hgnc|mgi|entrez|entrezgene|ensembl|ensemblgene|externalgene|ncbigene|refseq|uniprot"
    rf"|unigene|locus|orf|geneshort|sample|patient|cell|barcode|systematic)s?{_ID}?"
    r"|idref|yorf|uid|uniqid|gid|index|unnamed0|hybridizationref|compositeelementref"
)
_ABOUT_GENES = re.compile(
    r"(gene|transcript|effective|eff|exon|exonic|union)?(length|len|width)(bp|kb)?|g(weight|order)"
    r"|(gene)?(description|desc|title|type|biotype|function|annotation)|alias(es)?|notes?|comments?"
    r"|chr|chrom|chromosome(name)?|seqnames?|strand|position|coordinate|mapinfo|cytoband"
    r"|(gene|tx|chrom)(start|end)(bp)?|(start|end)position|gccontent|gcpercent|percentgc"
    r"|aveexpr|logcpm|rank|[lu]?lo[dq]|missing(data)?freq(uency)?"
)
_ABOUT_SAMPLES = re.compile(
    r"e(weight|order)|class|group|batch|label|cluster|stage|grade|age|sex|gender|subtype|diagnosis"
    r"|condition|treatment|tissue|celltype|phenotype|genotype|replicate|timepoint|outcome|response"
    r"|bmi|weight|purity|units?"
)
_SUMMARY = re.compile(
    r"(grand|row|col|column)?(totals?|sums?|means?|averages?|avg|medians?)(counts?|reads)?"
    r"|stdev|stddev|std|variance|librarysize|libsize|(n|)(nofeature|ambiguous)|toolowaqual"
    r"|notaligned|alignmentnotunique|nunmapped|nmultimapping"
)
_SUMMARY_OR_GENE = re.compile(r"max|min|sd|se|sem|var|cv|count|n|maximum|minimum")
_ANY_FACT = re.compile(
    "|".join(p.pattern for p in (_IDENTIFIER, _ABOUT_GENES, _SUMMARY, _SUMMARY_OR_GENE))
)


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def names_identifiers(name: str) -> bool:
    """Whether `name` heads the ids of the rows, as ``Gene ID`` or ``ID_REF`` does."""
    return _IDENTIFIER.fullmatch(_key(name)) is not None


def names_samples(name: str) -> bool:
    """Whether `name` heads the names of samples in a table of labels."""
    return re.fullmatch(rf"samples?{_ID}?", _key(name)) is not None


def describes_genes(name: str) -> bool:
    """Whether `name`, found among the samples, is a fact about each gene such as its length."""
    key = _key(name)
    if len(key) < 3 or key in ("sample", "patient", "cell", "target", "clone", "protein"):
        return key == "id"  # the rest could name a sample
    return _ANY_FACT.fullmatch(key) is not None


def describes_samples(name: str) -> bool:
    """Whether `name`, found among the genes, is a fact about each sample such as its batch."""
    return _ABOUT_SAMPLES.fullmatch(_key(name)) is not None


def is_summary(name: str) -> bool:
    """Whether `name` is that of a total or the like."""
    return _SUMMARY.fullmatch(_key(name)) is not None


def may_be_summary(name: str) -> bool:
    """Whether `name` is that of a statistic, but also of a gene or a sample, as MAX and sd are."""
    return _SUMMARY_OR_GENE.fullmatch(_key(name)) is not None
