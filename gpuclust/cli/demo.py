"""The demo: write a simulated cohort, then run on it the two commands that a user would type."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import gpuclust
from gpuclust.cli import analyses
from gpuclust.cli.parser import parse
from gpuclust.cli.terminal import show
from gpuclust.data.simulate import simulate_cohort
from gpuclust.errors import InputError
from gpuclust.io.results.destination import check_destination
from gpuclust.io.results.export import gmt_text, write_file


def demo(out: Path = Path("gpuclust-demo"), overwrite: bool = False, **options: Any) -> None:
    cohort = simulate_cohort()
    matrix, labels, sets = (out / f"simulated{end}" for end in (".tsv", ".labels.tsv", ".gmt"))
    inputs = {
        matrix: cohort.matrix.T.to_csv(sep="\t", lineterminator="\n"),
        labels: cohort.labels.to_csv(sep="\t", lineterminator="\n"),
        sets: gmt_text((name, "simulated", genes) for name, genes in cohort.gene_sets.items()),
    }
    runs = []
    for name, extra in (("stability", []), ("bicluster", ["--gene-sets", sets])):
        words = [name, matrix, "--labels", labels, *extra, "--out", out / name]
        given = parse(list(map(str, words)))[1]
        given["overwrite"] = overwrite or _made_by(given["command"], out / name)
        check_destination(out / name, overwrite=given["overwrite"])
        runs.append((getattr(analyses, name), given | options))
    for path, text in inputs.items():
        if not path.exists():
            write_file(path, text.encode())
        elif path.read_bytes() != text.encode():
            raise InputError(f"{path} is not this demo's file; choose another folder with --out")

    say = (lambda _: None) if options.get("quiet") else show
    say(f"{cohort.description} It is in {shlex.quote(str(matrix))}.")
    for command, given in runs:
        say(f"\n$ {given['command']}\n")
        command(**given)


def _made_by(command: str, folder: Path) -> bool:
    """Whether `folder` holds what `command` gave earlier, so that replacing it loses nothing."""
    try:
        return gpuclust.load(folder).run.command == command
    except InputError:
        return False
