#!/usr/bin/env python3
"""Times convolutions and sparse products beside SciPy's fastest way, in one run, on one core.

Each figure is the least of several rounds. It exits with 1 if one is not twice as fast as SciPy.
"""
import os
import re
import subprocess
import sys
import timeit
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"
import numpy as np
from scipy import fft, ndimage, signal, sparse

random = np.random.default_rng(1)


def convolutions(rows, cols, height, width, kind):
    x, k = (random.normal(size=(int(r), int(c))).squeeze() for r, c in ((rows, cols), (height, width)))
    frame = [fft.next_fast_len(n + m // 2, real=True) for n, m in zip(x.shape, k.shape)]
    spectrum = fft.rfftn(k, frame)
    ways = {"kept spectrum": lambda: fft.irfftn(fft.rfftn(x, frame) * spectrum, frame), "oaconvolve": lambda: signal.oaconvolve(x, k, "same")}
    if x.size * k.size < 1e8:
        ways["direct"] = (lambda: np.convolve(x, k, "same")) if x.ndim == 1 else (lambda: ndimage.convolve(x, k, mode="constant"))
    if kind == "gaussian":
        line = signal.windows.gaussian(int(width), 5)
        ways["separable"] = lambda: ndimage.convolve1d(ndimage.convolve1d(x, line, 0, mode="constant"), line, 1, mode="constant")
    return ways


def products(n, per_row, vectors):
    n = int(n)
    a, x = sparse.random_array((n, n), density=int(per_row) / n, format="csr", rng=random), random.normal(size=(n, int(vectors))).squeeze()
    return {"csr": lambda: a @ x}


def seconds(way):
    number = max(1, int(0.002 / timeit.timeit(way, number=1)))
    return min(timeit.repeat(way, number=number, repeat=40)) / number


def main() -> int:
    command = ["go", "test", "./pkg/operator", "-run=^$", "-bench=Convolution|Sparse", "-benchtime=2ms", "-count=40", "-cpu=1"]
    output = subprocess.run(command, cwd=Path(__file__).resolve().parent.parent, capture_output=True, text=True, check=True).stdout
    ours = {}
    for group, case, time in re.findall(r"Benchmark(\w+)/(\S+)\s+\d+\s+(\S+) ns/op", output):
        ours[group, case] = min(ours.get((group, case), np.inf), float(time) / 1e9)
    ratios = []
    for (group, case), own in ours.items():
        peer, way = min((seconds(f), name) for name, f in {"Convolution": convolutions, "Sparse": products}[group](*case.split("-")).items())
        ratios.append(peer / own)
        print(f"{group:12}{case:28}{own * 1e6:10.1f} µs  SciPy {peer * 1e6:10.1f} µs ({way}){peer / own:7.1f} times")
    return min(ratios) < 2


if __name__ == "__main__":
    sys.exit(main())
