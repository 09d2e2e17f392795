"""Prints how near each hot kernel runs to the limit of the vector units, for docs/reports/benchmarks.md.

    SKBUILD_INSTALL_STRIP=false pip install . && python tools/kernel_limits.py GHZ

It needs Linux on x86-64, perf and objdump. One call is stepped through to count its instructions, and many are sampled
for their time, so it works without hardware counters. It takes about eight minutes.
"""

import ctypes
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from PIL import Image

import pedcore
from pedcore import _core

PER_CYCLE = {"operations": 4, "loads": 2, "stores": 1}  # Of 512 bits, on Zen 5.
CALLS = 10_000
TRACE_ME, PEEK_USER, SINGLE_STEP, INSTRUCTION_POINTER = 0, 3, 9, 16 * 8


def one_level(model):
    """Return a call that scans one level of a 640x480 street, the one that fits most of its people."""
    with Image.open(Path(pedcore.__file__).parent / "data/demo.jpg") as frame:
        view = frame.crop((100, 100, 500, 400)).resize((640, 480))
    detector = pedcore.Detector(model, min_height=120, scale=1, threads=1)
    scan, floor = detector.prepare(view), detector.floor
    return lambda: detector.model.score(scan, None, floor)


def executed(call):
    """Count how often `call` runs each address of the extension."""
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.restype, ptrace.argtypes = ctypes.c_long, [ctypes.c_long] * 4
    call()
    if not (child := os.fork()):
        ptrace(TRACE_ME, 0, 0, 0)
        os.kill(os.getpid(), signal.SIGSTOP)
        call()
        os._exit(0)
    maps = Path("/proc/self/maps").read_text().splitlines()
    base = int(next(line for line in maps if "/_core." in line).split("-")[0], 16)
    counts = Counter()
    while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
        counts[ptrace(PEEK_USER, child, INSTRUCTION_POINTER, 0) - base] += 1
        ptrace(SINGLE_STEP, child, 0, 0)
    return counts


def kernel_in(symbol):
    found = re.search(r"\(anonymous namespace\)::(\w+)", symbol)
    return found[1] if found and f"::{pedcore.instruction_set()}::" in symbol else None


def vector_work(counts):
    """Sum up each kernel's vector operations, loads and stores."""
    work, kernel = defaultdict(Counter), None
    for line in subprocess.check_output(["objdump", "-dC", "--no-show-raw-insn", _core.__file__], text=True).split(
        "\n"
    ):
        if line.endswith(">:"):
            kernel = kernel_in(line)
        elif kernel and (found := re.match(r" +(\w+):\t(v\w+) +([^#]*)", line)):
            count, name, operands = counts[int(found[1], 16)], found[2], re.sub(r"\{.*?\}", "", found[3]).strip()
            in_memory = "(" in operands
            if in_memory:
                work[kernel]["stores" if operands.endswith(")") else "loads"] += count
            if not (re.match(r"vmov(dq|aps|ups)", name) or ("broadcast" in name and in_memory)):
                work[kernel]["operations"] += count
    return work


def microseconds(model):
    """Sample each kernel's time in one call."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["perf", "record", "-q", "-e", "cpu-clock", "-c", "100000", sys.executable, __file__, "run", model]
        subprocess.run(command, cwd=folder, check=True)
        symbols = subprocess.check_output(["perf", "script", "-F", "ip,sym"], cwd=folder, text=True).splitlines()
    return {kernel: 100 * samples / CALLS for kernel, samples in Counter(map(kernel_in, symbols)).most_common()}


def main(gigahertz):
    print("| Model | Kernel | Microseconds | Limited by | Share of that limit |\n| --- | --- | --: | --- | --: |")
    for model in ("cascade", "opencv-hog"):
        times, work = microseconds(model), vector_work(executed(one_level(model)))
        for kernel, time in times.items():
            if kernel and time > 5:
                cycles, unit = max((work[kernel][unit] / rate, unit) for unit, rate in PER_CYCLE.items())
                print(f"| {model} | {kernel} | {time:.0f} | {unit} | {cycles / (1000 * gigahertz * time):.0%} |")


if __name__ == "__main__":
    if sys.argv[1] == "run":
        scan_level = one_level(sys.argv[2])
        for _ in range(CALLS):
            scan_level()
    else:
        main(float(sys.argv[1]))
