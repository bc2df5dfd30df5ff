import numpy as np
import pandas as pd
import pytest

from gpuclust import InputError
from gpuclust.data.labels import class_columns, is_measurement, match_labels
from gpuclust.data.prepare import prepare
from gpuclust.io import read_labels

SAMPLES = pd.Index(["a-1", "b-2", "c-3", "d-4"], name="sample")
CLASSES = ["x", "x", "y", "y"]
BODY = "d-4,y,2\na-1,x,1\nc-3,y,1\nb-2,x,2\n"
TABLE = pd.DataFrame({"class": CLASSES, "batch": [1, 2, 1, 2]}, SAMPLES)


@pytest.mark.parametrize(
    "text",
    [
        "sample,class,batch\n" + BODY,
        ("sample,class,batch\n" + BODY).replace(",", ";"),
        ("sample,class,batch\n" + BODY).replace(",", " "),
        "class,batch\n" + BODY,
        ",class,batch\n" + BODY,
        "#SampleID,class,batch\n" + BODY,
        "# a note\nOur cohort,,\n\nid,class,batch\n" + BODY,
        "sample,class,batch\n" + BODY.replace("\n", ".0\n"),
        TABLE.reset_index().iloc[::-1, ::-1].to_csv(),
        TABLE.rename_axis("run").reset_index().iloc[::-1, ::-1].to_csv(index=False),
        TABLE.T.to_csv(),
        TABLE.rename(lambda name: f"/data/{name.replace('-', '.')}.bam").to_csv(),
    ],
)
def test_label_files_are_matched_by_name(tmp_path, text):
    (tmp_path / "labels.txt").write_text(text)
    labels, _ = match_labels(read_labels(tmp_path / "labels.txt"), SAMPLES)
    assert labels[["class", "batch"]].equals(TABLE.astype(str).astype(object))


def test_a_file_without_a_header_loses_no_sample(tmp_path):
    (tmp_path / "labels.txt").write_text(BODY)
    assert list(read_labels(tmp_path / "labels.txt").loc[SAMPLES, "label"]) == CLASSES


@pytest.mark.parametrize(
    "labels",
    [
        CLASSES,
        np.array(CLASSES),
        pd.Categorical(CLASSES),
        pd.Series(CLASSES),
        TABLE["class"][::-1],
        TABLE["class"][::-1].to_dict(),
        TABLE[::-1].reset_index(),
    ],
)
def test_labels_in_python(labels):
    table, findings = match_labels(labels, SAMPLES)
    assert (list(table.iloc[:, 0]), findings) == (CLASSES, [])


def test_mismatches_are_listed():
    table, findings = match_labels({"a-1": "x", "b-2": "y", "c-3": None, "e": "x"}, SAMPLES)
    assert table["label"].isna().tolist() == [False, False, True, True]
    assert findings == [
        "No labels were given for 1 sample: 'd-4'.",
        "The labels name 1 sample not in the matrix: 'e'.",
    ]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (CLASSES[:3], "3 labels without sample names for 4 samples"),
        ({"p": "x", "q": "y"}, r"no name in the labels \('p', 'q'\)"),
        (pd.Series(["x", "y"], ["a-1", "a-1"]), "disagree about 'a-1'"),
        ("labels.tsv", "read_labels"),
    ],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        match_labels(labels, SAMPLES)


def test_doubtful_columns_are_reported():
    labels = TABLE.assign(age=[31, 42, 53, 64], kind=["Normal", "normal", "t", "t"])
    prepared = prepare(pd.DataFrame(np.eye(4), SAMPLES), labels=labels)
    assert list(prepared.labels) == ["class", "batch", "kind"]
    assert "'Normal', 'normal' in 'kind'" in prepared.findings[0]
    assert "left out: 'age'" in prepared.findings[1]


def test_a_file_whose_sample_names_are_blank_is_refused(tmp_path):
    (tmp_path / "labels.csv").write_text("sample,class\n,a\n,b\n")
    with pytest.raises(InputError, match="'sample' is empty"):
        read_labels(tmp_path / "labels.csv")


def test_classes_are_told_from_measurements_and_identifiers():
    drugs = np.arange(30).repeat(3)
    labels = pd.DataFrame({"drug": drugs.astype(str), "drug_id": 1000 + 7 * drugs})
    labels = labels.assign(dose=drugs / 4, plate=101 + drugs // 2, barcode=range(90))
    assert list(class_columns(labels)) == ["drug", "drug_id", "plate"]
    assert [name for name in labels if is_measurement(labels[name])] == ["dose"]
