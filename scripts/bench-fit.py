#!/usr/bin/env python3
"""Times fits beside SciPy, on one core, in one run.

  library  BenchmarkSolve of pkg/fit, from a compiled study to its estimate and standard errors
  bipctl   work.seconds of `bipctl run` on an empty store, which also compiles and gives all diagnostics
  SciPy    the fastest of its usual ways, with exact derivatives, and no standard errors

The estimates must agree. It exits with 1 if the library misses twice SciPy's speed, except where the
work is one dense factorisation. Run it with a Python that has SciPy. Arguments pick cases by name.
"""
import os

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "GOMAXPROCS": "1"}

import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import io, linalg, ndimage, optimize, sparse, special
from scipy.sparse.linalg import LinearOperator, lsqr

ROOT = Path(__file__).resolve().parent.parent
ROUNDS, TARGET = 3, 2
RANDOM = np.random.default_rng(1)
POSITIVE = {"range": [0, "inf"]}


@dataclass
class Case:
    unknowns: dict
    likelihood: str
    data: dict
    peers: list
    model: dict | None = None
    options: dict = field(default_factory=dict)
    one_factorisation: bool = False


def starts(**values):
    return {name: {"start": value} for name, value in values.items()}


def peak(rows):
    t = np.linspace(0, 10, rows)

    def bump(p):
        return np.exp(-0.5 * ((t - p[1]) / p[2]) ** 2)

    def curve(p):
        return p[0] * bump(p) + p[3] * np.exp(-p[4] * t)

    def slopes(p):
        g, z, e = bump(p), (t - p[1]) / p[2], np.exp(-p[4] * t)
        return np.stack([g, p[0] * g * z / p[2], p[0] * g * z * z / p[2], e, -p[3] * t * e])

    y, start = curve([2, 5, 0.6, 3, 0.4]) + 0.05 * RANDOM.standard_normal(rows), [1, 4.5, 1, 2, 1]
    peers = [lambda: optimize.leastsq(lambda p: curve(p) - y, start, Dfun=slopes, col_deriv=True)[0]]  # what curve_fit calls
    return Case(starts(**dict(zip("amwbk", start))), "y ~ normal(a*exp(-((t - m)/w)^2/2) + b*exp(-k*t))", {"t": t, "y": y}, peers)


def logistic(rows):
    x = np.c_[np.ones(rows), RANDOM.standard_normal((rows, 3))]
    y = 1.0 * (RANDOM.random(rows) < special.expit(x @ [0.3, 1, -2, 0.5]))

    def loss(p):
        z = x @ p
        return np.sum(np.logaddexp(0, z) - y * z), x.T @ (special.expit(z) - y)

    peers = [lambda m=m: optimize.minimize(loss, np.zeros(4), jac=True, method=m).x for m in ("BFGS", "L-BFGS-B")]
    return Case(starts(a=0, b=0, c=0, d=0), "y ~ bernoulli(logistic(a + b*p + c*q + d*r))", dict(y=y, p=x[:, 1], q=x[:, 2], r=x[:, 3]), peers)


def dense(rows, columns, positive=False):
    a = RANDOM.standard_normal((rows, columns))
    y = a @ RANDOM.standard_normal(columns) + 0.1 * RANDOM.standard_normal(rows)
    peers = [lambda: np.linalg.lstsq(a, y)[0], lambda: linalg.lstsq(a, y, lapack_driver="gelsy", check_finite=False)[0]]
    if positive:
        peers = [lambda: optimize.nnls(a, y)[0]]
    return Case({"u": {"size": columns, **(POSITIVE if positive else {})}}, "y ~ normal(G(u))", {"y": y}, peers, {"matrix": a}, one_factorisation=not positive)


def scattered(rows, columns):
    a = sparse.random_array((rows, columns), density=8 / columns, format="csr", rng=RANDOM, data_sampler=RANDOM.standard_normal)
    y = a @ RANDOM.standard_normal(columns) + 0.1 * RANDOM.standard_normal(rows)
    return Case({"u": {"size": columns}}, "y ~ normal(G(u))", {"y": y}, [lambda: lsqr(a, y, atol=1e-10, btol=1e-10)[0]], {"matrix": a})


def deblur(side, positive=False):
    alpha, grid, line = 0.01, np.linspace(-1, 1, side), np.exp(-0.5 * (np.arange(-6, 7) / 2) ** 2)
    line /= line.sum()

    def blur(u):
        return ndimage.convolve1d(ndimage.convolve1d(u.reshape(side, side), line, 0, mode="constant"), line, 1, mode="constant").ravel()

    def roughness(u):
        u = u.reshape(side, side)
        return np.r_[np.diff(u, axis=1).ravel(), np.diff(u, axis=0).ravel()] * alpha**0.5

    def back(r):
        across, down = r[n:2 * n - side].reshape(side, -1), r[2 * n - side:].reshape(-1, side)
        return blur(r[:n]) - alpha**0.5 * (np.diff(across, axis=1, prepend=0, append=0) + np.diff(down, axis=0, prepend=0, append=0)).ravel()

    def loss(u):
        r = np.r_[blur(u) - y, roughness(u)]
        return r @ r / 2, back(r)

    n = side * side
    y = blur(1.0 * (grid[:, None] ** 2 + grid**2 < 0.4)) + 0.02 * RANDOM.standard_normal(n)
    stack = LinearOperator((3 * n - 2 * side, n), lambda u: np.r_[blur(u), roughness(u)], back, dtype=float)
    peers = [lambda: lsqr(stack, np.r_[y, np.zeros(2 * n - 2 * side)], atol=1e-10, btol=1e-10)[0]]
    if positive:
        peers = [lambda: optimize.minimize(loss, np.zeros(n), jac=True, method="L-BFGS-B", bounds=optimize.Bounds(0), options={"ftol": 1e-13, "gtol": 1e-9}).x]
    return Case({"u": {"size": [side, side], **(POSITIVE if positive else {})}}, "y ~ normal(G(u))", {"y": y.reshape(side, side)}, peers,
                {"convolution": np.outer(line, line)}, {"method": "tikhonov", "alpha": alpha, "order": 1})


CASES = {
    "peak-100": lambda: peak(100), "peak-10000": lambda: peak(10_000), "peak-1000000": lambda: peak(1_000_000),
    "logistic-200": lambda: logistic(200), "logistic-200000": lambda: logistic(200_000),
    "lstsq-100x5": lambda: dense(100, 5), "lstsq-200000x10": lambda: dense(200_000, 10), "lstsq-2000x1000": lambda: dense(2000, 1000),
    "nnls-60x20": lambda: dense(60, 20, True), "nnls-400x200": lambda: dense(400, 200, True), "nnls-2000x1000": lambda: dense(2000, 1000, True),
    "lsqr-200000x50000": lambda: scattered(200_000, 50_000),
    "tikhonov-64": lambda: deblur(64), "tikhonov-512": lambda: deblur(512), "positive-64": lambda: deblur(64, True), "positive-256": lambda: deblur(256, True),
}


def write(folder, name, case):
    def saved(key, value):
        if sparse.issparse(value):
            io.mmwrite(folder / f"{name}-{key}.mtx", value)
            return f"{name}-{key}.mtx"
        np.save(folder / f"{name}-{key}.npy", np.ascontiguousarray(value))
        return f"{name}-{key}.npy"

    study = {"unknowns": case.unknowns, "data": {key: saved(key, value) for key, value in case.data.items()}, "likelihood": case.likelihood, "analyses": {"fit": case.options}}
    if case.model:
        study["models"] = {"G": {key: saved(key, value) for key, value in case.model.items()}}
    (folder / f"{name}.yaml").write_text(json.dumps(study))
    return folder / f"{name}.yaml"


def timed(peer):
    """Returns the least time of a call, in at least ROUNDS calls and 0.3 s, and its answer."""
    seconds = []
    while len(seconds) < ROUNDS or sum(seconds) < 0.3:
        start = time.perf_counter()
        answer = peer()
        seconds.append(time.perf_counter() - start)
    return min(seconds), answer


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=ROOT).stdout


def main():
    missed = False
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        output("go", "build", "-o", folder / "bipctl", "./cmd/bipctl")
        output("go", "test", "-c", "-o", folder / "fit.test", "./pkg/fit")
        print(f"{'ms':20}{'SciPy':>10}{'library':>10}{'ratio':>7}{'bipctl':>10}{'ratio':>7}{'differ':>8}")
        for name, make in CASES.items():
            if sys.argv[1:] and not name.startswith(tuple(sys.argv[1:])):
                continue
            case = make()
            study = write(folder, name, case)
            peer, answer = min(map(timed, case.peers), key=lambda pair: pair[0])
            lines = output(folder / "fit.test", "-test.run=^$", "-test.bench=Solve", "-test.benchtime=0.1s", f"-test.count={ROUNDS}", f"-study={study}")
            library = min(map(float, re.findall(r"([\d.]+) ns/op", lines))) / 1e9
            result = json.loads(output(folder / "bipctl", "run", study, "--json", "--store", folder / name))
            estimate, whole = np.hstack(list(result["fit"]["estimate"].values())), result["work"]["seconds"]
            differ = np.max(np.abs(estimate - answer)) / np.max(np.abs(answer))
            fault = "  WRONG" if not (differ < 1e-3 and result["fit"]["converged"]) else "  MISSED" if peer < TARGET * library and not case.one_factorisation else ""
            missed |= bool(fault)
            print(f"{name:20}{peer * 1e3:10.3f}{library * 1e3:10.3f}{peer / library:7.1f}{whole * 1e3:10.3f}{peer / whole:7.1f}{differ:8.0e}{fault}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
