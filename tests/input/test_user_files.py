"""Small invented files in the layouts that people's programs write."""

import shutil
from pathlib import Path

import pytest

from gpuclust import InputError
from gpuclust.data.matrix import as_matrix
from gpuclust.io import read_matrix, read_source

FILES = Path(__file__).parent / "user_files" / "matrices"
SIX = [f"{group}_{number}" for group in ("ctl", "trt") for number in (1, 2, 3)]


@pytest.mark.parametrize(
    ("name", "shape", "genes", "aside"),
    [
        ("entrez_column.csv", "{}", 60, ["NCBI gene (formerly Entrezgene) ID"]),
        ("counts_and_fpkm.tsv", "{}_count", 60, ["several measures", "ctl_1_fpkm"]),
        ("nanostring_codeclass.csv", "{}", 60, ["CodeClass", "Accession"]),
        ("lfq_only.tsv", "LFQ intensity {}", 60, []),
        ("fragpipe_protein.tsv", "{} Intensity", 60, ["Protein Length", "Peptide Probability"]),
        ("limma_with_values.csv", "{}", 60, ["'t'", "'B'", "AveExpr"]),
        ("contrast_stats_with_counts.tsv", "{}", 60, ["trt_vs_ctl_padj"]),
        ("stray_cell.xlsx", "{}", 12, ["column 9"]),
        ("vendor_gene_count.xls", "{}", 60, ["gene_chr", "gene_start"]),
        ("maxquant_proteinGroups.txt", "LFQ intensity {}", 60, ["'Intensity ctl_1'", "Score"]),
        ("diann_paths.tsv", "D:\\runs\\{}.raw", 60, ["Genes"]),
        ("count_folder", "{}", 12, ["6 files"]),
    ],
)
def test_the_six_samples_are_found_and_the_rest_is_listed(name, shape, genes, aside):
    source = read_source(FILES / name)
    assert list(source.matrix.index) == [shape.format(sample) for sample in SIX]
    assert source.matrix.shape[1] == genes
    assert [part for part in aside if part not in " ".join(source.notes)] == []


@pytest.mark.parametrize(
    ("name", "shape", "first"),
    [
        ("spacer_zeros.pcl", (6, 12), 0.35),
        ("firehose_raw.txt", (4, 12), 1755),
        ("count_folder", (6, 12), 120),
    ],
)
def test_values_come_from_the_right_columns(name, shape, first):
    matrix = read_matrix(FILES / name)
    assert (matrix.shape, matrix.iloc[0, 0]) == (shape, first)


def test_other_forms_of_10x(tmp_path):
    prefixes = {"features.tsv": "GSE9_", "barcodes.tsv": "GSM1_x-", "matrix.mtx": "GSM1_x-"}
    for name, prefix in prefixes.items():
        shutil.copy(FILES / "tenx_symbols" / name, tmp_path / (prefix + name))
    for path in (FILES / "tenx_matrix.h5", tmp_path):
        assert read_matrix(path).equals(read_matrix(FILES / "tenx_symbols"))
        assert read_source(path).data.shape == (24, 200)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gdc_star_one_sample.tsv", "one sample"),
        ("olink_wide.xlsx", "--samples-in-rows"),
        ("depmap_like.csv", "--samples-in-rows"),
        ("depmap_new.csv", "--samples-in-rows"),
    ],
)
def test_refusals(name, message):
    with pytest.raises(InputError, match=message):
        read_matrix(FILES / name)


def test_limits_of_detection_are_not_samples():
    source = read_source(FILES / "olink_wide.xlsx", samples_in_rows=True, gene_column="Assay")
    assert list(source.matrix.index) == [f"D{number}" for number in range(1, 21)]
    assert list(source.matrix.columns) == [f"QZX{number}" for number in range(1, 13)]
    assert "'LOD', 'Missing Data freq.'" in " ".join(source.notes)


def test_genes_are_named_by_the_column_that_identifies_them():
    path = FILES / "nanostring_codeclass.csv"
    assert list(read_matrix(path).columns[:2]) == ["QZX1", "QZX2"]
    assert read_matrix(path, gene_column="accession").columns[0] == "NM_900000.1"
    with pytest.raises(InputError, match=r"no column 'Gene'.*'CodeClass', 'Name', 'Accession'"):
        read_matrix(path, gene_column="Gene")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("nfcore_counts.tsv", "ENSG90000000000.4"),
        ("gtex_like.gct", "ENSG90000000000.4"),
        ("tenx_symbols", "ENSG90000000000"),
        ("tenx_matrix.h5", "ENSG90000000000"),
        ("firehose_normalized.txt", "QZX1|9000"),
        ("depmap_like.csv", "QZX1 (9000)"),
    ],
)
def test_symbols_are_kept_beside_the_ids(name, first):
    source = read_source(FILES / name, samples_in_rows="depmap" in name or None)
    for data in (source.data, as_matrix(source.matrix)):
        assert data.genes[0] == first
        assert list(data.symbols[data.genes]) == [f"QZX{number}" for number in range(1, 201)]
