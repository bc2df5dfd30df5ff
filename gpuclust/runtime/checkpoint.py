"""Keeping the finished pieces of a long computation, so that a killed run can carry on."""

from __future__ import annotations

import hashlib
import io
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from gpuclust.runtime.execution import current
from gpuclust.version import __version__

WORTH_SAVING = 2.0
"""Seconds of work after which pieces are saved. Shorter runs seldom touch the disk."""
MOST_UNSAVED_BYTES = 8 * 10**6
KNOWN_PACKAGES = ("gpuclust", "numpy", "builtins", "copyreg", "functools")
"""Code from anywhere else, such as a user's own method, can change while its name stays."""
_SEAL_BYTES = hashlib.sha256().digest_size


def resumable(
    identity: object, count: int, compute: Callable[[Sequence[int]], Iterator[np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield pieces 0 to `count` - 1, calling `compute` with the numbers that were not saved.

    `identity` holds everything that the pieces depend on. Files are named by its hash, so those
    of other data, parameters or versions are never read.
    """
    run = current()
    if run.checkpoint is None:
        yield from compute(range(count))
        return
    folder = Path(run.checkpoint)
    key = cache(lambda: _fingerprint(identity))
    saved = set()
    if folder.is_dir() and key():
        saved = {n for n in range(count) if _read(folder / f"{key()}-{n}.piece") is not None}
    if saved:
        run.report("Resuming", len(saved), count)
    fresh = compute([number for number in range(count) if number not in saved])
    started, held = time.monotonic(), 0
    unsaved: dict[int, np.ndarray] = {}
    for number in range(count):
        if number in saved:
            piece = _read(folder / f"{key()}-{number}.piece")
            yield next(compute([number])) if piece is None else piece
            continue
        piece = next(fresh)
        unsaved[number] = piece.copy()
        held += piece.nbytes
        if saved or held > MOST_UNSAVED_BYTES or time.monotonic() - started > WORTH_SAVING:
            while unsaved:
                done, array = unsaved.popitem()
                if key():
                    _write(folder / f"{key()}-{done}.piece", array)
        yield piece


class _Describer(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        named = isinstance(thing, FunctionType | type)
        if named and str(thing.__module__).partition(".")[0] not in KNOWN_PACKAGES:
            raise pickle.PicklingError
        return NotImplemented


def _fingerprint(identity: object) -> str:
    """A hash of `identity`, or nothing if it holds code that its name does not pin down."""
    digest, description = hashlib.sha256(__version__.encode()), io.BytesIO()
    describer = _Describer(description, 5, buffer_callback=lambda data: digest.update(data.raw()))
    describer.fast = True  # Equal values then read the same, whether or not they are one object.
    try:
        describer.dump(identity)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError):
        return ""
    digest.update(description.getvalue())
    return digest.hexdigest()[:32]


def _seal(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _read(path: Path) -> np.ndarray | None:
    """A saved piece, unless it is absent, half written or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    seal, content = stored[:_SEAL_BYTES], stored[_SEAL_BYTES:]
    return np.load(io.BytesIO(content)) if seal == _seal(path, content) else None


def _write(path: Path, piece: np.ndarray) -> None:
    np.save(buffer := io.BytesIO(), piece)
    content = buffer.getvalue()
    # A full disk costs the checkpoint, not the run.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_seal(path, content) + content)
