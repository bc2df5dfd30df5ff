"""The GPU check keeps what it has measured, whatever goes wrong in one of its parts."""

import os
import sys
import time
from contextlib import suppress
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest

from bench.gpu_check import __main__ as check
from bench.gpu_check import correctness, parts
from bench.gpu_check.supervise import rows_of

PART = """
import ctypes, os
from bench.gpu_check.supervise import Row, report
report({{"first": lambda: Row("fine"), "second": lambda: {}, "third": lambda: Row("fine")}})
"""


@pytest.mark.parametrize(
    ("second", "in_all", "states", "why"),
    [
        ("1 / 0", 60, "done failed done", "division by zero"),
        ("os._exit(3)", 60, "done failed skipped", "status 3"),
        ("ctypes.PyDLL(None).pause()", 60, "done failed skipped", "limit of 3 s"),
        ("ctypes.PyDLL(None).pause()", 2, "done skipped skipped", "out of time"),
    ],
)
def test_every_row_is_accounted_for(second, in_all, states, why):
    command = [sys.executable, "-c", PART.format(second)]
    rows = list(rows_of(command, os.environ, time.monotonic() + in_all, 3))
    assert [row.label for row in rows] == ["first", "second", "third"]
    assert [row.state for row in rows] == states.split()
    assert why in rows[1].result


def test_a_hung_command_is_killed_with_its_part(tmp_path):
    hung = f"echo $$ > {tmp_path / 'pid'}; exec sleep 99"
    start = f"__import__('bench.measure').measure.completed(['sh', '-c', {hung!r}])"
    list(rows_of([sys.executable, "-c", PART.format(start)], os.environ, time.monotonic() + 60, 3))
    with suppress(psutil.NoSuchProcess):
        command = psutil.Process(int((tmp_path / "pid").read_text()))
        psutil.wait_procs([command], 1)
        assert command.status() == psutil.STATUS_ZOMBIE


def test_a_bad_file_loses_only_its_own_rows(tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 12))
    good, bad, out = (tmp_path / name for name in ("good.csv", "bad.csv", "check.md"))
    pd.DataFrame(values).add_prefix("s").add_prefix("g", axis=0).to_csv(good)
    bad.write_text("")
    words = ["--emulate", "--matrix", bad, "--matrix", good, "--out", out, "--only", "matrix"]
    assert check.main([*map(str, words), "memcheck"]) == 1
    table, _, skipped = out.read_text().partition("Skipped:")
    assert "No GPU was used" in table
    assert table.count("**failed**") == 4
    assert table.count("| same; ") == 4
    assert "compute-sanitizer" in skipped


def test_missing_packages_are_named_at_once(monkeypatch, capsys):
    monkeypatch.setattr(check, "find_spec", lambda name: None if name[:2] in ("fa", "hy") else name)
    with pytest.raises(SystemExit):
        check.main([])
    assert "missing: fastcluster, hypothesis" in capsys.readouterr().err


def test_a_failed_self_test_names_its_checks():
    with mock.patch.object(correctness, "run_checks", lambda: {"weights match": False, "b": True}):
        row = correctness.self_test()["self-test"]()
    assert (row.state, row.result) == ("failed", "not true: weights match")


def test_the_tests_ignore_other_plugins(tmp_path, monkeypatch):
    (tmp_path / "noisy.py").write_text("raise RuntimeError('a plugin that we do not need')")
    (installed := tmp_path / "noisy-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: noisy\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[pytest11]\nnoisy = noisy\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k test_constants_that_are_written")
    (row,) = (measure() for measure in correctness.tests().values())
    assert row.state == "done" and row.result.startswith("1 passed")


def test_every_part_can_be_run():
    assert {*check.PARTS, "machine"} == parts.PARTS.keys()
