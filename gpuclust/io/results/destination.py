"""Whether a result may go into a folder, and under which names, without harm to what is there."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from gpuclust.errors import InputError
from gpuclust.io.results.commit import RECORD, is_as_written, listed_files, opened

REPORT, FIGURES, DAMAGED = "report.html", "figures", "damaged-result-"
# Other programs look for these. Any other file steps aside for a file of the user's.
FIXED_NAMES = frozenset(
    {REPORT, "membership.tsv", "clusters.tsv", "scores.tsv", "biclusters.tsv", "members.tsv"}
)
_OPENING = b'{"format":,"version":"'
"""How every record begins, without its spaces and digits."""


def check_writable(folder: Path) -> None:
    """Raise now if files could not be written in `folder`, which need not exist yet."""
    try:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise InputError(f"cannot write to {folder}: {nearest} is not a folder; choose another")
        with suppress(FileNotFoundError):
            folder.stat()  # raises for a name that is too long
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}; choose another folder"
        ) from error


def check_destination(folder: Path, *, overwrite: bool, names: Iterable[str] = ()) -> None:
    """Raise now if a result with the files `names` could not be saved in `folder` later."""
    check_writable(folder)
    if folder.is_dir():
        with opened(folder):
            Occupant(folder).check_room(overwrite, names)


class Occupant:
    """The result that a folder holds now, if any. `files` has the checksums that it lists.

    A result whose record is `damaged` lists nothing, so its files cannot be told from the user's.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.damaged = folder, False
        self.files: dict[str, str] = {}
        try:
            record = (folder / RECORD).read_bytes()
        except FileNotFoundError:
            return
        try:
            self.files = listed_files(json.loads(record))
        except ValueError as error:
            opening = re.sub(rb"[\s\d\0]", b"", record)[: len(_OPENING)]
            self.damaged = _OPENING.startswith(opening)
            if not self.damaged:
                raise InputError(
                    f"{folder / RECORD} is damaged or was not written by gpuclust, so it will not "
                    "be replaced; move it away or choose another folder"
                ) from error

    def is_users(self, name: str) -> bool:
        """Whether the user has a file of this name, for which a result's file must step aside."""
        path = self.folder / name
        if name in FIXED_NAMES or not os.path.lexists(path):
            return False
        if self.damaged:  # The earlier result stepped aside for the user's files too.
            return path.is_dir() or (self.folder / aside(name)).exists()
        return not is_as_written(path, self.files.get(name))

    def check_room(self, overwrite: bool, names: Iterable[str]) -> None:
        """Raise unless files of these `names` may be put in the folder."""
        if (self.files or self.damaged) and not overwrite:
            raise InputError(
                f"{self.folder} already holds a result; choose another folder, or replace it with "
                "--overwrite (in Python, overwrite=True)"
            )
        for name in names:
            path = self.folder / name
            replaceable = (self.damaged or name in self.files) and not path.is_dir()
            if os.path.lexists(path.parent) and not path.parent.is_dir():
                path = path.parent
            elif replaceable or not os.path.lexists(path):
                continue
            raise InputError(
                f"{path} was not written by gpuclust, so it will not be replaced; move it away or "
                "choose another folder"
            )

    def make_room(self, overwrite: bool, names: Iterable[str]) -> None:
        """As `check_room`. What seems to be a damaged result's is moved to a subfolder."""
        self.check_room(overwrite, names)
        if self.damaged:
            free = (self.folder / f"{DAMAGED}{number}" for number in count(1))
            kept = next(path for path in free if not os.path.lexists(path))
            figures = (f"{FIGURES}/{path.name}" for path in self.folder.glob(f"{FIGURES}/*"))
            for name in [*names, *FIXED_NAMES, *figures, RECORD]:
                if os.path.lexists(self.folder / name):
                    (kept / name).parent.mkdir(parents=True, exist_ok=True)
                    (self.folder / name).rename(kept / name)


def aside(name: str) -> str:
    """The name that a result's file takes when `name` is not free."""
    stem, suffix = name.rsplit(".", 1)
    return f"{stem}.gpuclust.{suffix}"
