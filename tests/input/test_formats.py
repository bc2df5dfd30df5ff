"""Every reader on a good file, and on the same file cut short or mangled."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpuclust import InputError
from gpuclust.data.prepare import prepare
from gpuclust.io import read_labels, read_matrix, read_source
from gpuclust.runtime.execution import running
from tests.input.files import CLASSES, GENES, LABELS, MATRICES, MATRIX, SAMPLES, TEXTS, write

SCRAPS = [b"", b"\t", b"\n", b'"', b",", b";", b"#", b" ", b"-", b"x", b"9", b"\0", b"\xff", b"\r"]


def mangled(data, rng):
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(data) + 1)
        data = data[:at] + SCRAPS[rng.integers(len(SCRAPS))] + data[at + rng.choice([0, 1, 1, 9]) :]
    return data


def outcome(read, path, data):
    """What `read` gives for `data`, or None if it refuses in one line that names the file."""
    path.write_bytes(data)
    try:
        return read(path)
    except InputError as error:
        assert str(error).startswith(str(path.parent))
        assert "\n" not in str(error)
        return None


@pytest.mark.parametrize("name", MATRICES)
def test_matrix_is_read(tmp_path, name):
    assert read_matrix(write(tmp_path, name)).equals(MATRIX)


@pytest.mark.parametrize("name", LABELS)
def test_labels_are_read(tmp_path, name):
    labels = read_labels(write(tmp_path, name))
    assert list(prepare(MATRIX, labels=labels).labels["class"]) == CLASSES


@pytest.mark.parametrize("name", MATRICES)
def test_a_file_cut_short_is_refused_or_read_right_up_to_the_cut(tmp_path, name):
    path = write(tmp_path, name)
    data = path.read_bytes()
    for end in np.random.default_rng(0).choice(len(data), 30, replace=False):
        matrix = outcome(read_matrix, path, data[:end])
        if matrix is None:
            continue
        # Nothing in a plain table tells that its last number, or its later rows, are missing.
        assert name in ("m.tsv", "m.csv", "m.pcl") or matrix.shape == MATRIX.shape
        right = MATRIX.iloc[:, : matrix.shape[1]]
        assert (list(matrix.index), list(matrix.columns)) == (SAMPLES, list(right.columns))
        assert np.array_equal(matrix.to_numpy().ravel()[:-1], right.to_numpy().ravel()[:-1])


@pytest.mark.parametrize("name", MATRICES)
def test_a_mangled_matrix_is_refused_or_keeps_its_other_values(tmp_path, name):
    path = write(tmp_path, name)
    data, rng = path.read_bytes(), np.random.default_rng(1)
    for _ in range(40):
        matrix = outcome(read_matrix, path, mangled(data, rng))
        if matrix is not None:
            assert matrix.index.is_unique and matrix.columns.is_unique
            samples, genes = matrix.index.intersection(SAMPLES), matrix.columns.intersection(GENES)
            changed = matrix.loc[samples, genes] != MATRIX.loc[samples, genes]
            assert changed.to_numpy().sum() <= 6


@pytest.mark.parametrize("name", LABELS)
def test_mangled_labels_are_refused_or_make_a_table(tmp_path, name):
    path = write(tmp_path, name)
    data, rng = path.read_bytes(), np.random.default_rng(2)
    for _ in range(20):
        for damaged in (mangled(data, rng), data[: rng.integers(len(data))]):
            labels = outcome(read_labels, path, damaged)
            assert labels is None or labels.size > 0


def test_gct_sizes_are_checked(tmp_path):
    (tmp_path / "m.gct").write_text(TEXTS["v2.gct"].replace("6\t4", "7\t4"))
    with pytest.raises(InputError, match="line 2 promises 7 genes"):
        read_matrix(tmp_path / "m.gct")


def test_h5ad_layers(tmp_path):
    path = write(tmp_path, "m.h5ad")
    assert read_matrix(path, layer="doubled").equals(2 * MATRIX)
    with pytest.raises(InputError, match="no layer 'counts'; its layers are: 'doubled'"):
        read_matrix(path, layer="counts")


def test_10x_stays_sparse_and_keeps_only_genes(tmp_path):
    write(tmp_path, "matrix.mtx")
    features = tmp_path / "features.tsv"
    features.write_text(features.read_text().replace("ACTB\tGene Expression", "ACTB\tAntibody"))
    with running(memory=100):
        assert list(read_source(tmp_path).data.genes) == GENES[:-1]
        with pytest.raises(InputError, match="keeps it sparse"):
            read_matrix(tmp_path)


def test_parquet_with_ids_and_annotations_in_columns(tmp_path):
    MATRIX.T.reset_index(names="gene").assign(Length=9).to_parquet(tmp_path / "m.parquet")
    assert read_matrix(tmp_path / "m.parquet").equals(MATRIX)


def test_workbook_sheets(tmp_path):
    path = tmp_path / "m.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Figure 1"]}).to_excel(book, sheet_name="About", index=False)
        MATRIX.T.to_excel(book, sheet_name="TPM", startrow=2, startcol=1)
    assert read_matrix(path).equals(MATRIX)
    with pd.ExcelWriter(path, mode="a") as book:
        (2 * MATRIX).T.to_excel(book, sheet_name="Counts")
    with pytest.raises(InputError, match=r"'TPM', 'Counts'.*--sheet"):
        read_matrix(path)
    assert read_matrix(path, sheet="Counts").equals(2 * MATRIX)


@pytest.mark.parametrize("cell", ["=B2+1", datetime.datetime(2024, 5, 1), True])
def test_a_workbook_cell_that_is_no_number_is_not_taken_for_a_gap(tmp_path, cell):
    path = write(tmp_path, "m.xlsx")
    book = openpyxl.load_workbook(path)
    book.active["C4"] = cell
    book.save(path)
    with pytest.raises(InputError, match="line 4: gene 'MYC', sample 'GSM1001'"):
        read_matrix(path)
