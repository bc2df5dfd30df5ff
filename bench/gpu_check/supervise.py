"""How a part of the check reports its rows, and how its process is watched."""

import json
import queue
import subprocess
import threading
import time
import traceback
from contextlib import suppress
from typing import NamedTuple

from bench.measure import ROOT, reason

EMULATE_VARIABLE = "GPUCLUST_BENCH_EMULATE"
MARK = "gpu_check: "
LONGEST_REASON = 300


class Row(NamedTuple):
    """`times` are the cupy backend's and the numpy backend's. `state` may be failed or skipped."""

    result: str
    target: str = ""
    times: tuple[str, str] = ("", "")
    state: str = "done"
    label: str = ""


def report(work):
    """In the part's process: name the rows of `work`, then measure and send each in turn."""
    print(MARK + json.dumps(list(work)), flush=True)
    for label, measure in work.items():
        try:
            row = measure()
        except Exception as error:
            traceback.print_exc()
            row = Row(reason(error)[:LONGEST_REASON], state="failed")
        print(MARK + json.dumps(row._replace(label=label)), flush=True)


def rows_of(command, environment, deadline, row_seconds):
    """Yield each row that `command` reports, and a row that says why for each that it does not.

    The process is killed at the `deadline`, or when a row takes more than `row_seconds`. Nothing
    else stops a hung kernel.
    """
    if time.monotonic() >= deadline:
        yield Row("out of time", state="skipped")
        return
    lines, waiting = queue.SimpleQueue(), None
    process = subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
    )
    threading.Thread(target=_forward, args=(process.stdout, lines), daemon=True).start()

    def limit():
        return max(0, min(row_seconds, deadline - time.monotonic()))

    try:
        while (line := lines.get(timeout=limit())) is not None:
            if waiting is None:
                waiting = line
            else:
                waiting.pop(0)
                yield Row(*line)
        stop = Row(f"its process ended with status {process.wait(limit())}", state="failed")
    except (queue.Empty, subprocess.TimeoutExpired):
        stop = Row("out of time", state="skipped")
        if limit():
            stop = Row(f"stopped at the limit of {row_seconds:g} s", state="failed")
    finally:
        _kill(process)
    for label in [""] if waiting is None else waiting:
        yield stop._replace(label=label)
        if stop.state == "failed":
            stop = Row("its part was stopped", state="skipped")


def _kill(process):
    """With all that it has started, which would otherwise hold the card."""
    import psutil  # Only now is it known to be installed.

    if process.poll() is None:
        for member in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        with suppress(subprocess.TimeoutExpired):  # A process can be stuck inside the driver.
            process.wait(5)


def _forward(stream, lines):
    with stream:
        for line in stream:
            if line.startswith(MARK):
                lines.put(json.loads(line.removeprefix(MARK)))
    lines.put(None)
