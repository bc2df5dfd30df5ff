"""The ``gpuclust`` command: parsing and printing, nothing else.

Only the standard library is imported until a command runs, which keeps ``--help`` instant.
"""

from __future__ import annotations

import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gpuclust.cli import interrupts, terminal
from gpuclust.cli.parser import build_parser, parse
from gpuclust.errors import GpuclustError, InputError

DEBUG = "GPUCLUST_DEBUG"


def main() -> NoReturn:
    """The program: `run`, with the settings that are right only for a process of our own."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: terminal.tell(f"Warning: {message}")
    # Most objects are made by imports and live to the end, so looking for garbage among them,
    # on the way or at exit, is wasted time.
    gc.set_threshold(200_000)
    with interrupts.prompt_exit():
        status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command. The status is 0 for success, 2 for bad input or usage, and otherwise 1."""
    try:
        handler, options = parse(arguments)
        module, function = handler.split(".")
        status = getattr(import_module(f"{__name__}.{module}"), function)(**options) or 0
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; the work itself is done
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get(DEBUG) or interrupts.requested.is_set():
            raise
        terminal.tell("Error: " + " ".join(_explain(error).splitlines()))
        return 2 if isinstance(error, InputError) else 1
    return status


def _explain(error: Exception) -> str:
    if isinstance(error, GpuclustError):
        return _with_flags(str(error))
    if isinstance(error, MemoryError) and type(error).__module__.startswith("cupy"):
        return (
            "the GPU has no room for the data; free it, keep fewer genes with --top-genes, or set "
            "GPUCLUST_BACKEND=numpy"
        )
    if isinstance(error, MemoryError):
        return "out of memory; set a lower --memory, or keep fewer genes with --top-genes"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"unexpected {type(error).__name__}: {error}; set {DEBUG}=1 to see where it happened"


def _with_flags(message: str) -> str:
    """The library names its keywords, such as top_genes, but here they are spelled as flags."""
    flags = build_parser().flags

    def spelled(match: re.Match[str]) -> str:
        flag = "--" + match[0].replace("_", "-")
        return flag if flag in flags else match[0]

    return re.sub(r"(?<![^ (])[a-z]+(?:_[a-z]+)+(?=[ ,;)]|$)", spelled, message)
