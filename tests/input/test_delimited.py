"""One small matrix, saved in the ways that people and their programs save it."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuclust import InputError
from gpuclust.io import read_matrix, read_source
from gpuclust.io.readers import table
from gpuclust.runtime.execution import running

HEADER = "gene\tx\ty\tz\n"
BODY = "TP53\t1.5\t2000.25\t-3\nNA\t4\t5.25\t6\nMAX\t7\t\t9.75\n"
PLAIN = HEADER + BODY
EXPECTED = pd.DataFrame(
    [[1.5, 4, 7], [2000.25, 5.25, np.nan], [-3, 6, 9.75]],
    index=pd.Index(list("xyz"), dtype=object, name="sample"),
    columns=pd.Index(["TP53", "NA", "MAX"], dtype=object, name="gene"),
)


def each_line(change, text=PLAIN):
    return "".join("\t".join(change(line.split("\t"))) + "\n" for line in text.splitlines())


def with_column(at, *cells):
    remaining = iter(cells)
    return each_line(lambda row: [*row[:at], next(remaining), *row[at:]])


SAME = {
    "commas": PLAIN.replace("\t", ","),
    "commas and spaces": PLAIN.replace("\t", ", "),
    "spaces": PLAIN.replace("\t\t", "\tNA\t").replace("\t", "  "),
    "decimal commas": PLAIN.replace("\t", ";").replace(".", ","),
    "thousands commas": PLAIN.replace("2000", "2,000"),
    "thousands points": PLAIN.replace(".", ",").replace("2000", "2.000"),
    "thousands spaces": PLAIN.replace("2000", "2\xa0000"),
    "typographic minus": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "all quoted": each_line(lambda row: [f'"{cell}"' for cell in row]).replace("\t", ","),
    "names quoted": each_line(lambda row: [f'"{row[0]}"', *row[1:]]).replace("\t", ","),
    "padded cells": each_line(lambda row: [f" {cell} " for cell in row]),
    "byte-order mark": "\ufeff" + PLAIN,
    "Windows line ends": PLAIN.replace("\n", "\r\n"),
    "old Mac line ends": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN[:-1],
    "short header": PLAIN.removeprefix("gene\t"),
    "short header saved by Excel": "x\ty\tz\t\n" + BODY,
    "blank corner": PLAIN.removeprefix("gene"),
    "commented header": "#" + PLAIN,
    "comments": "# by me, today\n" + PLAIN + "# 1\t2\t3\t4\n",
    "title": "Table S1\t\t\t\nExported:\t2024-01-02\n\t\t\t\n" + PLAIN,
    "Excel's separator line": "sep=;\n" + PLAIN.replace("\t", ";"),
    "empty rows": PLAIN.replace("\nNA", "\n\n\t\t\t\n  \nNA"),
    "footnotes": PLAIN + "\nSource: our lab\nValues are log ratios\t\t\t\n",
    "trailing separators": HEADER + BODY.replace("\n", "\t\n"),
    "empty first column": each_line(lambda row: ["", *row]),
    "spacer column": with_column(2, "", "", "", ""),
    "row count": with_column(0, "", "0", "1", "2"),
    "ids last": each_line(lambda row: [*row[1:], row[0]]),
    "Entrez ids": with_column(1, "Entrez_Gene_Id", "7157", "1", "4149"),
    "gene length": with_column(4, "Length", "2512", "100", "2000"),
    "description": with_column(1, "whatever", '"two\nlines"', '5" end', ""),
    "mean column": with_column(4, "Mean", "1", "2", "3"),
    "groups above": "\tA\tA\tB\n" + PLAIN,
    "classes below": HEADER + "kind\tA\tA\tB\n" + BODY,
    "units": HEADER + "\t-\t-\t-\n" + BODY,
    "weights": HEADER + "EWEIGHT\t1\t1\t1\n" + BODY,
    "HTSeq summary": HEADER + "__no_feature\t9\t9\t9\n" + BODY,
    "unnamed totals": PLAIN + "\t12.5\t2005.5\t12.75\n",
    "totals above": HEADER + "Total\t1\t1\t1\nSD\t1\t1\t1\n" + BODY,
    **{word: PLAIN.replace("\t\t", f"\t{word}\t") for word in ("NA", "NaN", "null", "#N/A", "?")},
}
REFUSED = {
    "line 3: gene 'NA', sample 'y' is 'oops', not a number": PLAIN.replace("5.25", "oops"),
    "line 2: gene 'TP53', sample 'x' is '1.5%'": PLAIN.replace("1.5", "1.5%"),
    "line 2: gene 'A', sample 'S1' is 'low'": "gene,S1,S2,S3\nA,low,1,2\nB,low,3,4\n",
    "line 3: gene 'NA', sample 'y' is '5,250'.*--decimal": PLAIN.replace("5.25", "5,250"),
    "'1,234', which may be.*--decimal": "gene\tx\ty\nA\t1,234\t56\nB\t7\t89\n",
    "'1.234', which may be.*--decimal": "gene\tx\ty\nA\t1.234\t56\nB\t7\t89\n",
    "line 4: gene 'MAX', sample 'z' is infinite": PLAIN.replace("9.75", "-Inf"),
    "line 4 .* has 2 fields.*cut short": PLAIN[:-7],
    "line 5 .* has 5 fields.*stray separator": PLAIN + "A\t1\t2\t3\t4\n",
    "line 1: the header has no name for column 4": "gene\tx\ty\n" + BODY,
    "line 1: values begin before any header": BODY,
    "line 2: a quote is never closed": PLAIN.replace("TP53", '"TP53'),
    "sample names are repeated: 'x'": PLAIN.replace("\ty", "\tx"),
    "one sample, 'x'.*merge": "gene,x\nA,1\nB,2\n",
    "pivot": "gene,sample,value\nA,x,1\nA,y,2\n",
    "no rows of numbers": HEADER,
    "empty": "",
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "m.txt").write_bytes(text.encode(encoding))
        return tmp_path / "m.txt"

    return save


@pytest.mark.parametrize("way", SAME)
def test_every_way_of_saving_gives_the_same_matrix(saved, way):
    pd.testing.assert_frame_equal(read_matrix(saved(SAME[way])), EXPECTED)


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_file_the_place_and_the_cause(saved, message):
    with pytest.raises(InputError, match=f"m.txt: .*{message}") as caught:
        read_matrix(saved(REFUSED[message]))
    assert "\n" not in str(caught.value)


def test_gzip_and_encodings(saved, tmp_path):
    (tmp_path / "m.TSV.GZ").write_bytes(gzip.compress(PLAIN.encode()))
    assert read_matrix(tmp_path / "m.TSV.GZ").equals(EXPECTED)
    with pytest.raises(InputError, match="--encoding utf-16"):
        read_matrix(saved(PLAIN, "utf-16"))
    assert read_matrix(saved(PLAIN, "utf-16"), encoding="utf-16").equals(EXPECTED)
    with pytest.raises(InputError, match=r"absent\.tsv: no such file"):
        read_matrix(tmp_path / "absent.tsv")


@pytest.mark.parametrize(("decimal", "value"), [(".", 1234), (",", 1.234)])
def test_the_decimal_option_settles_a_doubt(saved, decimal, value):
    path = saved("gene\tx\ty\nA\t1,234\t56\nB\t7\t89\n")
    assert read_matrix(path, decimal=decimal).loc["x", "A"] == value


def test_what_is_set_aside_or_renamed_is_recorded(saved):
    text = "Hugo_Symbol\tEntrez_Gene_Id\tx\ty\nbatch\t\t1\t2\nA\t1\t1\t2\nA\t2\t3\t4\n\t55\t5\t7\n"
    source = read_source(saved(text + "1-Mar\t3\t1\t1\nTotal\t\t10\t14\n"))
    assert source.format == "tab-separated text"
    assert list(source.matrix.columns) == ["A", "A#2", "55", "1-Mar"]
    assert source.annotations["batch"].to_dict() == {"x": "1", "y": "2"}
    for name in ("Entrez_Gene_Id", "batch", "A#2", "55", "1-Mar", "Total"):
        assert repr(name) in " ".join(source.notes)


def test_a_column_that_starts_with_text_alone_is_listed(saved):
    source = read_source(saved("gene,liver,x,y\nA,oops,1,2\n" + "B,,1,2\n" * 400 + "C,1,1,2\n" * 9))
    assert "Set aside columns of annotation: 'liver'." in source.notes


def test_a_column_of_ids_under_an_unknown_name_is_no_sample(saved):
    rows = "".join(f"G{n}\t{1000 + 37 * n}\t1.{n}5\t2.5\n" for n in range(6))
    assert list(read_matrix(saved("gene\tEG\tx\ty\n" + rows)).index) == ["x", "y"]


@pytest.mark.parametrize(
    "names", [("patient", "pos", "N"), ("start", "NA", "ND"), ("0", "7", "14")]
)
def test_samples_with_awkward_names_are_kept(saved, names):
    assert tuple(read_matrix(saved("\t".join(("gene", *names)) + "\n" + BODY)).index) == names


@pytest.mark.parametrize("header", ["liver,brain,lung\n1.5", "S1,S2,S3\n1"])
def test_a_table_without_ids_keeps_its_first_sample(saved, header):
    assert read_matrix(saved(header + ",2,3\n4,5,6\n")).shape == (3, 2)


def test_samples_in_rows(saved):
    frame = pd.DataFrame(np.arange(48.0).reshape(6, 8) ** 2).add_prefix("GSM1000", axis=0)
    frame = frame.add_prefix("ENSG0000000", axis=1)
    path = saved(frame.assign(tissue=list("aabbcc"), age=range(40, 46)).to_csv())
    with pytest.raises(InputError, match="--samples-in-rows"):
        read_matrix(path)
    source = read_source(path, samples_in_rows=True)
    assert source.matrix.equals(frame)
    assert source.annotations.loc["GSM10002"].to_dict() == {"tissue": "b", "age": "42"}
    assert read_matrix(saved(frame.to_csv()), samples_in_rows=False).equals(frame.T)


@pytest.mark.parametrize("corner", ["gene", "sample", ""])
def test_more_samples_than_genes_is_no_cause_for_alarm(saved, corner):
    frame = pd.DataFrame(np.eye(30, 400) + 0.5).add_prefix("x", axis=0)
    text = frame.add_prefix("TCGA-A1-", axis=1).to_csv(index_label=corner)
    assert read_matrix(saved(text)).shape == (400, 30)


def test_blocks_and_threads_change_neither_values_nor_line_numbers(saved, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 5))).add_prefix("g", axis=0)
    text = frame.add_prefix("s", axis=1).to_csv()
    monkeypatch.setattr(table, "BLOCK_CHARACTERS", 1000)
    with running(threads=3):
        assert np.array_equal(read_matrix(saved(text)), frame.T)
        with pytest.raises(InputError, match="line 802: gene 'g800', sample 's0' is 'x"):
            read_matrix(saved(text.replace("g800,", "g800,x")))
    with running(memory="10kB"), pytest.raises(InputError, match="memory allowed"):
        read_matrix(saved(text))


@given(
    seed=st.integers(0, 10**6),
    shape=st.tuples(st.integers(2, 9), st.integers(2, 6)),
    style=st.sampled_from([("\t", "."), (",", "."), (";", ","), (";", "."), ("\t", ",")]),
    corner=st.sampled_from(["gene", "", False]),
    missing=st.sampled_from(["", "NA"]),
    quoting=st.sampled_from([0, 1, 2]),
)
def test_whatever_pandas_writes_is_read_back(
    tmp_path_factory, seed, shape, style, corner, missing, quoting
):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-8, 8, shape)
    values[1:][rng.random(shape)[1:] < 0.2] = np.nan
    frame = pd.DataFrame(values).add_prefix('a,b;"', axis=0).add_prefix("x y", axis=1)
    path = tmp_path_factory.mktemp("written") / "m.txt"
    frame.to_csv(
        path, sep=style[0], decimal=style[1], index_label=corner, na_rep=missing, quoting=quoting
    )
    assert read_matrix(path).equals(frame.T)


@pytest.mark.parametrize(
    ("header", "samples"),
    [("REH,SEM,K562,HL60", "REH SEM K562 HL60"), ("REH,K562,Mean,SEM", "REH K562")],
)
def test_a_sample_may_share_its_name_with_a_statistic(saved, header, samples):
    table = f"gene,{header}\nTP53,1.5,2.5,2,0.5\nMYC,3.5,0.5,2,1.5\n"
    assert list(read_matrix(saved(table)).index) == samples.split()
