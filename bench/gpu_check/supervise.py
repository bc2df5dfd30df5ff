"""How a part of the check reports its rows, and how its process is watched."""

import json
import os
import queue
import signal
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


def rows_of(command, environment, seconds, *, hung_at_limit):
    """Yield each row that `command` reports, and a row that says why for each that it does not.

    The process is killed after `seconds`, since nothing else stops a hung kernel.
    """
    if seconds <= 0:
        yield Row("out of time", state="skipped")
        return
    deadline, lines, waiting = time.monotonic() + seconds, queue.SimpleQueue(), None
    process = subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
    )
    threading.Thread(target=_forward, args=(process.stdout, lines), daemon=True).start()
    try:
        while (line := lines.get(timeout=max(0, deadline - time.monotonic()))) is not None:
            if waiting is None:
                waiting = line
            else:
                waiting.pop(0)
                yield Row(*line)
        stop = Row(f"its process ended with status {process.wait()}", state="failed")
    except queue.Empty:
        stop = Row("out of time", state="skipped")
        if hung_at_limit:
            stop = Row(f"stopped at the part's limit of {seconds:g} s", state="failed")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # A process can be stuck inside the driver.
            process.wait(5)
    for label in [""] if waiting is None else waiting:
        yield stop._replace(label=label)
        if stop.state == "failed":
            stop = Row("its part was stopped", state="skipped")


def _forward(stream, lines):
    with stream:
        for line in stream:
            if line.startswith(MARK):
                lines.put(json.loads(line.removeprefix(MARK)))
    lines.put(None)
