"""Folders that released commits saved open whole, redraw and export."""

import dataclasses
import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gpuclust
from gpuclust.cli import run
from gpuclust.cli.analyses import show_where
from tests.results.examples import assert_same, contents

KINDS = {
    "stability": ("StabilityResult", "gmt nwk"),
    "scores": ("StabilityResult", "nwk"),
    "k": ("KEstimate", ""),
    "consensus": ("ConsensusResult", ""),
    "bootstrap": ("BootstrapResult", "nwk"),
    "noise": ("NoiseResult", ""),
    "default": ("BiclusterResult", "gmt bic"),
    "paper": ("BiclusterResult", "gmt bic"),
    "control": ("RandomGraphControl", ""),
}
"""The folders of an archive: the class of each, and what it exports besides a workbook."""
ARCHIVES = sorted((Path(__file__).parent / "released").glob("format*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.split(".")[0])
def release(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    assert {path.name for path in folder.iterdir()} == KINDS.keys()
    return folder


@pytest.fixture(params=KINDS)
def folder(request, release, tmp_path):
    return shutil.copytree(release / request.param, tmp_path / request.param)


def check_holds(value, described, folder):
    """`value` has every table, column and number that a record describes, read independently."""
    match described:
        case {"fields": fields}:
            for name, part in fields.items():
                check_holds(getattr(value, name), part, folder)
        case {"table": file, "index": index, "columns": columns}:
            saved = pd.read_csv(folder / file, sep="\t", dtype=str, keep_default_na=False)
            table = (
                pd.DataFrame(index=value) if isinstance(value, pd.Index) else pd.DataFrame(value)
            )
            found = [table.index] * len(index) + [table[column] for column in columns]
            for column, (_, cells) in zip(found, saved.items(), strict=True):
                if column.dtype.kind in "if":
                    np.testing.assert_array_equal(column, [float(cell or "nan") for cell in cells])
                else:
                    texts = [str(item).upper() if item == item else "" for item in column]
                    assert texts == [cell.upper().removeprefix("'") for cell in cells]
        case {"names": table} | {"series": table}:
            check_holds(value, table, folder)
        case {"array": file}:
            np.testing.assert_array_equal(value, np.load(folder / file), strict=True)
        case {"dict": pairs}:
            assert {name: value[name] for name, _ in pairs} == dict(pairs)
        case {"tuple": items}:
            assert list(value) == items
        case _:
            assert value == described


def test_it_loads_with_every_table_and_column_and_is_left_as_it_was(folder):
    before, record = contents(folder), json.loads((folder / "run.json").read_text())
    result = gpuclust.load(folder)
    assert type(result).__name__ == KINDS[folder.name][0]
    check_holds(result, record, folder)
    for name, value in json.loads(json.dumps(dataclasses.asdict(result.run))).items():
        assert value == record.get(name, value)
    assert getattr(result, "k", None) == record.get("k")
    assert result.summary()
    assert contents(folder) == before


def test_the_attachments_are_among_what_is_checked(release):
    paper, default = (gpuclust.load(release / name) for name in ("paper", "default"))
    assert len(paper.control.biclusters) == 16
    for result in (paper, default):
        assert len(result.enrichment.table) and len(result.annotation.proposals)


def test_it_redraws_and_exports(folder, tmp_path):
    result = gpuclust.load(folder)
    if (folder / "report.html").exists():
        (folder / "report.html").write_text("")
        assert run(["report", str(folder)]) == 0
        assert "</html>" in (folder / "report.html").read_text(encoding="utf-8")
        assert_same(gpuclust.load(folder), result)
    for ending in ["xlsx", *KINDS[folder.name][1].split()]:
        assert run(["export", str(folder), "--out", str(out := tmp_path / f"out.{ending}")]) == 0
        assert out.stat().st_size > 100
    sheets = openpyxl.load_workbook(tmp_path / "out.xlsx").sheetnames
    assert {path.stem for path in folder.glob("*.tsv")} - {"batches"} <= set(sheets)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_its_biclusters_take_gene_sets_and_symbols(release, name, tmp_path):
    folder = shutil.copytree(release / name, tmp_path / name)
    genes = gpuclust.load(folder).genes_of(1).index
    (tmp_path / "go.obo").write_text("[Term]\nid: GO:1\nname: growth\n")
    lines = (f"DB\t{gene}\tsymbol {gene}\t\tGO:1" + "\t" * 10 + "DB\n" for gene in genes)
    (tmp_path / "go.gaf").write_text("".join(lines))
    sets = ["--gene-sets", str(tmp_path / "go.gaf"), "--ontology", str(tmp_path / "go.obo")]
    assert run(["enrich", str(folder), *sets]) == 0
    result = gpuclust.load(folder)
    assert result.enrichment.table["overlap"][0] == len(genes)
    assert result.members["symbol"][0] == f"symbol {genes[0]}"


def test_saving_it_again_gives_the_current_format_and_no_module_path(folder):
    result = gpuclust.load(folder)
    result.save(folder, overwrite=True, report=False)
    record = (folder / "run.json").read_text()
    assert json.loads(record)["format"] == 2
    assert '"gpuclust.' not in record
    assert_same(gpuclust.load(folder), result)


def test_overwriting_a_damaged_record_leaves_no_stale_report_or_figure(release, tmp_path, capsys):
    folder = shutil.copytree(release / "scores", tmp_path / "out")
    assert run(["report", str(folder), "--figures", "svg"]) == 0
    (folder / "run.json").write_text("")
    gpuclust.load(release / "bootstrap").save(folder, overwrite=True, report=False)
    assert {*contents(folder)} - {*json.loads((folder / "run.json").read_text())["files"]} == {
        "run.json",
        *(f"damaged-result-1/{name}" for name in contents(folder / "damaged-result-1")),
    }
    assert run(["report", str(folder), "--figures", "svg"]) == 0
    show_where(folder)
    assert str(folder / "damaged-result-1") in capsys.readouterr().out
