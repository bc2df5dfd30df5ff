"""A first run, from a copy of the package in which nothing can be cached."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpuclust

ONE_COMPILED_LOOP = """
import numpy as np
from gpuclust.cli.terminal import Progress
from gpuclust.runtime.execution import running
from gpuclust.stability.trees.resampling import among

with running(threads=2, progress=Progress(quiet=False)) as run:
    print(*run.submit(among, np.arange(6.0), np.array([0, 2, 3])).result())
"""


@pytest.fixture
def messages(tmp_path):
    """Runs the loop with the user's cache in a given place, and returns what it said."""
    package = Path(gpuclust.__file__).parent
    shutil.copytree(package, tmp_path / "gpuclust", ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file in the cache folder's place stops everyone.
    for marker in tmp_path.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()

    def run(home):
        places = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
        done = subprocess.run(
            [sys.executable, "-c", ONE_COMPILED_LOOP],
            cwd=tmp_path,
            env=os.environ | places,
            capture_output=True,
            text=True,
        )
        assert done.stdout == "1.0 2.0 5.0\n", done.stderr
        return done.stderr

    return run


def test_compilation_is_announced_and_kept_in_the_users_cache(messages, tmp_path):
    assert messages(tmp_path / "home").startswith("Compiling")
    assert messages(tmp_path / "home") == ""


def test_it_works_with_no_writable_cache_at_all(messages, tmp_path):
    assert messages(tmp_path / "gpuclust" / "__pycache__" / "home").startswith("Compiling")
