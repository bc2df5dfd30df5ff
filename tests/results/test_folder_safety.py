"""A result appears whole or not at all, and nothing else in its folder is harmed."""

import errno
import itertools
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from gpuclust import InputError, load
from gpuclust.io.results import commit as folder_commit
from gpuclust.io.results import folder as folders
from tests.results.examples import assert_same, contents, small_result

OLD = small_result(k=2, consensus=np.eye(3))
NEW = small_result(k=3, labels=OLD.membership)


def test_an_earlier_result_is_replaced_only_on_request(tmp_path):
    OLD.save(tmp_path / "a" / "b", report=False)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        NEW.save(tmp_path / "a" / "b", report=False)
    assert contents(tmp_path) == before
    NEW.save(tmp_path / "a" / "b", report=False, overwrite=True)
    assert contents(tmp_path / "a" / "b") == contents(NEW.save(tmp_path / "c", report=False))
    assert not (tmp_path / "a" / "b" / "arrays").exists()


def test_the_users_files_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("labels.tsv").write_text("mine")
    OLD.save(".", report=False)
    Path("arrays/notes.txt").write_text("mine too")
    for _ in range(2):
        NEW.save(".", report=False, overwrite=True)
    assert_same(NEW, load("."))
    assert Path("labels.tsv").read_text() == "mine"
    assert Path("arrays/notes.txt").read_text() == "mine too"


def test_a_file_that_the_user_has_rewritten_is_theirs(tmp_path):
    NEW.save(tmp_path, report=False)
    (tmp_path / "labels.tsv").write_text("mine now")
    NEW.save(tmp_path, report=False, overwrite=True)
    assert_same(NEW, load(tmp_path))
    assert (tmp_path / "labels.tsv").read_text() == "mine now"


@pytest.mark.parametrize("name", ["clusters.tsv", "run.json"])
def test_a_users_file_with_a_fixed_name_is_refused(tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    with pytest.raises(InputError, match=f"{name} .*not written by gpuclust"):
        NEW.save(tmp_path, report=False, overwrite=True)
    assert list(contents(tmp_path)) == [name]


@pytest.mark.parametrize("length", [0, 5, 60, -40])
def test_a_result_whose_record_was_cut_short_is_overwritten_and_nothing_is_lost(tmp_path, length):
    (tmp_path / "labels.tsv").write_text("mine")
    NEW.save(tmp_path, report=False)
    whole = contents(tmp_path)
    (tmp_path / "run.json").write_bytes(whole["run.json"][:length])
    (tmp_path / "scores.tsv").write_text("edited")
    with pytest.raises(InputError, match=r"damaged.*--overwrite"):
        load(tmp_path)
    with pytest.raises(InputError, match="already holds a result"):
        NEW.save(tmp_path, report=False)
    NEW.save(tmp_path, report=False, overwrite=True)
    assert (tmp_path / "damaged-result-1" / "scores.tsv").read_text() == "edited"
    shutil.rmtree(tmp_path / "damaged-result-1")
    assert contents(tmp_path) == whole


def test_a_record_cannot_remove_files_outside_its_folder(tmp_path):
    outside = tmp_path / "thesis.txt"
    outside.write_text("mine")
    record = {"format": 1, "files": {"../thesis.txt": folder_commit.checksum(outside)}}
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="damaged"):
        NEW.save(tmp_path / "out", report=False, overwrite=True)
    assert outside.exists()


@pytest.mark.parametrize("earlier", [None, OLD], ids=["new folder", "overwrite"])
def test_a_kill_at_any_step_leaves_one_whole_result(tmp_path, monkeypatch, earlier):
    """A copy of the disk just before each change to it is what a kill there would leave."""
    live, moments, copying = tmp_path / "live", itertools.count(), []
    live.mkdir()
    if earlier:
        earlier.save(live / "out", report=False)

    def watched(change):
        def copy_then_change(*arguments, **options):
            if not copying:
                copying.append(True)
                shutil.copytree(live, tmp_path / f"killed{next(moments)}")
                copying.clear()
            return change(*arguments, **options)

        return copy_then_change

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir", "fsync"):
            patch.setattr(os, name, watched(getattr(os, name)))
        NEW.save(live / "out", report=False, overwrite=True)

    monkeypatch.setattr(folder_commit.psutil, "pid_exists", lambda _: False)
    assert next(moments) > 5
    for killed in tmp_path.glob("killed*"):
        if earlier or (killed / "out").exists():
            found = load(killed / "out")
            assert_same(NEW if found.k == NEW.k else earlier, found)
        NEW.save(killed / "out", report=False, overwrite=True)
        assert contents(killed) == contents(live)


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("where", ["os.fsync", "gpuclust.result.draw_report"])
def test_a_full_disk_keeps_the_earlier_result(tmp_path, monkeypatch, where):
    before = contents(OLD.save(tmp_path, report=False))
    monkeypatch.setattr(where, full_disk)
    with pytest.raises(OSError, match="No space left on device, so it was not saved"):
        NEW.save(tmp_path, overwrite=True, report=where != "os.fsync")
    assert contents(tmp_path) == before


def test_a_failed_report_keeps_the_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("gpuclust.result.draw_report", lambda _, path: path.write_text("<ht") / 0)
    with pytest.raises(folders.ReportError, match="tables are saved"):
        NEW.save(tmp_path / "out")
    assert_same(NEW, load(tmp_path / "out"))
    assert not (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize("overwrite", [False, True])
def test_runs_aimed_at_one_folder_do_not_mix(tmp_path, overwrite):
    def save(k):
        try:
            small_result(k=k).save(tmp_path / "out", report=False, overwrite=overwrite)
        except InputError:
            return None
        return k

    with ThreadPoolExecutor(6) as pool:
        saved = [k for k in pool.map(save, range(1, 7)) if k]
    assert len(saved) == (6 if overwrite else 1)
    found = load(tmp_path / "out")
    assert found.k in saved
    assert_same(small_result(k=found.k), found)
    assert len(contents(tmp_path)) == 4


def edit_record(**changes):
    def edit(folder):
        record = json.loads((folder / "run.json").read_text())
        (folder / "run.json").write_text(json.dumps(record | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "run.json").unlink(), "has no run.json"),
        (lambda folder: (folder / "run.json").write_text('{"for'), "run.json is damaged"),
        (lambda folder: (folder / "run.json").write_text("[]"), "run.json is damaged"),
        (lambda folder: (folder / "scores.tsv").unlink(), "scores.tsv is missing"),
        (lambda folder: os.truncate(folder / "membership.tsv", 19), "membership.tsv was cut"),
        (lambda folder: os.truncate(folder / "arrays/consensus.npy", 9), "consensus.npy was cut"),
        (edit_record(format=3), "format 3, which is newer"),
        (edit_record(**{"class": "pathlib.Path"}), "not a part of any result"),
    ],
)
def test_load_names_the_damage(tmp_path, damage, cause):
    damage(OLD.save(tmp_path / "out", report=False))
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "out")
