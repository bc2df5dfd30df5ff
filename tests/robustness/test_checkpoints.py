import numpy as np
import pytest

import gpuclust
from gpuclust.runtime import checkpoint
from gpuclust.runtime.execution import running
from tests.results.examples import assert_same
from tests.robustness.cases import ANALYSES, matrix, undisturbed


@pytest.fixture(autouse=True)
def every_run_is_long(monkeypatch):
    monkeypatch.setattr(checkpoint, "WORTH_SAVING", -1)


def resumed(analysis, data, folder, **options):
    """The result, and how many saved pieces it was made from."""
    reports = []
    result = analysis(data, checkpoint=folder, progress=lambda *r: reports.append(r), **options)
    return result, sum(done for step, done, _ in reports if step == "Resuming")


@pytest.mark.parametrize("name", ["stability", "bootstrap", "consensus"])
def test_a_stopped_run_resumes_to_the_same_result(tmp_path, name):
    def stop(*_):
        if any(tmp_path.iterdir()):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ANALYSES[name](matrix(), checkpoint=tmp_path, progress=stop)
    result, pieces = resumed(ANALYSES[name], matrix(), tmp_path, threads=3, memory="20MB")
    assert pieces == 1
    assert_same(result, undisturbed(name))


@pytest.mark.parametrize(
    "change",
    [
        {"k": 4},
        {"rng": 1},
        {"metric": "manhattan"},
        {"linkage": "single"},
        {"fractions": [0.6]},
        {"replicates": 64},
        {"scale": "none"},
        {"top_genes": 300},
        {"verdict": True},
        {"one cell": 1},
    ],
    ids=str,
)
def test_work_on_other_data_or_parameters_is_not_used(tmp_path, change):
    options, data = {"k": 3, "verdict": False, "fractions": [0.5], "replicates": 40}, matrix()
    gpuclust.cluster_stability(data, checkpoint=tmp_path, **options)
    assert resumed(gpuclust.cluster_stability, data, tmp_path, **options)[1] == 2
    options |= change
    data[7, 300] += options.pop("one cell", 0)
    result, pieces = resumed(gpuclust.cluster_stability, data, tmp_path, **options)
    assert pieces == 0
    assert_same(result, gpuclust.cluster_stability(data, **options))


def by_first_gene(values, k):
    return values[:, 0] > 0


def test_a_users_method_is_not_checkpointed_because_it_may_be_edited(tmp_path):
    options = {"method": by_first_gene, "verdict": False, "replicates": 4}
    gpuclust.cluster_stability(matrix(), 2, checkpoint=tmp_path, **options)
    assert not any(tmp_path.iterdir())


def counted(folder):
    """Three pieces, and the numbers of those that had to be computed."""
    computed = []

    def compute(numbers):
        for number in numbers:
            computed.append(number)
            yield np.arange(6.0) + number

    with running(checkpoint=folder):
        pieces = list(checkpoint.resumable("job", 3, compute))
    assert np.array_equal(pieces, np.arange(6.0) + np.arange(3)[:, None])
    return computed


def test_any_damage_to_a_piece_has_it_computed_again(tmp_path):
    assert counted(tmp_path) == [0, 1, 2]
    first, second, _ = sorted(tmp_path.iterdir())
    whole = second.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, b"", whole[:20], whole[:-1], first.read_bytes()]:
        second.write_bytes(damaged)
        assert counted(tmp_path) == [1]
    assert counted(tmp_path) == []


def test_a_folder_that_cannot_be_written_costs_only_the_checkpoint(tmp_path):
    (tmp_path / "file").touch()
    assert counted(tmp_path / "file" / "folder") == [0, 1, 2]


def test_a_short_run_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "WORTH_SAVING", np.inf)
    counted(tmp_path / "folder")
    assert not any(tmp_path.iterdir())
