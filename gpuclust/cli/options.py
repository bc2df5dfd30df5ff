"""The options that several commands share.

An option that is not given is not passed on, so each default lives in the library alone. The
library checks the values, too.
"""

from __future__ import annotations

from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any


def path(text: str) -> Path:
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(text).expanduser()


def converter(convert: Callable[[str], Any], expected: str, *words: str) -> Callable[[str], Any]:
    """An argument type that lets `words` through, and says what was `expected` of other text."""

    def converted(text: str) -> Any:
        try:
            return text if text in words else convert(text)
        except ValueError:
            raise ArgumentTypeError(f"expected {expected}, not {text!r}") from None

    return converted


WHOLE: dict[str, Any] = {"type": converter(int, "a whole number"), "metavar": "N"}
NUMBER: dict[str, Any] = {"type": converter(float, "a number"), "metavar": "X"}
NUMBERS: dict[str, Any] = {
    "type": converter(lambda text: tuple(map(float, text.split(","))), "numbers between commas"),
    "metavar": "X,X,...",
}
FILE: dict[str, Any] = {"type": path, "metavar": "FILE"}
FOLDER: dict[str, Any] = {"type": path, "metavar": "DIR"}
FLAG: dict[str, Any] = {"action": "store_true"}


def off(keyword: str) -> dict[str, Any]:
    """The settings of a flag that passes ``keyword=False``."""
    return {"action": "store_false", "dest": keyword}


class OneBatch(Action):
    """Refuses a second batch, which would otherwise replace the first."""

    def __call__(
        self, parser: ArgumentParser, given: Namespace, column: Any, flag: str | None = None
    ) -> None:
        first = getattr(given, self.dest, None)
        if first not in (None, column):
            raise ArgumentError(
                self, f"it takes one column; to remove both, give --batch {first} --adjust {column}"
            )
        setattr(given, self.dest, column)


def reading(command: ArgumentParser) -> None:
    command.add_argument(
        "matrix",
        type=path,
        metavar="MATRIX",
        help="genes in rows and samples in columns: TSV, CSV, xlsx, GCT, GEO series matrix, PCL, "
        "featureCounts, h5ad, a 10x folder, Parquet and others",
    )
    add = command.add_argument_group("reading").add_argument
    add("--labels", **FILE, help="what is known about the samples: a table, or CLS")
    add("--samples-in-rows", **FLAG, help="the file has samples in rows")
    add("--genes-in-rows", **off("samples_in_rows"), help="insist that it has genes in rows")
    add("--samples", metavar="PATTERN", help="the columns that are samples, such as 'LFQ*'")
    add("--gene-column", metavar="NAME", help="the column that names the genes")
    add("--layer", metavar="NAME", help="the layer of an h5ad file")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", help="of text files that are not UTF-8, such as cp1252")


def preparation(command: ArgumentParser, scales: str) -> None:
    add = command.add_argument_group("preparation, in this order").add_argument
    add("--transform", metavar="HOW", help="auto, none, log2 or logcpm")
    add(
        "--batch",
        action=OneBatch,
        metavar="COLUMN",
        help="remove the effect of this column of the labels",
    )
    add(
        "--adjust",
        type=lambda text: [name.strip() for name in text.split(",")],
        action="extend",
        metavar="COLUMN,...",
        help="regress out these columns of the labels, numeric or not",
    )
    add(
        "--top-genes",
        type=converter(int, "a whole number or all", "all"),
        metavar="N|all",
        help="keep the N most variable genes",
    )
    add("--scale", metavar="HOW", help=scales)


def clustering(command: ArgumentParser, *, any_method: bool = True) -> None:
    add = command.add_argument_group("clustering").add_argument
    add("--preset", metavar="NAME", help="paper: the settings of Smolkin and Ghosh (2003)")
    add(
        "--metric",
        metavar="NAME",
        help="euclidean, manhattan, canberra, maximum, correlation, spearman or cosine",
    )
    add(
        "--linkage",
        metavar="NAME",
        help="ward, average, complete, single, weighted, centroid, median or diana",
    )
    if any_method:
        add("--method", metavar="NAME", help="kmeans or pam, instead of a tree")
    add("--axis", metavar="WHAT", help="what to cluster: samples or genes")
    add("--batch-scale", **FLAG, help="with --batch, also give genes one spread in every batch")
    preparation(command, "robust (normalise, centre, clip), genes (z-score), center or none")


def gene_sets(command: ArgumentParser, *, required: bool) -> None:
    add = command.add_argument_group("gene sets").add_argument
    add("--gene-sets", **FILE, required=required, help="a GMT file, or GO annotations (GAF)")
    add("--ontology", **FILE, help="the OBO file that goes with a GAF file")


def seed(command: ArgumentParser) -> None:
    command.add_argument("--seed", **WHOLE, dest="rng", help="the same seed gives the same result")


def output(command: ArgumentParser) -> None:
    add = command.add_argument_group("output").add_argument
    add("--no-report", **off("report"), help="write the tables without report.html")
    add("-q", "--quiet", **FLAG, help="print errors and warnings only")


def resources(command: ArgumentParser) -> None:
    add = command.add_argument_group("resources, which never change a result").add_argument
    add("--threads", **WHOLE, help="default: every core")
    add("--memory", metavar="SIZE", help="such as 2GB; default: most of what is free")
    add("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")


def analysis(command: ArgumentParser) -> None:
    """What every command that turns a matrix into a result folder takes."""
    command.usage = "%(prog)s MATRIX --out DIR [options]"
    command.add_argument("-o", "--out", **FOLDER, required=True, help="the result folder")
    command.add_argument("--overwrite", **FLAG, help="replace an earlier result there")
    seed(command)
    reading(command)
    output(command)
    resources(command)
