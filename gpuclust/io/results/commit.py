"""Putting a set of files into a folder whole or not at all.

The files are written to a hidden draft. A folder that does not exist yet is that draft, renamed.
In a folder that exists, and may hold the user's own files, the draft is renamed to `PENDING`: from
that moment the new result stands, and whoever next opens the folder finishes moving it into place.
``run.json`` leaves first and arrives last, so it never stands beside a mixture of two results.
"""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

import psutil

RECORD = "run.json"
PENDING = ".gpuclust-pending"
_EARLIER = "earlier.json"


@contextmanager
def draft_for(folder: Path) -> Iterator[Path]:
    """An empty hidden folder on the same disk as `folder`, removed afterwards if still there."""
    home = folder if folder.is_dir() else folder.parent
    host = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]
    prefix = f".gpuclust-draft-{host}-"
    for left in home.glob(f"{prefix}*-*"):
        writer = left.name.split("-")[-2]
        if writer.isdigit() and not psutil.pid_exists(int(writer)):
            shutil.rmtree(left, ignore_errors=True)
    draft = home / f"{prefix}{os.getpid()}-{secrets.token_hex(4)}"
    try:
        draft.mkdir(parents=True)
        yield draft
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"{error.strerror}, so it was not saved", str(folder)) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def commit(draft: Path, folder: Path, check: Callable[[], object]) -> None:
    """Make `draft` the result in `folder`, unless `check`, run while no one else writes, raises."""
    for name in names_in(draft):
        with (draft / name).open("rb+") as file:
            os.fsync(file)  # some file systems report a full disk only now
    if not folder.exists():
        try:
            draft.rename(folder)
            return
        except OSError:
            if not folder.is_dir():  # otherwise another run has just made it
                raise
    with opened(folder):
        check()
        draft.rename(folder / PENDING)
        _finish(folder)


@contextmanager
def opened(folder: Path) -> Iterator[None]:
    """Keep other runs from changing `folder`, and finish any save that was cut short in it."""
    with _locked(folder):
        _finish(folder)
        yield


def names_in(draft: Path) -> list[str]:
    """The files under `draft`, named as ``run.json`` lists them."""
    return sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_as_written(path: Path, recorded: str | None) -> bool:
    """Whether `path` is a file with the `recorded` checksum."""
    return recorded is not None and path.is_file() and checksum(path) == recorded


def listed_files(record: Any) -> dict[str, str]:
    """The checksum of each file that a ``run.json`` says gpuclust wrote inside its folder."""
    match record:
        case {"format": int(), "files": dict(files)} if all(map(_stays_inside, files)):
            return files
    raise ValueError("it does not list the result's files")


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not (path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name)


def _finish(folder: Path) -> None:
    """Move a pending result into place. It can be cut short anywhere and run again."""
    pending = folder / PENDING
    if (pending / RECORD).exists():
        files = listed_files(json.loads((pending / RECORD).read_bytes()))
        if (folder / RECORD).exists():
            (folder / RECORD).replace(pending / _EARLIER)
        for name in files:
            if (pending / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                (pending / name).replace(folder / name)
        if (pending / _EARLIER).exists():
            earlier = listed_files(json.loads((pending / _EARLIER).read_bytes()))
            for name in earlier.keys() - files.keys():
                _remove_unless_edited(folder, name, earlier[name])
        (pending / RECORD).replace(folder / RECORD)
    shutil.rmtree(pending, ignore_errors=True)


def _remove_unless_edited(folder: Path, name: str, as_written: str) -> None:
    path = folder / name
    if is_as_written(path, as_written):
        path.unlink()
    if path.parent != folder:
        with suppress(OSError):
            path.parent.rmdir()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system's lock on the folder itself: it leaves no file, and dies with its holder."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
