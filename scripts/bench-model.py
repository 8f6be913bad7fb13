#!/usr/bin/env python3
"""Time log-densities with their gradients on a million rows, beside the same written out in NumPy.

Run it from the repository's root, with OMP_NUM_THREADS=1. The models are those of
BenchmarkLarge in pkg/model. NumPy is spared the constants and the checks of parameters.
"""

import re
import subprocess
import timeit

import numpy as np

ROWS = 10**6
rng = np.random.default_rng(1)
t, y = rng.normal(size=ROWS), np.round(rng.random(ROWS))
a = b = c = d = e = f = g = h = s = 0.6
jacobian = np.empty((8, ROWS))


def peaks():
    u, w = (t - d) / e, (t - g) / h
    decay, first, second = np.exp(-b * t), np.exp(-u * u), np.exp(-w * w)
    return u, w, decay, first, second, a * decay + c * first + f * second


def peaks_gradient():
    u, w, decay, first, second, mean = peaks()
    r = y - mean
    p, q, v = r * decay, r * first * u, r * second * w
    return r @ r, p.sum(), p @ t, r @ first, q.sum(), q @ u, r @ second, v.sum(), v @ w


def peaks_transposed():
    u, w, jacobian[0], jacobian[2], jacobian[5], _ = peaks()
    np.multiply(jacobian[0], -a * t, out=jacobian[1])
    for row, z, factor in (2, u, 2 * c / e), (5, w, 2 * f / h):
        np.multiply(jacobian[row] * z, factor, out=jacobian[row + 1])
        np.multiply(jacobian[row + 1], z, out=jacobian[row + 2])


def logistic_gradient():
    z = a + b * t
    odds = np.exp(z)
    r = y - odds / (1 + odds)
    return y @ z - np.log1p(odds).sum(), r.sum(), r @ t


def poisson_gradient():
    growth = np.exp(b * t)
    return growth.sum(), growth @ t


def student_gradient():
    z = (y - a - b * t) / s
    w = z * z / 4
    r = z / (1 + w)
    return np.log1p(w).sum(), r.sum(), r @ t, r @ z


def line_gradient():
    r = y - a - b * t
    return r @ r, r.sum(), r @ t


def main():
    command = "go test ./pkg/model -run ^$ -bench Large//(gradient|transposed) -benchtime 20x -count 3 -cpu 1"
    output = subprocess.run(command.split(), check=True, capture_output=True, text=True).stdout
    print(f"{'':20} {'bip ms':>8} {'NumPy ms':>9} {'ratio':>6}")
    for peer in peaks_gradient, peaks_transposed, logistic_gradient, poisson_gradient, student_gradient, line_gradient:
        name = peer.__name__.replace("_", "/")
        ours = min(map(float, re.findall(rf"Large/{name}\s+\d+\s+([\d.]+) ns", output))) / 1e6
        theirs = min(timeit.repeat(peer, number=20, repeat=3)) / 20 * 1e3
        print(f"{name:20} {ours:8.2f} {theirs:9.2f} {theirs / ours:6.1f}")


if __name__ == "__main__":
    main()
