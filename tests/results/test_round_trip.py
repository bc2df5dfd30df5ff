"""A loaded result equals the saved one, and other programs can read its tables."""

import csv
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import gpuclust
from gpuclust.io.results.tables import read_columns, write_columns
from gpuclust.randomness import resolve_rng
from tests.results.examples import RUN, assert_same, small_result

AWKWARD = [
    "NA",
    "007",
    "=1+1",
    "'=1+1",
    "a\tb",
    'say "hi"',
    "a\rb",
    "a\nb",
    "",
    " ",
    "'",
    "β",
    "#x",
]
AWKWARD += ["-Leu", "+gal", "@home", " =1", "-1", "None", "nan", "1e5", "True", "5'UTR"]


def reloaded(result, folder):
    return gpuclust.load(result.save(folder / "result", report=False))


def test_awkward_names_come_back_exactly(tmp_path):
    labels = pd.DataFrame(dict.fromkeys(AWKWARD, AWKWARD), index=AWKWARD)
    result = small_result(AWKWARD, labels=labels)
    assert_same(result, reloaded(result, tmp_path))


def test_no_cell_is_a_formula(tmp_path):
    small_result(AWKWARD).save(tmp_path, report=False)
    with (tmp_path / "membership.tsv").open(newline="", encoding="utf-8") as file:
        cells = [row[0] for row in csv.reader(file, delimiter="\t")]
    assert len(cells) == len(AWKWARD) + 1
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))] == ["-1"]


def test_ordinary_tables_are_plain(tmp_path):
    result = small_result(["HLA-A", "5'UTR", "7157"], labels=pd.DataFrame({"ill": [True, False]}))
    result.save(tmp_path, report=False)
    text = (tmp_path / "membership.tsv").read_text()
    assert text == "sample\tcluster\nHLA-A\t1\n5'UTR\t1\n7157\t1\n"
    assert (tmp_path / "clusters.tsv").read_text() == "cluster\tstability\n1\t0.1\n2\t1.0\n"
    assert (tmp_path / "labels.tsv").read_text() == "ill\nTRUE\nFALSE\n"
    assert_same(result.scores, pd.read_csv(tmp_path / "scores.tsv", sep="\t"))


def test_run_json_has_the_documented_keys(tmp_path):
    small_result().save(tmp_path, report=False)
    record = json.loads((tmp_path / "run.json").read_text())
    expected = {
        "format": 2,
        "class": "stability",
        "version": "0.1.0",
        "backend": "numpy",
        "seed": 3,
        "k": 2,
    }
    expected |= {"parameters": {"fractions": [0.5]}, "checksum": "abc"}
    assert {key: record[key] for key in expected} == expected


@given(
    st.lists(
        st.tuples(
            st.text("'=+-@ \t\r\n\"\\1.aé") | st.none(),
            st.floats(),
            st.floats(width=32),
            st.integers(-(2**63), 2**63 - 1),
        )
    )
)
@example([(None, np.nan, np.nan, 0)])
def test_any_column_comes_back(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("table") / "table.tsv"
    dtypes = [object, "float64", "float32", "int64"]
    columns = [pd.Series([row[n] for row in rows], dtype=d) for n, d in enumerate(dtypes)]
    for chosen in (columns, columns[:1], columns[1:2]):
        back = read_columns(path, write_columns(path, ["x"] * len(chosen), chosen))
        assert_same(chosen, [column.rename(None) for column in back])


COLUMNS = pd.DataFrame(
    {
        "flag": [True, False, True],
        "count": pd.array([1, None, -3], dtype="Int64"),
        "maybe": pd.array([True, None, False], dtype="boolean"),
        "word": pd.array(["NA", None, ""], dtype="string"),
        "text": ["x", np.nan, "NA"],
        "grade": pd.Categorical(["II", None, "I"], ["III", "II", "I"], ordered=True),
        "dose": pd.Categorical([5, 10, 5]),
        "mixed": [1, "1", np.nan],
        "day": pd.to_datetime(["2020-01-02", None, "2021-03-04"]),
        7: np.int8([1, -1, 1]),
    }
)
VALUES = {
    "every column type": COLUMNS,
    "no rows": COLUMNS.iloc[:0],
    "no columns": pd.DataFrame(index=["a", "b"]),
    "two index levels": COLUMNS.set_index(["flag", 7]),
    "matrix": pd.DataFrame(np.float32([[1, np.nan]]), index=["=g"], columns=["NA", "007"]),
    "series": pd.Series(["x", "y"], index=pd.Index(["a", "b"], name="sample")),
    "names": pd.Index(AWKWARD, name="gene"),
    "no names": pd.Index([], dtype=object),
    "arrays": (np.eye(2, dtype=bool), np.array(["a", "bc"]), np.array(["a", "b"], dtype=object)),
    "plain": [{"a": (1, None), 2: np.inf}, np.float32(0.5), np.nan],
    "dataclass": RUN,
}


@pytest.mark.parametrize("value", VALUES.values(), ids=VALUES)
def test_any_field_comes_back(tmp_path, value):
    result = small_result(labels=value)
    assert_same(result, reloaded(result, tmp_path))


def test_text_is_saved_and_loaded_alike_under_every_pandas(tmp_path, clusters, biclusters):
    sets = {"planted": list(biclusters.genes_of(1).index), "other": list(biclusters.genes[200:])}
    biclusters = replace(
        biclusters,
        labels=pd.DataFrame({"site": ["x", np.nan]}, index=["a", "b"]),
        batches=pd.Series(["x", "y"], index=["a", "b"]),
        enrichment=gpuclust.enrich(biclusters, sets),
        annotation=gpuclust.annotate(biclusters, sets, runs=2),
    )
    for number, result in enumerate([clusters, biclusters]):
        record = result.save(tmp_path / str(number), report=False) / "run.json"
        assert '"str"' not in record.read_text()
        assert_same(result, gpuclust.load(record.parent))
        # gpuclust 0.1.0 recorded the name that pandas 3 has for the type.
        record.write_text(record.read_text().replace('"text"', '"str"'))
        assert_same(result, gpuclust.load(record.parent))


def test_a_recorded_seed_is_a_whole_number():
    assert resolve_rng(np.int64(5)) == 5
    assert resolve_rng(np.random.default_rng(1)) == resolve_rng(np.random.default_rng(1))
    assert isinstance(resolve_rng(None), int)
    for bad in (-1, 0.5, "1"):
        with pytest.raises(gpuclust.InputError, match="seed"):
            resolve_rng(bad)


def test_every_public_name_exists():
    assert all(getattr(gpuclust, name) is not None for name in dir(gpuclust))
    assert not hasattr(gpuclust, "nothing")
