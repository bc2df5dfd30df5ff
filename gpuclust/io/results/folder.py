"""Result folders: saving a result, adding to it, and loading it again."""

from __future__ import annotations

import dataclasses
import errno
import json
import os
import textwrap
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gpuclust.errors import GpuclustError, InputError
from gpuclust.io.results.commit import (
    RECORD,
    checksum,
    commit,
    draft_for,
    is_as_written,
    listed_files,
    names_in,
    opened,
)
from gpuclust.io.results.destination import FIGURES, REPORT, Occupant, aside, check_destination
from gpuclust.io.results.fields import read_value, write_value
from gpuclust.io.results.kinds import class_name, find_class
from gpuclust.result import Result, RunInfo

FORMAT = 2
_REMEDY = "restore it, or run the analysis again with --overwrite"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class ReportError(GpuclustError, RuntimeError):
    """The tables were saved, but the report could not be drawn."""


def save(
    result: Result,
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    draw: Callable[[Result, Path], None] | None = None,
    keep_figures: bool = False,
) -> Path:
    """Write `result` to `folder`, as `Result.save`.

    `draw` writes its report to a file. `keep_figures` if those in the folder still show it.
    """
    folder = Path(folder).expanduser()
    check_destination(folder, overwrite=overwrite)
    failure = None
    with draft_for(folder) as draft:
        occupant = Occupant(folder)
        earlier, place = occupant.files, partial(_place, draft, occupant)
        record = _write_fields(result, place)
        if getattr(result, "tree", None) is not None and hasattr(result, "newick"):
            place("tree.nwk")[1].write_text(result.newick() + "\n", encoding="utf-8")
        if draw is not None:
            try:
                draw(result, draft / REPORT)
            except Exception as error:
                if earlier and isinstance(error, OSError) and error.errno in _NO_ROOM:
                    raise  # an earlier, whole result is worth more than one without its report
                (draft / REPORT).unlink(missing_ok=True)
                failure = error
        kept = [name for name in earlier if keep_figures and name.startswith(f"{FIGURES}/")]
        names = _write_record(draft, record, kept={name: earlier[name] for name in kept})
        commit(draft, folder, lambda: Occupant(folder).make_room(overwrite, names))
    if failure is not None:
        raise ReportError(
            f"the tables are saved in {folder}, but the report could not be drawn "
            f"({type(failure).__name__}: {failure}); `gpuclust report {folder}` tries again"
        ) from failure
    return folder


def add_files(folder: Path, write: Callable[[Result, Path], object]) -> list[Path]:
    """Add to a saved result the files that `write(result, directory)` makes, such as figures."""
    result, record = _load(folder)
    check_destination(folder, overwrite=True)

    def check() -> None:
        if _read_record(folder) != record:
            raise InputError(f"another run has just changed {folder}; run this again")
        Occupant(folder).check_room(True, names)

    with draft_for(folder) as draft:
        write(result, draft)
        names = _write_record(draft, record, kept=record["files"])
        commit(draft, folder, check)
    return [folder / name for name in names]


def load(folder: str | os.PathLike[str]) -> Any:
    """Read the result that a command or `Result.save` wrote.

    Parameters
    ----------
    folder
        The result folder.

    Returns
    -------
    A result of the class that was saved, equal to it in every field.

    Raises
    ------
    InputError
        If the folder holds no result, is damaged, or has a newer format. The message says which.
    """
    return _load(Path(folder).expanduser())[0]


def _load(folder: Path) -> tuple[Result, dict[str, Any]]:
    if not folder.is_dir():
        cause = "it is a file" if folder.exists() else "there is no such folder"
        raise InputError(f"cannot load {folder}: {cause}; give the folder that holds {RECORD}")
    try:
        with opened(folder):
            record = _read_record(folder)
            return _read_fields(record, partial(_locate, folder, listed_files(record))), record
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {error.filename or folder}: {error.strerror}") from error
    except (ValueError, TypeError, LookupError, AttributeError, ImportError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{folder / RECORD} is damaged ({cause}); {_REMEDY}") from error


def _read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).exists():
        inside = sorted(str(path.parent) for path in folder.glob(f"[!.]*/{RECORD}"))
        hint = f"did you mean {' or '.join(inside[:3])}?" if inside else "give a result folder"
        raise InputError(f"{folder} holds no result: it has no {RECORD}; {hint}")
    record = json.loads((folder / RECORD).read_bytes())
    if record["format"] > FORMAT:
        raise InputError(
            f"{folder} has result format {record['format']}, which is newer than the format "
            f"{FORMAT} that this gpuclust reads; upgrade gpuclust"
        )
    return record


def _locate(folder: Path, files: dict[str, str], name: str) -> Path:
    path = folder / name
    if not is_as_written(path, files[name]):
        cause = "was cut short or edited after it was saved" if path.exists() else "is missing"
        raise InputError(f"{folder} is damaged: {name} {cause}; {_REMEDY}")
    return path


def _write_fields(result: Result, place: Callable[[str], tuple[str, Path]]) -> dict[str, Any]:
    record = {"format": FORMAT, **dataclasses.asdict(result.run)}
    fields = {
        field.name: write_value(getattr(result, field.name), field.name, place)
        for field in dataclasses.fields(result)
        if field.name != "run"
    }
    # Plain values, such as k, stand at the top of run.json, where people and programs look.
    plain = [name for name, value in fields.items() if isinstance(value, int | float | str)]
    record |= {name: fields.pop(name) for name in plain if name not in record}
    return record | {"class": class_name(result), "fields": fields}


def _read_fields(record: dict[str, Any], locate: Callable[[str], Path]) -> Result:
    kind = find_class(record["class"])
    run = {field.name: record[field.name] for field in dataclasses.fields(RunInfo)}
    run |= {name: tuple(value) for name, value in run.items() if isinstance(value, list)}
    described = record | record["fields"]
    fields = {
        field.name: read_value(described[field.name], locate)
        for field in dataclasses.fields(kind)
        if field.name in described
    }
    return kind(run=RunInfo(**run), **fields)


def _write_record(draft: Path, record: dict[str, Any], kept: dict[str, str]) -> list[str]:
    """Write ``run.json`` for the files in `draft` and those `kept`, and return the former."""
    files = {name: checksum(draft / name) for name in names_in(draft)}
    entries = (  # `fields` is for `load` alone, and would bury the rest if it were spread out
        f"{json.dumps(key)}: {json.dumps(value, indent=None if key == 'fields' else 2)}"
        for key, value in (record | {"files": kept | files}).items()
    )
    text = textwrap.indent(",\n".join(entries), "  ")
    (draft / RECORD).write_bytes(f"{{\n{text}\n}}\n".encode())
    return list(files)


def _place(draft: Path, earlier: Occupant, name: str) -> tuple[str, Path]:
    while (draft / name).exists() or earlier.is_users(name):
        name = aside(name)
    (draft / name).parent.mkdir(exist_ok=True)
    return name, draft / name
