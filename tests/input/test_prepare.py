"""Preparation against the same steps written out in pandas."""

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from gpuclust import InputError
from gpuclust.data import matrix
from gpuclust.data.prepare import prepare
from gpuclust.runtime.execution import running

COUNTS = np.random.default_rng(0).poisson(np.geomspace(1, 5000, 60), size=(12, 60))


def winsorised_sd(gene):
    ordered = sorted(gene.dropna())
    drawn = min(2, len(ordered) // 6)
    return gene.clip(ordered[drawn], ordered[-1 - drawn]).std()


def slowly(frame, transform, batch, batch_scale, top_genes, scale):
    if transform == "logcpm":
        frame = np.log2(frame.div(frame.sum(axis=1), axis=0) * 1e6 + 1)
    elif transform == "log2":
        frame = np.log2(frame)
    if batch is not None:
        within = frame - frame.groupby(batch).transform("mean")
        if batch_scale:
            within = within / frame.groupby(batch).transform("std") * within.std()
        frame = within + frame.mean()
    if top_genes != "all":
        frame = frame[sorted(frame.apply(winsorised_sd).nlargest(top_genes).index)]
    if scale != "none":
        frame = frame - frame.mean()
    return frame / frame.std() if scale == "genes" else frame


@given(
    seed=st.integers(0, 10**6),
    transform=st.sampled_from(["none", "log2", "logcpm"]),
    batch=st.sampled_from([None, np.arange(15) % 3]),
    batch_scale=st.booleans(),
    top_genes=st.sampled_from(["all", 1, 40, 500]),
    scale=st.sampled_from(["genes", "center", "none"]),
    missing=st.booleans(),
)
def test_matches_pandas(seed, missing, **options):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=(15, 70))
    values[9:][rng.random((6, 70)) < 0.3 * missing] = np.nan
    expected = slowly(pd.DataFrame(values), **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrix, "BLOCK_CELLS", 1)
        prepared = prepare(values, **options)
    assert list(prepared.genes) == list(map(str, expected.columns))
    np.testing.assert_allclose(prepared.values, expected, atol=1e-10)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "form",
    [
        lambda x: read_only(x.astype(float)),
        lambda x: read_only(np.asfortranarray(x, np.float32)),
        lambda x: x.astype(np.uint16),
        lambda x: x.tolist(),
        np.ma.masked_array,
        pd.DataFrame,
        lambda x: pd.DataFrame(x).astype("Int64"),
        sparse.csr_matrix,
        sparse.coo_array,
        lambda x: anndata.AnnData(sparse.csr_matrix(x)),
    ],
)
def test_every_form_of_input_gives_the_same_result(form):
    expected, prepared = (
        prepare(data, top_genes=20, scale="genes") for data in (COUNTS, form(COUNTS))
    )
    assert prepared.transform == "logcpm"
    assert prepared.values.flags.c_contiguous and prepared.values.flags.writeable
    assert np.array_equal(prepared.values, expected.values)
    assert prepared.checksum == expected.checksum


def test_threads_change_nothing_and_the_input_is_left_alone():
    values = np.random.default_rng(0).lognormal(size=(40, 9000))
    before, results = values.copy(), []
    for threads in (1, 3):
        with running(threads=threads):
            results.append(prepare(values, transform="logcpm", top_genes=5000, scale="genes"))
    assert np.array_equal(results[0].values, results[1].values)
    assert results[0].checksum == results[1].checksum
    assert np.array_equal(values, before)
    assert not np.shares_memory(prepare(values, transform="none").values, values)


def test_the_checksum_sees_one_value_or_name():
    frame, other = pd.DataFrame(COUNTS), COUNTS.copy()
    other[5, 7] += 1
    versions = (frame, other, frame.rename(index={0: "a"}), frame.rename(columns={0: "a"}))
    assert len({prepare(data).checksum for data in versions}) == 4


def simulated(kind):
    rng = np.random.default_rng(0)
    level = rng.lognormal(1, 2, 3000) * rng.lognormal(0, 0.4, (30, 3000))
    counts = rng.poisson(level)
    few = rng.poisson(level / 100)
    normal = rng.normal(size=level.shape)
    return {
        "counts": counts,
        "estimated counts": counts + 0.37 * (rng.random(3000) < 0.3) * (counts > 0),
        "single-cell counts": few,
        "FPKM": counts * rng.uniform(0.2, 2, 3000),
        "intensities": 50 + 20 * level,
        "ratios": np.exp(0.7 * normal),
        "log counts": np.log2(counts + 1),
        "log intensities": np.log2(50 + 20 * level),
        "log intensities with a floor": np.log2(4 + level**1.5 / 30),
        "log single-cell counts": np.log1p(few * 1e4 / few.sum(axis=1, keepdims=True)),
        "logs with one wild cell": np.where(level == level.max(), 1e5, np.log2(counts + 1.5)),
        "log ratios": normal,
        "positive and symmetric": 100 + 10 * normal,
        "methylation": rng.beta(0.3, 2, level.shape),
        "genotypes": rng.binomial(2, 0.1, level.shape),
    }[kind]


@pytest.mark.parametrize(
    ("kind", "transform"),
    [
        *((kind, "logcpm") for kind in ("counts", "estimated counts", "single-cell counts")),
        *((kind, "log2") for kind in ("FPKM", "intensities", "ratios")),
        *((f"log {kind}", "none") for kind in ("counts", "intensities", "single-cell counts")),
        *((kind, "none") for kind in ("log intensities with a floor", "logs with one wild cell")),
        *((kind, "none") for kind in ("log ratios", "positive and symmetric")),
        *((kind, "none") for kind in ("methylation", "genotypes")),
    ],
)
def test_auto_transform_raises_no_false_alarm(kind, transform):
    values = simulated(kind)
    prepared = prepare(values)
    assert prepared.transform == transform
    assert transform != "none" or np.array_equal(prepared.values, values)
    assert len(prepared.findings) == ("wild" in kind), prepared.findings


def test_constant_and_empty_genes_and_empty_samples():
    values = np.random.default_rng(0).normal(size=(7, 5))
    values[:, 1], values[:, 3], values[2] = 0.1, np.nan, np.nan
    prepared = prepare(values, scale="genes", labels=list("aaabbbb"))
    assert (list(prepared.genes), list(prepared.samples)) == (list("0124"), list("013456"))
    assert not prepared.values[:, 1].any()
    assert prepared.labels.index.equals(prepared.samples)
    assert "Set aside 1 gene with no values: '3'." in prepared.steps
    assert "Kept 1 gene with one value throughout: '1'." in prepared.steps
    assert "Left out 1 sample with no values at all: '2'." in prepared.findings


def test_anndata_layer_labels_and_batch():
    obs = pd.DataFrame({"kind": list("ab") * 6, "run": list("xyz") * 4, "reads": range(12)})
    data = anndata.AnnData(np.eye(12, 60), obs.rename(index=str), layers={"counts": COUNTS})
    assert list(prepare(data).labels) == ["kind", "run"]
    prepared = prepare(data, layer="counts", labels="kind", batch="run")
    assert (list(prepared.labels), prepared.batches.name) == (["kind"], "run")
    assert np.array_equal(prepared.values, prepare(COUNTS, batch=list(obs["run"])).values)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COUNTS.T).add_prefix("ENSG0000000", axis=0),
        pd.DataFrame(COUNTS.T).add_prefix("GSM10000", axis=1),
        pd.DataFrame(COUNTS.T).rename_axis("gene"),
        pd.DataFrame(np.eye(3000, 8)).add_prefix("x", axis=0).add_prefix("y", axis=1),
    ],
)
def test_a_dataframe_with_genes_in_rows_is_refused_unless_one_insists(frame):
    with pytest.raises(InputError, match=r"genes in rows.*data\.T.*samples_in_rows=True"):
        prepare(frame)
    assert prepare(frame, samples_in_rows=True).shape == frame.shape
    assert prepare(frame, samples_in_rows=False).shape == prepare(frame.T).shape == frame.T.shape


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, 2], [3, np.inf]], {}, "gene '1' in sample '1' is infinite"),
        (pd.DataFrame({"g": [1, "high"]}), {}, "gene 'g' in sample '1' is 'high'"),
        ([[1, -2], [3, 4]], {"transform": "log2"}, "gene '1' in sample '0' is -2"),
        (pd.DataFrame(np.eye(2), ["a", "a"]), {}, "repeated: 'a'"),
        (np.ones((3, 3)), {}, "no gene differs"),
        (np.ones((1, 3)), {}, "1 sample"),
        (np.ones(3), {}, "2-dimensional"),
        ([[1, 2], [3]], {}, "same number of genes"),
        (np.eye(2) * 1j, {}, "real numbers"),
        ("m.tsv", {}, "read_matrix"),
        (COUNTS, {"scale": "z"}, "scale must be one of"),
        (COUNTS, {"top_genes": 0}, "top_genes"),
        (COUNTS, {"layer": "counts"}, "needs an AnnData"),
        (COUNTS, {"batch": "run"}, "no labels"),
        (COUNTS, {"batch": range(12)}, "batch of its own"),
        (COUNTS, {"batch": [None, *[1] * 11]}, "no batch is given for '0'"),
        (sparse.csr_array((200_000, 30_000)), {}, "need 48.0 GB"),
    ],
)
def test_refusals(data, options, message):
    with running(memory="1GB"), pytest.raises(InputError, match=message):
        prepare(data, **options)
