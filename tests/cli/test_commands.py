"""Each command, from its command line to its files and what it prints."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import gpuclust
from gpuclust.cli.parser import build_parser
from gpuclust.io.results.export import write_file
from gpuclust.io.results.folder import add_files
from gpuclust.runtime import checkpoint
from tests.results.examples import assert_same, contents

QUICK = "stability matrix.tsv -k 3 --no-verdict --replicates 10 --no-report"


@pytest.mark.parametrize(
    ("line", "function", "options"),
    [
        ("stability", "cluster_stability", {}),
        (
            "stability -k 3 --preset paper --metric manhattan --linkage complete --no-verdict "
            "--fractions 0.8,0.4 --replicates 9 --scale center --top-genes 99 --seed 4 --threads 1",
            "cluster_stability",
            {"k": 3, "preset": "paper", "metric": "manhattan", "linkage": "complete"}
            | {"verdict": False, "fractions": (0.8, 0.4), "replicates": 9, "scale": "center"}
            | {"top_genes": 99, "rng": 4},
        ),
        ("bicluster --memory 1GB", "find_biclusters", {}),
        (
            "bicluster --preset paper --unsigned --p-c 0.8 --max-degree 12 --top-genes all",
            "find_biclusters",
            {"preset": "paper", "signed": False, "p_c": 0.8, "max_degree": 12},
        ),
        (
            "consensus --max-k 3 --replicates 9",
            "consensus_clustering",
            {"max_k": 3, "replicates": 9},
        ),
        ("bootstrap --replicates 20", "multiscale_bootstrap", {"replicates": 20}),
        ("noise -k 3 --replicates 5", "noise_indices", {"k": 3, "replicates": 5}),
    ],
)
def test_a_command_gives_what_its_function_gives(command, line, function, options):
    printed = command(f"{line} matrix.tsv --out out --no-report").out
    saved = gpuclust.load("out")
    expected = getattr(gpuclust, function)(gpuclust.read_matrix("matrix.tsv"), **options)
    assert_same(expected, replace(saved, run=replace(saved.run, command=None)))
    assert printed.startswith(expected.summary())
    assert not Path("out/report.html").exists()


def test_the_recorded_command_repeats_the_run(command):
    assert command(f"{QUICK} --labels labels.tsv --batch hospital -q --out 'my run'") == (0, "", "")
    first = contents(Path("my run").rename("first"))
    program, *arguments = shlex.split(json.loads(first["run.json"])["command"])
    assert program == "gpuclust"
    command(shlex.join(arguments))
    assert contents(Path("my run")) == first
    assert {"membership.tsv", "clusters.tsv", "scores.tsv", "tree.nwk"} < first.keys()


def test_the_result_can_share_a_folder_with_its_input(command):
    before = contents(Path())
    command(f"{QUICK} --labels labels.tsv --out .")
    assert "--overwrite" in command(f"{QUICK} --out .", status=2).err
    command("bicluster matrix.tsv --labels labels.tsv --no-report --out . --overwrite")
    assert before.items() < contents(Path()).items()
    assert not Path("membership.tsv").exists()
    assert list(gpuclust.load(".").labels) == ["subtype", "hospital"]


def test_own_clusters_are_scored(command):
    command(f"{QUICK} --out first")
    command(QUICK.replace("-k 3", "--clusters first/membership.tsv") + " --out second")
    assert_same(gpuclust.load("first").scores, gpuclust.load("second").scores)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stability absent.tsv --out out", "absent.tsv"),
        ("stability matrix.tsv", "--out"),
        ("stability matrix.tsv --out ''", "empty"),
        ("stability matrix.tsv --out out -k 51", "51"),
        ("stability matrix.tsv --out out -k many", "whole number"),
        ("stability matrix.tsv --out out --metric taxi", "taxi"),
        ("stability matrix.tsv --out out --fractions 0.5,x", "--fractions"),
        ("stability matrix.tsv --out out --replicate 5", "did you mean --replicates?"),
        ("stability matrix.tsv --out out --memory lots", "2GB"),
        ("stability matrix.tsv --out out --seed -1", "seed"),
        ("stability matrix.tsv --out out --top-genes 0", "--top-genes"),
        ("stability matrix.tsv --out out --clusters labels.tsv", "several columns"),
        ("stability absent.tsv --out labels.tsv/out", "labels.tsv is not a folder"),
        ("stability absent.tsv --out " + "x" * 300, "cannot write"),
        ("bicluster matrix.tsv --out out --labels labels.tsv --batch lab", "'hospital'"),
        ("stability matrix.tsv --out out --batch lab --batch day", "--batch lab --adjust day"),
        ("bicluster matrix.tsv --out out --labels labels.tsv --adjust hospital,lab", "'lab'"),
        ("bicluster matrix.tsv --out out --control", "--preset paper"),
        ("bicluster matrix.tsv --out out --gene-sets absent.gmt", "absent.gmt"),
        ("enrich . --gene-sets sets.gmt", "no run.json"),
        ("cluster matrix.tsv", "stability"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(command, line, cause):
    _, out, err = command(line, status=2)
    assert cause in err
    assert (out, err.count("\n")) == ("", 1)
    assert len(list(Path().iterdir())) == 3


def test_a_failed_report_still_gives_the_answer(command, monkeypatch):
    monkeypatch.setattr("gpuclust.result.draw_report", lambda *_: 1 / 0)
    _, out, err = command(QUICK.removesuffix("--no-report") + "--out out", status=1)
    assert "tables are saved in out" in err
    assert gpuclust.load("out").summary() in out


def test_a_run_resumes_to_the_same_result(command, monkeypatch):
    line = f"{QUICK} --replicates 70 --out out"
    command(line)
    undisturbed = contents(Path("out").rename("undisturbed"))
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "WORTH_SAVING", -1)
        patch.setattr("gpuclust.io.results.folder.save", lambda *_, **__: 1 / 0)
        assert "ZeroDivisionError" in command(line, status=1).err
    assert "Resuming" in command(line).err
    assert contents(Path("out")) == undisturbed
    assert not list(Path().glob(".*"))


def test_saved_biclusters_are_enriched_and_annotated(command):
    line = "bicluster matrix.tsv --preset paper --max-degree 12 --no-report"
    command(f"{line} --out during --gene-sets sets.gmt --control")
    command(f"{line} --out after")
    add_files(Path("after"), lambda _, draft: write_file(draft / "figures" / "a.svg", b"<svg/>"))
    assert "enriched" in command("enrich after --gene-sets sets.gmt --no-report").out
    assert "proposed" in command("annotate after --gene-sets sets.gmt --runs 3 --no-report").out
    during, after = gpuclust.load("during"), gpuclust.load("after")
    assert_same(during.enrichment, after.enrichment)
    assert Path("after/figures/a.svg").exists()
    assert after.annotation.parameters["runs"] == 3
    assert set(during.control.biclusters["graph"]) == {"data", "random"}
    assert "subtype A markers" in pd.read_csv("after/enrichment.tsv", sep="\t")["set"].tolist()


def test_report_adds_the_page_and_figures_to_a_saved_result(command):
    command(f"{QUICK} --out out")
    tables = contents(Path("out"))
    written = command("report out --figures svg").out.splitlines()
    assert "out/report.html" in written
    assert "<svg" in Path(written[0]).read_text()
    assert gpuclust.load("out").k == 3
    command(f"{QUICK} --out out --overwrite")
    assert contents(Path("out")).keys() == tables.keys()


def test_export_writes_the_tree(command):
    command(f"{QUICK} --out out")
    command("export out --out tree.nwk")
    assert Path("tree.nwk").read_bytes() == Path("out/tree.nwk").read_bytes()
    assert "no biclusters" in command("enrich out --gene-sets sets.gmt", status=2).err


def test_inspect_shows_what_was_read_and_what_is_wrong(command, small):
    small.T.assign(copy=small.iloc[0]).to_csv("matrix.tsv", sep="\t")
    out = command("inspect matrix.tsv --labels labels.tsv").out
    assert f"{small.shape[1]} genes x 51 samples" in out
    assert "hospital: " in out
    assert "'copy'" in out.split("What could distort")[1]


@pytest.mark.parametrize(("passes", "status", "word"), [(True, 0, "ok"), (False, 1, "FAILED")])
def test_info_reports_the_backend_and_its_self_test(command, monkeypatch, passes, status, word):
    monkeypatch.setattr("gpuclust.cli.self_test.run_checks", lambda: {"distances": passes})
    out = command("info", status).out
    assert f"backend:  {gpuclust.backend_name()}" in out
    assert f"distances: {word}" in out


def test_the_demo_finds_what_it_planted(command, cohort):
    command("demo --out demo --no-report")
    command("demo --out demo")
    stability, biclusters = gpuclust.load("demo/stability"), gpuclust.load("demo/bicluster")
    truth = cohort.labels["subtype"]
    assert stability.outliers == truth.index[truth.isna()].tolist()
    assert stability.membership["cluster"].tolist() == list(pd.factorize(truth)[0] + 1)
    assert min(gpuclust.match_scores(biclusters, cohort.planted)) > 0.85
    assert len(list(Path("demo").glob("*/report.html"))) == 2


def test_the_demo_replaces_nothing_of_the_users(command):
    Path("simulated.tsv").write_text("mine")
    assert "simulated.tsv" in command("demo --out . --overwrite", status=2).err
    assert Path("simulated.tsv").read_text() == "mine"


def test_every_flag_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    flags = build_parser().flags - {"--k"}
    assert [flag for flag in flags if flag.startswith("--") and flag not in page] == []
