"""Checks of users' numbers, and the limits that they are held to."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

MAX_PIXELS = 250_000_000


class SetOnce:
    """Keeps attributes as they were checked, so that callers and threads can share an object."""

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self):
            raise AttributeError(f"{name} is read-only; make a new {type(self).__name__}")
        vars(self)[name] = value


def whole_number(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return `value` as an int from `least` to `most`, or raise an error that names it."""
    if type(value) is not int and (isinstance(value, bool) or not isinstance(value, Integral)):
        raise TypeError(f"{name} is {value!r}; pass a whole number")
    number(name, int(value), least, most)
    return int(value)


def number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """Return `value` as a finite float from `least` to `most`, or raise an error that names it."""
    if type(value) not in (int, float) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} is {value!r}; pass a number")
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        value = math.inf if value > 0 else -math.inf
    if not (least <= value <= most and math.isfinite(value)):
        if math.isfinite(most):
            raise ValueError(f"{name} is {value}; pass a number from {least} to {most}")
        bound = f" of at least {least:g}" if math.isfinite(least) else ""
        raise ValueError(f"{name} is {value}; pass a finite number{bound}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """Return `value` as a bool, or raise an error that names it. Text such as "no" would count as true."""
    if not isinstance(value, int | np.integer | np.bool_):
        raise TypeError(f"{name} is {value!r}; pass True or False")
    return bool(value)


def thread_count(threads: int | None) -> int:
    """Return `threads`, else PEDCORE_THREADS, else the number of cores that this process may use."""
    if threads is not None:
        return whole_number("threads", threads, 1, 1024)
    if text := os.environ.get("PEDCORE_THREADS", "").strip():
        if not text.isdecimal():
            raise ValueError(f"PEDCORE_THREADS is {text!r}; set it to a whole number, or unset it")
        return whole_number("PEDCORE_THREADS", int(text), 1, 1024)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota())


@cache
def _cpu_quota(root: str = "/") -> int:
    """Return how many cores' time, rounded up, the tightest control group around this process allows."""
    quota, groups = 1024, []
    with suppress(OSError):
        groups = os.fsdecode(Path(root, "proc/self/cgroup").read_bytes()).splitlines()
    for group in groups:
        _, controllers, name = group.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # versions 1 and 2
        # A container may see its own group at the top of the tree, whatever the name says.
        inner = Path(name.lstrip("/"))
        for folder in (inner, *inner.parents):
            with suppress(OSError, ValueError):  # no such group here, or a quota of "max"
                text = " ".join(Path(root, "sys/fs/cgroup", controllers, folder, file).read_text() for file in files)
                time, period = map(int, text.split())
                if time > 0:
                    quota = min(quota, math.ceil(time / period))
    return quota
