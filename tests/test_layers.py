"""The package's layout: layers, no circles, and hardware only through the seam."""

from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

LAYERS = (
    *("errors", "version", "phrases", "options", "randomness", "runtime", "backends", "data"),
    *("result", "stability", "biclustering", "study", "io", "report", "estimators", "", "cli"),
    "__main__",
)
"""Each imports only those before it. The empty name is the package's list of public names."""
THE_WAY_DOWN = {
    ("gpuclust.result", "gpuclust.io.results.folder"),
    ("gpuclust.result", "gpuclust.report"),
}
"""`Result.save` reaches the writers."""
HARDWARE = ("cupy", "gpuclust.backends.cpu", "gpuclust.backends.cupy_backend")
HARDWARE += ("gpuclust.backends.numpy_backend", "gpuclust.backends.launch")
MOST_FILES = 16


@pytest.fixture(scope="module")
def imports():
    """Every (importer, imported), deferred ones and those for type checkers included."""
    graph = grimp.build_graph("gpuclust", include_external_packages=True, cache_dir=None)
    return {
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
    } - THE_WAY_DOWN


def layer(module):
    return LAYERS.index([*module.split("."), ""][1])


def test_a_layer_imports_only_those_before_it(imports):
    own = [pair for pair in imports if pair[1].startswith("gpuclust")]
    assert len(own) > 500
    assert [pair for pair in own if layer(pair[0]) < layer(pair[1])] == []


def test_there_is_no_circle(imports):
    sorter = TopologicalSorter()
    for module, imported in imports:
        sorter.add(module, imported)
    order = list(sorter.static_order())  # Raises CycleError, which names the circle.
    assert order.index("gpuclust.errors") < order.index("gpuclust.cli")


def test_only_the_backends_and_their_self_test_reach_past_the_seam(imports):
    users = {module for module, imported in imports if imported.startswith(HARDWARE)}
    assert {user for user in users if layer(user) != LAYERS.index("backends")} == {
        "gpuclust.cli.self_test"
    }


def test_no_folder_is_crowded():
    package = Path(__file__).parents[1] / "gpuclust"
    folders = [path.parent for path in package.rglob("__init__.py")]
    sizes = {folder: sum(path.is_file() for path in folder.iterdir()) for folder in folders}
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}
