"""Which columns are samples: none is added, and none is lost."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest

from gpuclust import InputError
from gpuclust.data.matrix import as_matrix
from gpuclust.io import read_matrix, read_source
from gpuclust.io.readers import table

RNG = np.random.default_rng(0)
IDS = pd.Index([f"ENSG{number:011}" for number in range(400)], name="gene_id")
SYMBOLS = [f"QZX{number}" for number in range(400)]
NUMBERED = ["wt_1", "wt_2", "wt_3", "ko_1", "ko_2", "ko_3"]
UNALIKE = ["liver", "HeLa", "old brain", "B", "K562", "pool"]
COUNTS = pd.DataFrame(
    RNG.poisson(RNG.lognormal(4, 2, (400, 1)) * RNG.lognormal(0, 0.3, (400, 6))), IDS, NUMBERED
)
KINDS = {
    "counts": COUNTS,
    "TPM": (COUNTS / 7.3).round(4),
    "logs": np.log2(COUNTS + 1.5).round(4),
    "ratios": pd.DataFrame(RNG.normal(0, 0.6, (400, 6)).round(4), IDS, NUMBERED),
}
WHOLE, SHARE, SIGNED = RNG.integers(900, 90_000, 400), RNG.random(400), RNG.normal(0, 3, 400)
EXTRAS = {
    "an id": {"NCBI_ID": WHOLE},
    "an id of unknown name": {"EG": WHOLE},
    "two of unknown name": {"EG": WHOLE, "bases": WHOLE[::-1]},
    "edgeR": {"logFC": SIGNED, "logCPM": SHARE, "F": SHARE, "PValue": SHARE, "FDR": SHARE},
    "contrasts": {f"{s}.T{n}vsT0": SHARE for n in (1, 2, 3, 4) for s in ("log2FC", "padj")},
    "group means": {"mean_wt": SHARE, "mean_ko": SHARE, "wt.vs.ko p-value": SHARE},
    "a place": {"Gene chr": ["X", *["1"] * 399], "tx length": WHOLE},
    "exons": {"Chr": "1", "Start": [*WHOLE[1:], "5;90"], "End": [*WHOLE[1:], "8;99"]},
    "peptides": {"Peptide counts (all)": WHOLE, "Peptide counts (best)": WHOLE, "# PSMs": WHOLE},
}


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="m.tsv", **options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        frame.to_csv(tmp_path / name, sep="\t", **options)
        return tmp_path / name

    return save


def named(frame, shape):
    return frame.rename(columns=shape.format)


def is_read_as(path, frame, **options):
    matrix = read_matrix(path, **options)
    assert list(matrix.index) == list(frame.columns)
    assert list(matrix.columns) == list(frame.index)
    return np.allclose(matrix, frame.T, equal_nan=True)


@pytest.mark.parametrize("names", [NUMBERED, UNALIKE])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("extra", EXTRAS)
def test_other_columns_are_set_aside_and_listed(saved, extra, kind, names):
    samples, others = KINDS[kind].set_axis(names, axis=1), pd.DataFrame(EXTRAS[extra], IDS)
    for parts in ([others, samples], [samples, others]):
        path = saved(pd.concat(parts, axis=1))
        assert is_read_as(path, samples)
        assert all(repr(name) in " ".join(read_source(path).notes) for name in others)


@pytest.mark.parametrize(
    "names",
    [
        UNALIKE,
        ["A", "B", "C", "D", "E", "F"],
        ["low_intensity_1", "low_intensity_2", "high_intensity_1", "rest_1", "rest_2", "sham"],
        ["TPM_rep1", "TPM_rep2", "TPM_rep3", "DMSO_rep1", "DMSO_rep2", "DMSO_rep3"],
        ["P1_tum", "P1_norm", "P2_tum", "P2_norm", "P3_tum", "P3_norm"],
        ["P1_ID", "P2_ID", "P3_ID", "P1_IM", "P2_IM", "P3_IM"],
        ["heat_start", "Col_SD", "Col_LD", "WT_total", "WT_polysome", "heat_end"],
        ["sham_signal", "MI_signal", "sham_old", "MI_old", "sham_young", "MI_young"],
        ["alpha_1", "alpha_2", "beta_1", "beta_2", "delta_1", "delta_2"],
        ["alpha", "beta", "delta", "acinar", "ductal", "stellate"],
        ["a.counts", "b.counts", "c_count", "d_count", "e_reads", "f"],
        [f"{name}_log2FC" for name in UNALIKE],
        [f"{name}_mean" for name in UNALIKE],
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_samples_are_kept_whatever_their_names(saved, kind, names):
    frame = KINDS[kind].set_axis(names, axis=1)
    assert is_read_as(saved(frame), frame)


@pytest.mark.parametrize(
    "names",
    [
        "Total nucleus cytosol membrane polysome monosome",
        "mean_1 mean_2 mean_3 ctl_1 ctl_2 ctl_3",
        "wt_1 wt_2 wt_3 STAT_KO_1 STAT_KO_2 STAT_KO_3",
        "start day1 day2 day3 day7 end",
        "median_eminence cortex pons pituitary peptide MAX",
    ],
)
@pytest.mark.parametrize("kind", ["counts", "TPM", "logs"])
def test_values_speak_for_a_sample_that_is_named_like_a_summary(saved, kind, names):
    frame = KINDS[kind].set_axis(names.split(), axis=1)
    assert is_read_as(saved(frame), frame)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["Mean", "Median", "Max", "Sum"])
def test_a_true_summary_is_no_sample(saved, kind, name):
    frame = KINDS[kind]
    assert is_read_as(saved(frame.assign(**{name: frame.agg(name.lower(), axis=1)})), frame)


@pytest.mark.parametrize("kind", ["counts", "TPM", "logs"])
def test_means_and_scores_of_unknown_names_are_no_samples(saved, kind):
    frame = KINDS[kind]
    means = {group: frame.filter(like=group).mean(axis=1) for group in ("wt", "ko")}
    for extra in (means, {"All": frame.sum(axis=1)}, {"tau": SHARE, "entropy": 2 * SHARE}):
        assert is_read_as(saved(frame.assign(**extra)), frame)


def test_a_control_that_the_genes_were_chosen_to_differ_from_is_kept(saved):
    frame = KINDS["logs"].assign(Control=KINDS["logs"]["wt_1"].to_numpy()[::-1])
    assert is_read_as(saved(frame), frame)


def test_a_sample_of_counts_among_fractions_is_kept(saved):
    frame = KINDS["TPM"].set_axis(UNALIKE, axis=1).assign(liver=COUNTS["wt_1"] * 20)
    assert is_read_as(saved(frame), frame)


@pytest.mark.parametrize(
    ("name", "unit"), [("Unit", "-"), ("Units", ""), ("", "pg/mL"), ("Concentration", "-")]
)
def test_a_row_of_units_is_no_sample(saved, name, unit):
    frame = KINDS["TPM"]
    path = saved(pd.concat([pd.Series(unit, IDS, name=name), frame], axis=1).T)
    assert is_read_as(path, frame, samples_in_rows=True)


@pytest.mark.parametrize(
    ("kind", "odd"),
    [
        ("counts", RNG.binomial(COUNTS["wt_1"], 0.02)),
        ("counts", RNG.poisson(0.05, 400)),
        ("counts", COUNTS["wt_1"] * 60),
        ("counts", COUNTS["wt_1"] * 1.01),
        ("counts", RNG.permutation(COUNTS["wt_1"])),
        ("logs", KINDS["logs"]["wt_1"] - 3),
        ("ratios", np.zeros(400)),
        ("ratios", np.sort(SIGNED)[::-1]),
        ("ratios", 2 + SHARE),
    ],
)
def test_an_odd_sample_is_still_a_sample(saved, kind, odd):
    frame = KINDS[kind].set_axis(UNALIKE, axis=1).assign(liver=odd)
    assert is_read_as(saved(frame), frame)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("{}", "{}_TPM"),
        ("count:{}", "FPKM:{}"),
        ("{}.rawCounts", "{}.normCounts.scaled"),
        ("{}", "{}_length"),
        ("{}", "log2({})"),
        ("tpm.{}", "rpkm.{}"),
        ("FPKM.{}", "cov.{}"),
        ("{}.AVG_Signal", "{}.Detection Pval"),
        ("{} MaxLFQ Intensity", "{} Spectral Count"),
        ("Abundance: {}", "Abundances Count: {}"),
        ("LFQ intensity {}", "Mystery {}"),
    ],
)
@pytest.mark.parametrize("names", [NUMBERED, UNALIKE])
def test_the_usual_measure_is_taken_and_a_pattern_takes_another(saved, usual, other, names):
    first = named(COUNTS.set_axis(names, axis=1), usual)
    second = named(KINDS["TPM"].set_axis(names, axis=1), other)
    path = saved(pd.concat([second, first], axis=1))
    assert is_read_as(path, first)
    assert is_read_as(path, second, samples=other.format("*"))


@pytest.mark.parametrize("shapes", [("{}_raw", "{}_norm"), ("foo.{}", "bar.{}"), ("{}", "{}_adj")])
def test_measures_of_unknown_names_are_refused(saved, shapes):
    frame = pd.concat([named(COUNTS, shapes[0]), named(KINDS["TPM"], shapes[1])], axis=1)
    with pytest.raises(InputError, match=r"several measures.*ko_1.*--samples"):
        read_matrix(saved(frame))


def test_rescaled_copies_are_refused_but_paired_samples_are_not(saved):
    first = named(KINDS["TPM"], "before {}")
    with pytest.raises(InputError, match="several measures"):
        read_matrix(saved(pd.concat([first, named(KINDS["TPM"] * 1.3, "after {}")], axis=1)))
    later = named(KINDS["TPM"] * RNG.lognormal(0, 0.1, COUNTS.shape), "after {}")
    assert read_matrix(saved(pd.concat([first, later], axis=1))).shape == (12, 400)


@pytest.mark.parametrize("samples_above", [True, False])
def test_a_header_of_two_rows_with_merged_cells(saved, samples_above):
    frame = pd.concat({"TPM": KINDS["TPM"], "Counts": COUNTS}, axis=1)
    if samples_above:
        frame = frame.swaplevel(axis=1)[NUMBERED]
    upper, lower = (pd.Series(frame.columns.get_level_values(level)) for level in (0, 1))
    path = saved(frame.set_axis(lower, axis=1))
    path.write_text("\t".join(["", *upper.mask(upper.duplicated(), "")]) + "\n" + path.read_text())
    assert is_read_as(path, COUNTS)


@pytest.mark.parametrize("pattern", ["wt*", "wt_?", "wt", "WT", r"^wt_\d$", "wt_1|wt_2|wt_3"])
def test_a_pattern_is_a_glob_or_text_or_a_regular_expression(saved, pattern):
    assert is_read_as(saved(COUNTS), COUNTS[NUMBERED[:3]], samples=pattern)
    assert is_read_as(saved(COUNTS.T), COUNTS[NUMBERED[:3]], samples=pattern, samples_in_rows=True)


def test_a_pattern_settles_it(saved):
    frame = COUNTS.assign(EG=WHOLE, Mean_wt=WHOLE)
    assert is_read_as(saved(frame), frame, samples="*")
    for pattern, message in {"*(": "matches none of 'wt_1'", "wt_1": "one sample.*pattern"}.items():
        with pytest.raises(InputError, match=message):
            read_matrix(saved(frame), samples=pattern)


@pytest.mark.parametrize(
    "names",
    [
        ["Length", "EffectiveLength", "TPM", "NumReads"],
        ["length", "eff_length", "est_counts", "tpm"],
        ["Start", "End", "Coverage", "FPKM", "TPM"],
        ["coverage", "FPKM", "FPKM_conf_lo", "FPKM_conf_hi"],
        ["read_count", "reads_per_million_miRNA_mapped"],
        ["S1_count", "S1_TPM", "S1_FPKM"],
        ["VALUE", "DETECTION P-VALUE"],
    ],
)
def test_the_measures_of_one_sample_are_not_a_matrix(saved, names):
    with pytest.raises(InputError, match="one sample"):
        read_matrix(saved(KINDS["TPM"].iloc[:, : len(names)].set_axis(names, axis=1)))


@pytest.mark.parametrize("last", [["pvalue", "padj"], ["CI.L", "CI.R"]])
def test_statistics_alone_are_not_a_matrix(saved, last):
    names = ["baseMean", "log2FoldChange", "lfcSE", "stat", *last]
    with pytest.raises(InputError, match=r"none of the columns .*'baseMean'"):
        read_matrix(saved(KINDS["TPM"].set_axis(names, axis=1)))


@pytest.mark.parametrize("measures", [["value"], ["count", "tpm"], ["foo", "bar", "baz"]])
@pytest.mark.parametrize("order", ["gene_id", "library"])
@pytest.mark.parametrize("names", [NUMBERED, range(101, 107)])
def test_a_long_table_is_not_a_matrix(saved, measures, order, names):
    wide = COUNTS.set_axis(names, axis=1)
    long = wide.reset_index().melt("gene_id", var_name="library", value_name="x")
    long = long.assign(**dict.fromkeys(measures, long.pop("x"))).sort_values(order)
    with pytest.raises(InputError, match=r"long table.*pivot"):
        read_matrix(saved(long, index=False))


def test_the_grid_of_an_array_is_not_a_long_table(saved):
    frame, spots = COUNTS.set_axis(UNALIKE, axis=1), np.arange(400)
    grid = frame.assign(across=[f"x{n}" for n in spots % 20], down=[f"y{n}" for n in spots // 20])
    assert is_read_as(saved(grid), frame)


@pytest.mark.parametrize("word", ["Filtered", "<LOD", "not detected"])
@pytest.mark.parametrize("rows", [slice(0, 400), slice(350, 400)])
def test_a_word_that_stands_for_missing_throughout(saved, monkeypatch, word, rows):
    monkeypatch.setattr(table, "BLOCK_CHARACTERS", 2000)
    gaps = np.zeros((400, 6), bool)
    gaps[rows] = (np.random.default_rng(1).random((400, 6)) < [0.95, *[0.2] * 5])[rows]
    gaps[rows.start] = True
    frame = KINDS["TPM"].set_axis(UNALIKE, axis=1).mask(gaps)
    path = saved(frame, na_rep=word)
    assert is_read_as(path, frame)
    assert f"{word!r} as a missing value, in {gaps.sum()} cells" in str(read_source(path).notes)
    path.write_text(path.read_text() + "ENSG9\t1\toops\t1\t1\t1\t1\n")
    with pytest.raises(InputError, match=r"line 402.*'oops'"):
        read_matrix(path)


@pytest.mark.parametrize("row", [0, 250, 399])
@pytest.mark.parametrize("cell", ["12.5", "check this"])
@pytest.mark.parametrize("corner", ["gene", "", "thing"])
def test_a_stray_cell_beside_the_table(saved, row, cell, corner):
    stray = pd.Series({IDS[row]: cell}, name="")
    assert is_read_as(saved(pd.concat([COUNTS, stray], axis=1), index_label=corner), COUNTS)


def test_a_stray_cell_below_the_table(saved):
    path = saved(COUNTS)
    path.write_text(path.read_text() + "\t\t\t1234\t\t\t\n")
    assert is_read_as(path, COUNTS)


def test_facts_about_samples_tell_that_they_are_in_rows(saved):
    frame = KINDS["logs"].set_axis(SYMBOLS).T.assign(Sex=list("FMFMFM"))
    with pytest.raises(InputError, match="--samples-in-rows"):
        read_matrix(saved(frame))


@pytest.mark.parametrize("place", ["{}/quant.sf", "{}.genes.results.gz", "{}_ReadsPerGene.out.tab"])
def test_a_folder_of_one_file_for_each_sample(saved, tmp_path, place):
    for turn, sample in enumerate(NUMBERED):
        one = pd.DataFrame({"gene_name": SYMBOLS, "TPM": SHARE, "NumReads": COUNTS[sample]}, IDS)
        if "Reads" in place:
            counts = pd.concat([pd.Series({"N_unmapped": 5}), COUNTS[sample]])
            saved(
                pd.concat([counts, counts // 2, counts // 3], axis=1),
                place.format(sample),
                header=False,
            )
        else:
            saved(one.sample(frac=1, random_state=turn), place.format(sample))
    (tmp_path / "README.txt").write_text("Counts of six mice")
    (tmp_path / "run.log.gz").write_bytes(gzip.compress(b"done"))
    source = read_source(tmp_path)
    assert source.matrix.loc[NUMBERED, IDS].shape == source.matrix.shape
    assert np.array_equal(source.matrix.loc[NUMBERED, IDS], COUNTS.T)
    assert "Did not read 'README.txt', 'run.log.gz'." in source.notes
    assert list(read_matrix(tmp_path, samples="wt*").index) == NUMBERED[:3]
    if "Reads" not in place:
        assert source.data.symbols[IDS[7]] == "QZX7"
        assert np.allclose(read_matrix(tmp_path, samples="TPM")[IDS], SHARE)


def test_a_folder_says_which_file_does_not_fit(saved, tmp_path):
    for sample in NUMBERED:
        saved(COUNTS[sample], f"{sample}.txt", header=False)
    saved(COUNTS["wt_3"][:390], "wt_3.txt", header=False)
    assert "absent from 'wt_3.txt'" in str(read_source(tmp_path).notes)
    saved(COUNTS["wt_3"].set_axis(SYMBOLS), "wt_3.txt", header=False)
    with pytest.raises(InputError, match=r"wt_3\.txt has other genes"):
        read_matrix(tmp_path)
    (tmp_path / "wt_3.txt").write_text("")
    with pytest.raises(InputError, match=r"wt_3\.txt: the file is empty.*--samples"):
        read_matrix(tmp_path)


@pytest.mark.parametrize("shape", ["{s}|{n}", "{s} ({n})", "{i}|{s}", "{i}_{s}", "{s} ({i})"])
def test_symbols_within_the_names_of_a_frame(shape):
    names = [shape.format(s=s, n=n, i=IDS[n]) for n, s in enumerate(SYMBOLS)]
    symbols = as_matrix(COUNTS.set_axis(names).T).symbols
    assert symbols.to_dict() == dict(zip(names, SYMBOLS, strict=True))


@pytest.mark.parametrize("title", ["Gene Symbol", "external_gene_name", "Name", "whatever"])
def test_symbols_in_a_column(saved, title):
    about = {"biotype": "coding", "RefSeq": [f"NM_{n}" for n in WHOLE], title: ["NA", *SYMBOLS[1:]]}
    symbols = read_source(saved(COUNTS.assign(**about))).data.symbols
    assert symbols.to_dict() == dict(zip(IDS[1:], SYMBOLS[1:], strict=True))


def test_descriptions_are_not_symbols(saved):
    frame = COUNTS.assign(Description=[f"protein {number}" for number in WHOLE])
    assert read_source(saved(frame)).data.symbols is None
    assert read_matrix(saved(frame)).attrs == {}


def test_symbols_survive_what_people_do_to_a_frame(saved, tmp_path):
    frame = read_matrix(saved(COUNTS.assign(symbol=SYMBOLS)))
    frame = np.log1p(pd.concat([frame[:3], frame[3:]]).iloc[:, 5:7]).T.T
    frame.to_parquet(tmp_path / "m.parquet")
    assert as_matrix(frame).symbols.to_dict() == {IDS[5]: "QZX5", IDS[6]: "QZX6"}
    assert as_matrix(frame.set_axis(["x", "y"], axis=1)).symbols is None


def test_symbols_and_choices_in_an_anndata(tmp_path):
    data = anndata.AnnData(
        COUNTS.T, var=pd.DataFrame({"feature_name": pd.Categorical(SYMBOLS)}, IDS)
    )
    assert list(as_matrix(data).symbols[IDS]) == SYMBOLS
    data.write_h5ad(tmp_path / "m.h5ad")
    wanted = COUNTS[NUMBERED[3:]].set_axis(SYMBOLS)
    assert is_read_as(tmp_path / "m.h5ad", wanted, samples="ko", gene_column="feature_name")
