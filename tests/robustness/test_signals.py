"""The command as a real process, signalled at a chosen point of its progress."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gpuclust.cli import run
from tests.cli.test_process import started
from tests.results.examples import contents

# The moment is a point in a step's progress, so that nothing depends on the machine's speed.
SIGNALLING = """
import os, sys
from gpuclust import cli
from gpuclust.runtime import checkpoint
from gpuclust.runtime.execution import Run

number, during, moment = int(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
checkpoint.WORTH_SAVING, report = -1, Run.report

def signalling(run, step, done, total):
    report(run, step, done, total)
    if step.endswith(during) and done >= moment:
        os.kill(os.getpid(), number)

Run.report = signalling
cli.main()
"""


def signalled(arguments, number, during, moment):
    program = [sys.executable, "-c", SIGNALLING, str(int(number)), during, str(moment), *arguments]
    with started(program, stderr=subprocess.PIPE, text=True) as process:
        messages = process.communicate()[1]
    return process.returncode, messages


def test_kills_and_resumes_end_in_the_undisturbed_result(matrix_file, capsys):
    arguments = ["stability", "matrix.tsv", "--no-report", "--replicates", "640", "--out"]
    assert run([*arguments, "undisturbed"]) == 0
    for moment in (3, 11, 20):
        status, _ = signalled([*arguments, "out"], signal.SIGKILL, "Clustering subsets", moment)
        assert status == -signal.SIGKILL
        assert not Path("out").exists()
    assert run([*arguments, "out"]) == 0
    assert "Resuming an interrupted run: 20 of 20" in capsys.readouterr().err
    found, expected = (contents(Path(name)) | {"run.json": b""} for name in ("out", "undisturbed"))
    assert found == expected
    assert sorted(path.name for path in Path().iterdir()) == ["matrix.tsv", "out", "undisturbed"]


@pytest.mark.parametrize(
    ("command", "during", "advice"),
    [("stability", "subsets", " The same command resumes it."), ("bicluster", "seeds", "")],
)
def test_ctrl_c_leaves_one_line_and_no_result(matrix_file, command, during, advice):
    arguments = [command, "matrix.tsv", "--quiet", "--threads", "2", "--out", "out"]
    assert signalled(arguments, signal.SIGINT, during, 1) == (130, f"Interrupted.{advice}\n")
    assert not Path("out").exists()
