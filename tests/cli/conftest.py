import shlex
from typing import NamedTuple

import pytest

from gpuclust import simulate_cohort
from gpuclust.cli import run
from gpuclust.io.results.export import gmt_text


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def cohort():
    return simulate_cohort()


@pytest.fixture(scope="session")
def small(cohort):
    """Half of the cohort's samples, with two planted gene sets and two unrelated ones."""
    chosen = ["subtype A markers", "subtype B markers", "unrelated set 1", "unrelated set 2"]
    genes = sorted(set().union(*(cohort.gene_sets[name] for name in chosen)))
    return cohort.matrix.iloc[:50][genes]


@pytest.fixture
def command(cohort, small, tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds matrix.tsv, labels.tsv and sets.gmt."""
    monkeypatch.chdir(tmp_path)
    small.T.to_csv("matrix.tsv", sep="\t")
    cohort.labels.loc[small.index].to_csv("labels.tsv", sep="\t")
    sets = ((name, "", genes) for name, genes in cohort.gene_sets.items())
    (tmp_path / "sets.gmt").write_text(gmt_text(sets))

    def run_line(line, status=0):
        outcome = Outcome(run(shlex.split(line)), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run_line
