"""The cores and memory that this process may use, container limits included."""

import math
import os
import re
from pathlib import Path

import psutil

from gpuclust.errors import InputError

CGROUP, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
SHARE_OF_FREE_MEMORY = 0.8
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def allowed_cores() -> frozenset[int]:
    """The numbers of the cores on which this process may run."""
    if hasattr(os, "sched_getaffinity"):
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))


def usable_cores() -> int:
    """The cores that the scheduler and any container quota allow."""
    cores = len(allowed_cores())
    for group in _groups("cpu"):
        quota = _numbers(group, "cpu.max") or _numbers(group, "cpu.cfs_quota_us")
        if len(quota) == 1:
            quota += _numbers(group, "cpu.cfs_period_us")
        if len(quota) == 2:
            cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def default_memory() -> int:
    """Most of the memory that is free now, in bytes."""
    host = psutil.virtual_memory()
    free = host.available
    for group in _groups("memory"):
        for limit in _numbers(group, "memory.max") or _numbers(group, "memory.limit_in_bytes"):
            if limit < host.total:
                free = min(free, limit - _used(group))
    return max(0, int(free * SHARE_OF_FREE_MEMORY))


def parse_size(size: int | str) -> int:
    """Bytes from a number or from text such as ``"2GB"`` or ``"512 MiB"``."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt]?)(i?)b?\s*", str(size).lower())
    if match is None or float(match[1]) == 0:
        raise InputError(f"memory must be a size such as 2GB or 500MB, not {size!r}")
    unit = 1024 ** list(_UNITS).index(match[2]) if match[3] else _UNITS[match[2]]
    return int(float(match[1]) * unit)


def format_size(size: float) -> str:
    """Bytes as people write them."""
    prefix = max((name for name in _UNITS if _UNITS[name] <= max(size, 1)), key=_UNITS.__getitem__)
    return f"{size / _UNITS[prefix]:,.1f} {prefix.upper()}B"


def _groups(controller: str) -> list[Path]:
    """The control groups whose limits bind this process, in either version of the interface.

    A container sees its own group at the root, while a batch job's lies some levels down.
    """
    groups = [CGROUP, CGROUP / controller]
    for controllers, own in re.findall(r"(?m)^\d+:([^:]*):/(.+)", _text(MEMBERSHIP)):
        if not controllers or controller in controllers.split(","):
            root = CGROUP / controller if controllers else CGROUP
            groups += [root / path for path in (Path(own), *Path(own).parents[:-1])]
    return groups


def _used(group: Path) -> int:
    """What the group's processes hold, without the file cache that gives way to them."""
    stat = dict(re.findall(r"(\w+) (\d+)", _text(group / "memory.stat")))
    kinds = ("total_rss", "total_shmem") if "total_rss" in stat else ("anon", "shmem")
    return sum(int(stat.get(kind, 0)) for kind in kinds) or psutil.Process().memory_info().rss


def _numbers(group: Path, name: str) -> list[int]:
    return [int(word) for word in _text(group / name).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
