"""The default thread count follows a container's CPU quota."""

import os

import pytest

from pedcore import _checks


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "10000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "9900000 100000"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "125000 50000", "pod/app/cpu.max": "max 100000"}, 3),
        ("0::/pod/app", {"pod/cpu.max": "800000 100000", "pod/app/cpu.max": "400000 100000"}, 4),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n0::/", version_1("cpu,cpuacct", 150000), 2),
        ("1:cpu:/job", version_1("cpu", -1) | version_1("cpu/job", 500000), 5),
        ("1:cpu:/", version_1("cpu", -1), 64),
        (None, {}, 64),
    ],
)
def test_threads_on_a_host_of_64_cores(tmp_path, monkeypatch, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    read_quota = _checks._cpu_quota
    monkeypatch.setattr(_checks, "_cpu_quota", lambda: read_quota(str(tmp_path)))
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("PEDCORE_THREADS", raising=False)
    assert _checks.thread_count(None) == expected
    assert _checks.thread_count(7) == 7
