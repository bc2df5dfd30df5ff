"""The seam between the analyses and the hardware. One backend is chosen, at import."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from gpuclust.backends import selection

if TYPE_CHECKING:
    from gpuclust.backends.seam import Backend

_choice = selection.choose()
_substitutes: list[Backend] = []


@cache
def _loaded() -> tuple[Backend, str]:
    return selection.load(_choice)


def active() -> Backend:
    """The backend in use, loaded on first call."""
    return _substitutes[-1] if _substitutes else _loaded()[0]


def backend_name() -> str:
    """``"cupy"`` or ``"numpy"``."""
    return active().name if _substitutes or _choice.name == "cupy" else "numpy"


def describe() -> dict[str, str]:
    """The backend, its device, and why it was chosen."""
    backend, reason = _loaded()
    return {"backend": backend.name, "device": backend.device(), "reason": reason}


@contextmanager
def using(backend: Backend) -> Iterator[Backend]:
    """Make `backend` the active one in the whole process, to compare it with another."""
    _substitutes.append(backend)
    try:
        yield backend
    finally:
        _substitutes.pop()
