"""Log-densities and their derivatives, beside the same written out in NumPy.

The models are those of BenchmarkLarge in pkg/model. NumPy is spared the constants and the checks of parameters.
"""
from functools import partial

import numpy as np

from .measure import call
from .table import single

ROWS = 10**6
a = b = c = d = e = f = g = h = s = 0.6


def peaks(t):
    u, w = (t - d) / e, (t - g) / h
    decay, first, second = np.exp(-b * t), np.exp(-u * u), np.exp(-w * w)
    return u, w, decay, first, second, a * decay + c * first + f * second


def peaks_gradient(t, y):
    u, w, decay, first, second, mean = peaks(t)
    r = y - mean
    p, q, v = r * decay, r * first * u, r * second * w
    return r @ r, p.sum(), p @ t, r @ first, q.sum(), q @ u, r @ second, v.sum(), v @ w


def peaks_jacobian(jacobian, t, _):
    u, w, jacobian[0], jacobian[2], jacobian[5], _ = peaks(t)
    np.multiply(jacobian[0], -a * t, out=jacobian[1])
    for row, z, factor in (2, u, 2 * c / e), (5, w, 2 * f / h):
        np.multiply(jacobian[row] * z, factor, out=jacobian[row + 1])
        np.multiply(jacobian[row + 1], z, out=jacobian[row + 2])


def logistic_gradient(t, y):
    z = a + b * t
    odds = np.exp(z)
    r = y - odds / (1 + odds)
    return y @ z - np.log1p(odds).sum(), r.sum(), r @ t


def poisson_gradient(t, _):
    growth = np.exp(b * t)
    return growth.sum(), growth @ t


def student_gradient(t, y):
    z = (y - a - b * t) / s
    w = z * z / 4
    r = z / (1 + w)
    return np.log1p(w).sum(), r.sum(), r @ t, r @ z


def line_gradient(t, y):
    r = y - a - b * t
    return r @ r, r.sum(), r @ t


def compare(benchmark, work, peer, bench):
    random = np.random.default_rng(1)
    t, y = random.normal(size=ROWS), np.round(random.random(ROWS))
    ours, theirs = bench.turns(partial(bench.library, "pkg/model", f"Large/{benchmark}"), partial(call, peer, t, y))
    yield single(work, f"{ROWS:,} rows", ours, "NumPy", theirs)


GRADIENTS = {"peaks": peaks_gradient, "logistic": logistic_gradient, "poisson": poisson_gradient, "student": student_gradient, "line": line_gradient}
CASES = {
    **{name: partial(compare, f"{name}/gradient", f"log-density and gradient: {name}", peer) for name, peer in GRADIENTS.items()},
    "jacobian": partial(compare, "peaks/transposed", "Jacobian: peaks", partial(peaks_jacobian, np.empty((8, ROWS)))),
}
