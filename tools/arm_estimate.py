"""Estimates how near the network's inner loops run to the peak of an Arm core, for docs/reports/benchmarks.md.

    python tools/arm_estimate.py [LLVM_MCA] [CPU]

It compiles the convolution kernel with GCC and with Clang, and has llvm-mca simulate each loop of `sdot`. That assumes
that every load hits the cache. Before LLVM 17, llvm-mca takes a Neoverse N1 for the narrower Cortex-A57.
"""

import re
import subprocess
import sys
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"
COMPILERS = {"GCC": ["aarch64-linux-gnu-g++"], "Clang": ["clang++", "--target=aarch64-linux-gnu"]}
FLAGS = "-O3 -std=c++17 -fPIC -march=armv8.2-a+dotprod -DPEDCORE_TARGET=neondot -DPEDCORE_VECTOR_BYTES=16 -S -o -"
PEAK = 2  # sdot in a cycle, on Neoverse N1 and on the Cortex-A76 of a Raspberry Pi 5.
ITERATIONS = 100


def inner_loops(compiler):
    """Yield the name and the instructions of each loop that takes four steps of a tile, and has no other branch."""
    command = [*compiler, *FLAGS.split(), f"-I{CPP}", CPP / "network/convolution_kernels.cpp"]
    function, label, body = None, None, []
    for line in subprocess.check_output(command, text=True).splitlines():
        if found := re.match(r"_Z\w+(convolve_[a-z]+)I((?:Li\dE)+)\S+:", line):
            function = f"{found[1]}<{', '.join(filter(str.isdigit, found[2]))}>"
        elif found := re.match(r"(\.L\w+):", line):
            label, body = found[1], []
        elif re.match(r"\s+[a-z]", line):
            body.append(line)
            if label in line.split() and any(".4b[3]" in each for each in body):
                yield function, body


def share_of_peak(body, llvm_mca, cpu):
    command = [llvm_mca, "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"]
    report = subprocess.run(command, input="\n".join(body), capture_output=True, text=True, check=True).stdout
    cycles = int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / ITERATIONS
    return sum("sdot" in line for line in body) / PEAK / cycles


def estimates(compiler, llvm_mca="llvm-mca", cpu="neoverse-n1"):
    """Return the share of the peak for the slowest loop of each kernel."""
    shares = {}
    for function, body in inner_loops(COMPILERS[compiler]):
        shares[function] = min(shares.get(function, 1), share_of_peak(body, llvm_mca, cpu))
    return dict(sorted(shares.items()))


if __name__ == "__main__":
    for name in COMPILERS:
        for kernel, share in estimates(name, *sys.argv[1:]).items():
            print(f"{name:6}{kernel:20}{share:.0%}")
