#!/usr/bin/env python3
"""Time `bipctl check` on large data files, beside NumPy and SciPy reading the same files.

Usage: bench-files.py BIPCTL [CASE...], with OMP_NUM_THREADS=1. bipctl's time is that of its whole
process, on one core: it starts, reads and hashes the file, and checks a study that uses it. The peer's
is that of one call in a running Python. Both are CPU time, the least of several runs.
"""

import os
import resource
import subprocess
import sys
import tempfile

import numpy as np
import scipy.io
import scipy.sparse

ROWS, RUNS = 10**6, 5
rng = np.random.default_rng(1)
TABLE = "unknowns: {m: {}}\ndata: %s\nlikelihood: y ~ normal(m, 1)\n"
MATRIX = "unknowns: {m: {}}\ndata: {y: 1}\nmodels: {G: {matrix: %s}}\nlikelihood: y ~ normal(m, 1)\n"


def table(columns, form, delimiter=",", newline="\n", mark="."):
    values = rng.normal(size=(ROWS, columns)) * (1000 if form == "%d" else 1)
    header = delimiter.join(["y"] + [f"x{i}" for i in range(1, columns)])
    np.savetxt("data.csv", values, form, delimiter, newline, header, comments="")
    options = {"delimiter": delimiter.strip() or None, "skiprows": 1}
    if mark != ".":
        # NumPy reads no decimal commas but through a slow converter, so it keeps the points.
        with open("data.csv", "rb") as points, open("commas.csv", "wb") as commas:
            commas.write(points.read().replace(b".", mark.encode()))
    return TABLE % ("data.csv" if mark == "." else "commas.csv"), lambda: np.loadtxt("data.csv", **options)


def text_matrix():
    np.savetxt("a.txt", rng.normal(size=(2000, 2000)))
    return MATRIX % "a.txt", lambda: np.loadtxt("a.txt")


def npy():
    np.save("a.npy", rng.normal(size=(8000, 5000)))
    return MATRIX % "a.npy", lambda: np.load("a.npy")


def mtx():
    scipy.io.mmwrite("a.mtx", scipy.sparse.random(10**5, 10**5, 2e-4, "csc", random_state=rng))
    return MATRIX % "a.mtx", lambda: scipy.io.mmread("a.mtx").tocsr()


CASES = {
    "one-column": lambda: table(1, "%.4f"),
    "whole": lambda: table(2, "%d"),
    "short": lambda: table(2, "%.3f"),
    "six-digits": lambda: table(3, "%.6g"),
    "17-digits": lambda: table(2, "%.17g"),
    "savetxt": lambda: table(2, "%.18e", " "),
    "wide": lambda: table(20, "%.5f"),
    "crlf": lambda: table(3, "%.4f", ",", "\r\n"),
    "decimal-commas": lambda: table(3, "%.4f", ";", "\r\n", ","),
    "17-decimal-commas": lambda: table(2, "%.17g", ";", "\r\n", ","),
    "text-matrix": text_matrix,
    "npy": npy,
    "mtx": mtx,
}


def cpu(who, run):
    times = []
    for _ in range(RUNS):
        before = sum(resource.getrusage(who)[:2])
        run()
        times.append(sum(resource.getrusage(who)[:2]) - before)
    return min(times)


def main():
    bipctl, names = os.path.abspath(sys.argv[1]), sys.argv[2:] or CASES
    one_core = dict(os.environ, GOMAXPROCS="1")
    print(f"{'case':18} {'bipctl, ms':>10} {'peer, ms':>10} {'ratio':>6}")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            study, peer = CASES[name]()
            with open("study.yaml", "w") as file:
                file.write(study)
            check = [bipctl, "check", "study.yaml"]
            ours = cpu(resource.RUSAGE_CHILDREN, lambda: subprocess.run(check, env=one_core, check=True, stdout=subprocess.DEVNULL))
            theirs = cpu(resource.RUSAGE_SELF, peer)
            print(f"{name:18} {1000 * ours:10.0f} {1000 * theirs:10.0f} {theirs / ours:6.1f}", flush=True)


main()
