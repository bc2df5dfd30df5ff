"""Container and batch-job limits, from mock control group files."""

import os
from types import SimpleNamespace

import psutil
import pytest

import gpuclust
from gpuclust.runtime import machine
from tests.robustness.cases import matrix

GB = 10**9


@pytest.fixture
def limited(tmp_path, monkeypatch):
    """A host with 64 cores and 100 GB free, and a function that lays out its control groups."""
    host = SimpleNamespace(total=128 * GB, available=100 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")

    def lay_out(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return lay_out


LAYOUTS = {
    "none": ({}, 64, 100),
    "version 2, unlimited": ({"memory.max": "max", "cpu.max": "max 100000"}, 64, 100),
    "version 1, unlimited": (
        {
            "memory/memory.limit_in_bytes": 2**63 - 4096,
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
        },
        64,
        100,
    ),
    "version 2, container": (
        {
            "membership": "0::/",
            "memory.max": 8 * GB,
            "memory.stat": f"anon {2 * GB}\nfile {5 * GB}\nshmem {GB}\nanon_thp {GB}",
            "cpu.max": "250000 100000",
        },
        3,
        5,
    ),
    "version 1, container": (
        {
            "membership": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
            "memory/memory.limit_in_bytes": 8 * GB,
            "memory/memory.stat": f"rss {GB}\nshmem {GB}\ntotal_rss {GB}\ntotal_shmem {GB}",
            "cpu/cpu.cfs_quota_us": 200000,
            "cpu/cpu.cfs_period_us": 100000,
        },
        2,
        6,
    ),
    "version 2, batch job": (
        {
            "membership": "0::/slurm/job_7/step_0",
            "slurm/job_7/step_0/memory.max": "max",
            "slurm/job_7/memory.max": 16 * GB,
            "slurm/job_7/memory.stat": f"anon {6 * GB}",
            "slurm/job_8/memory.max": GB,
        },
        64,
        10,
    ),
    "version 1, batch job": (
        {
            "membership": "4:memory:/slurm/job_7\n3:cpuset:/slurm/job_8",
            "memory/slurm/job_7/memory.limit_in_bytes": 16 * GB,
            "memory/slurm/job_7/memory.stat": f"total_rss {GB}",
            "memory/slurm/job_8/memory.limit_in_bytes": GB,
        },
        64,
        15,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_defaults_follow_the_limits(limited, layout):
    files, cores, free = LAYOUTS[layout]
    limited(files)
    assert machine.usable_cores() == cores
    assert machine.default_memory() == pytest.approx(machine.SHARE_OF_FREE_MEMORY * free * GB)


def test_a_full_container_refuses_the_job(limited):
    limited({"memory.max": GB, "memory.stat": f"anon {GB - 1000}"})
    with pytest.raises(gpuclust.InputError, match="allow more memory"):
        gpuclust.cluster_stability(matrix())


@pytest.mark.parametrize(
    ("size", "expected"), [("2GB", 2 * GB), ("512 MiB", 2**29), ("1.5g", 1.5 * GB), (4e9, 4 * GB)]
)
def test_sizes_are_read_as_people_write_them(size, expected):
    assert machine.parse_size(size) == expected


@pytest.mark.parametrize("size", ["lots", "0GB", -1, ""])
def test_other_sizes_are_refused(size):
    with pytest.raises(gpuclust.InputError, match="such as 2GB"):
        machine.parse_size(size)
