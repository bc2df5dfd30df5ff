"""Real files of each format, against answers that were worked out without gpuclust."""

import numpy as np
import pandas as pd
import pytest

from gpuclust import InputError
from gpuclust.data.inspection import inspect_matrix
from gpuclust.data.prepare import prepare
from gpuclust.io import read_labels, read_matrix, read_source

REFUSED = {
    "geo_GSE99709_series_matrix.txt.gz": "no table of values.*GSE99709_Stat3RNA-Seq-counts.csv.gz",
    "htseq_single_sample.txt": "one sample.*folder.*merge",
    "star_ReadsPerGene.out.tab": "one sample, 'unstranded'.*merge",
    "cls_leukemia.cls": "give it as --labels",
    "gmt_hallmark_v7.0.gmt": "no rows of numbers",
}


@pytest.fixture
def formats(shared):
    return shared / "data" / "formats"


def test_every_matrix_is_read_right(formats):
    expected = pd.read_csv(formats / "expected.tsv", sep="\t", dtype=str, index_col=0)
    for name, row in expected.drop(index=list(REFUSED)).iterrows():
        matrix = read_matrix(formats / name, samples_in_rows="xena" in name or None)
        gene, sample = int(row.cell_row0), int(row.cell_col0)
        assert matrix.shape == (int(row.n_samples), int(row.n_genes)), name
        assert list(matrix.index[[0, sample]]) == [row.first_sample, row.cell_sample], name
        assert list(matrix.columns[[0, gene]]) == [row.first_gene, row.cell_gene], name
        assert matrix.iloc[sample, gene] == pytest.approx(float(row.cell_value), rel=1e-12), name
        assert np.isnan(matrix.to_numpy()).sum() == int(row.n_missing), name


@pytest.mark.parametrize(
    ("name", "message"), [*REFUSED.items(), ("xena_browser_download.tsv", "--samples-in-rows")]
)
def test_other_files_are_refused_for_what_they_are(formats, name, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_matrix(formats / name)


def test_labels_come_from_cls_and_from_a_files_own_metadata(formats):
    leukemia = prepare(
        read_matrix(formats / "gct12_leukemia.gct"),
        labels=read_labels(formats / "cls_leukemia.cls"),
    )
    assert list(leukemia.labels["class"]) == [name[:3] for name in leukemia.samples]
    geo = prepare(read_source(formats / "geo_GSE27174_series_matrix.txt").data)
    assert geo.labels["infection status"].value_counts().tolist() == [4, 4]
    no_table = read_labels(formats / "geo_GSE99709_series_matrix.txt.gz")
    assert no_table.loc["GSM2650749", "treated with"] == "Vehicle"
    assert read_labels(formats / "gct13_p100.gct").loc["PM7-27493-001A01-3", "pert_iname"] == "DMSO"


@pytest.mark.parametrize(
    ("name", "transform"),
    [
        ("cancer/khan2001.tsv.gz", "log2"),
        ("formats/featurecounts.txt", "logcpm"),
        ("formats/10x_v3", "logcpm"),
        ("formats/r_write_table_short_header.csv", "log2"),
        ("formats/geo_GSE27174_series_matrix.txt", "none"),
        ("formats/r_write_csv.csv", "none"),
        ("formats/h5ad_pbmc68k_csr.h5ad", "none"),
    ],
)
def test_auto_transform(shared, name, transform):
    assert prepare(read_source(shared / "data" / name).data).transform == transform


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("cancer/bittner2000", ["One value is repeated through 38 samples"]),
        ("cancer/khan2001", ["nearly identical: 'EWS-T13' and 'TEST-21'"]),
        ("cancer/alizadeh2000", []),
        ("planted/fabia_exp_1", []),
        ("planted/unibic_overlap_9_9", []),
    ],
)
def test_findings(shared, name, found):
    findings = inspect_matrix(read_matrix(shared / "data" / f"{name}.tsv.gz"))["findings"]
    assert len(findings) == len(found), findings
    assert all(part in finding for part, finding in zip(found, findings, strict=True))
