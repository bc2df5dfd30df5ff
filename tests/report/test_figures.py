import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

import gpuclust
from gpuclust import report
from gpuclust.errors import InputError
from gpuclust.report import drawing
from gpuclust.report.tracks import annotation_tracks


def new_axes():
    return Figure(figsize=(9, 8)).add_subplot()


def cells(ax):
    """The colours of the image on `ax`, one a cell."""
    (image,) = ax.images
    _, columns, rows, _ = image.get_extent()
    pixels = np.asarray(image.get_array())
    return pixels[:: len(pixels) // rows, :: pixels.shape[1] // columns]


def column_names(ax):
    lowest = ax.child_axes[-1]
    return [text.get_text() for text in lowest.texts if text.get_rotation() == 90]


def test_the_dendrogram_is_scipys_with_each_support_at_its_own_node(stability):
    ax = report.plot_dendrogram(stability, given := new_axes())
    assert ax is given
    theirs = hierarchy.dendrogram(stability.linkage_matrix, labels=stability.leaves, no_plot=True)
    assert stability.outliers == ["s24"]
    assert column_names(ax) == [drawing.short(name) for name in [*theirs["ivl"], "s24"]]
    branches = np.concatenate([line.get_xydata() for line in ax.lines]).reshape(-1, 5, 2)
    branches = branches[np.argsort(branches[:, 1, 1])]
    order = np.argsort(np.array(theirs["dcoord"])[:, 1])
    np.testing.assert_allclose(branches[:, :4, 0] * 10, np.array(theirs["icoord"])[order])
    np.testing.assert_allclose(branches[:, 1, 1], np.array(theirs["dcoord"])[order, 1])
    support = stability.tree.set_index("height")["support"]
    assert len(ax.texts) > 5
    for text in ax.texts:
        assert text.get_text() == f"{100 * support[text.get_position()[1]]:.0f}"


def test_each_marker_cell_is_that_genes_level_in_that_sample(stability):
    ax = report.plot_markers(stability)
    samples = [drawing.short(name) for name in stability.membership["sample"]]
    genes = [drawing.short(name) for name in stability.markers["gene"]]
    columns = [samples.index(name) for name in column_names(ax)]
    levels = stability.marker_levels[np.ix_(columns, [genes.index(t.get_text()) for t in ax.texts])]
    levels = (levels - np.nanmean(levels[:-1], axis=0)) / np.nanstd(levels[:-1], axis=0)
    expected = drawing.level_scale().to_rgba(np.ma.masked_invalid(levels.T), bytes=True)
    np.testing.assert_allclose(cells(ax).astype(int), expected, atol=4)


def test_curves_hold_the_scores_and_the_evidence(stability):
    ax = report.plot_stability(stability, score="jaccard")
    for line, bars, (_, rows) in zip(
        ax.lines, ax.collections, stability.scores.groupby("cluster"), strict=True
    ):
        assert line.get_ydata()[np.argsort(line.get_xdata())].tolist() == rows["jaccard"].tolist()
        ends = np.array(bars.get_segments())[::-1, :, 1]
        np.testing.assert_array_equal(ends, rows[["jaccard_low", "jaccard_high"]])
    reference, observed, chosen = report.plot_k_evidence(stability).lines
    np.testing.assert_array_equal(observed.get_ydata(), stability.k_evidence["silhouette"])
    np.testing.assert_array_equal(reference.get_ydata(), stability.k_evidence["reference"])
    assert chosen.get_xdata().tolist() == [3]


def test_a_consensus_matrix_is_ordered_into_its_clusters(cohort):
    shuffled = cohort[0].iloc[np.random.default_rng(0).permutation(24)]
    result = gpuclust.consensus_clustering(shuffled, max_k=4, replicates=30)
    dark = cells(report.plot_consensus(result, k=3))[:, :, 0] < 128
    np.testing.assert_array_equal(dark, np.kron(np.eye(3), np.ones((8, 8))))
    assert len(report.plot_consensus_cdf(result).lines) == 3


def test_bicluster_figures_show_the_members(biclusters):
    ax = report.plot_bicluster(biclusters, 2)
    levels = np.ma.masked_invalid(biclusters.expression(2).to_numpy())
    np.testing.assert_array_equal(cells(ax), drawing.level_scale().to_rgba(levels, bytes=True))
    assert ax.lines[0].get_xdata()[0] == len(biclusters.conditions_of(2))

    ax = report.plot_conditions(biclusters)
    for number, row in enumerate(cells(ax)[:, :, 1] < 200, 1):
        held = map(drawing.short, biclusters.conditions_of(number).index)
        assert set(np.array(column_names(ax))[row]) == set(held)

    overlap = cells(report.plot_overlap(biclusters))
    for members, colours, cell in (
        (biclusters.genes_of, "Oranges", overlap[0, 4]),
        (biclusters.conditions_of, "Purples", overlap[4, 0]),
    ):
        first, fifth = set(members(1).index), set(members(5).index)
        jaccard = len(first & fifth) / len(first | fifth)
        assert tuple(cell) == matplotlib.colormaps[colours](jaccard, bytes=True)


def test_the_correspondence_and_control_plots_hold_their_tables(biclusters, cohort):
    found = gpuclust.correspondence(biclusters, cohort[1])
    x, share = report.plot_correspondence(found).lines[0].get_data()
    for value in found.table["log10_p"]:
        assert share[x <= value].max() == pytest.approx((found.table["log10_p"] <= value).mean())
    random = biclusters.control.biclusters.query("graph == 'random'")
    points = report.plot_control(biclusters).lines[1].get_xydata()
    np.testing.assert_array_equal(points, random[["significance", "weight"]])


def test_figures_are_saved_with_names_as_text_and_settings_untouched(stability, tmp_path):
    had_pyplot = "matplotlib.pyplot" in sys.modules
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        before = list(dict.items(matplotlib.rcParams))
        paths = report.save_figures(stability, tmp_path / "new", "svg")
        assert list(dict.items(matplotlib.rcParams)) == before
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot
    assert {"dendrogram", "markers", "stability", "k_evidence", "consensus"} <= {
        p.stem for p in paths
    }
    texts = set(ElementTree.parse(paths[0]).getroot().itertext())
    assert {r"$\nonsense_$ & co", "_third", "<b>$a^$", "样本 "} <= texts


@pytest.mark.parametrize(("format", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_other_formats(format, start, tmp_path):
    data = np.random.default_rng(0).normal(size=(8, 60))
    (path,) = report.save_figures(
        gpuclust.multiscale_bootstrap(data, replicates=20), tmp_path, format
    )
    assert path.name == f"dendrogram.{format}"
    assert path.read_bytes().startswith(start)


def test_a_figure_without_its_data_says_so(stability, biclusters, tmp_path):
    for draw, message in [
        (lambda: report.plot_markers(replace(stability, markers=None)), "no marker genes"),
        (lambda: report.plot_stability(stability, score="best"), "score must be one of"),
        (lambda: report.plot_consensus(stability, k=7), "for k = 3"),
        (lambda: report.plot_correspondence(replace(biclusters, labels=None)), "labels"),
        (lambda: report.plot_control(replace(biclusters, control=None)), "random_graph_control"),
        (lambda: report.save_figures(stability, tmp_path, "gif"), "one of pdf, svg, png"),
    ]:
        with pytest.raises(InputError, match=message):
            draw()


def test_a_measurement_is_shaded_in_order_and_numbered_classes_are_not():
    ages = [*map(str, range(30, 90, 5)), None]
    labels = pd.DataFrame({"age": ages, "leiden": list(map(str, range(13)))})
    leiden, age = annotation_tracks(labels)
    assert [name for name, _ in leiden.key][:2] == ["0", "1"]
    assert [name for name, _ in age.key] == ["30", "57.5", "85", "unknown"]
    lightness = to_rgba_array(age.colours[:-1].tolist()).sum(axis=1)
    assert (np.diff(lightness) < 0).all()


def test_conditions_are_blue_where_most_genes_are_repressed(biclusters):
    members = biclusters.members
    first = biclusters.conditions.get_loc(biclusters.conditions_of(1).idxmax())
    for sign in (1, -1):
        signs = members["sign"].mask(members["axis"] == "gene", sign)
        result = replace(biclusters, members=members.assign(sign=signs), labels=None)
        red, _, blue, _ = cells(report.plot_conditions(result))[0, first].astype(int)
        assert np.sign(red - blue) == sign
