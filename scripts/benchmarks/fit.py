"""Fits beside SciPy. Both sides find the estimate and its standard errors, or where a row says so the estimate alone.

`bipctl run` also gives singular values, so a process of the peer finds them too where the model is a dense matrix.
"""
from functools import partial

import numpy as np
from scipy import sparse, special

from . import peers
from .measure import require
from .studies import POSITIVE, against_scipy, bell, write
from .table import shape

# One dense factorisation is held to the target of the QR kernel.
FACTORISATION = 0.75


def compare(bench, name, work, size, ways, study, least=2, **options):
    def compared(result):
        fit = result["fit"]
        require(fit["converged"], "the fit did not converge")
        return [np.hstack(list((fit.get(part) or {"": []}).values())) for part in ("estimate", "std_error")] + [fit.get("condition_number")]

    path = write(bench, f"{name}-{size.split()[0].replace(',', '')}", study | {"analyses": {"fit": options}})
    return against_scipy(bench, work, size, path, ("pkg/fit", "Solve"), ways, compared, 1e-3, least)


def starts(names, values):
    return {name: {"start": value} for name, value in zip(names, values)}


def linear(unknown, y, **model):
    return {"unknowns": {"u": unknown}, "models": {"G": model}, "data": {"y": y}, "likelihood": "y ~ normal(G(u))"}


def observed(a, random):
    return a @ random.standard_normal(a.shape[1]) + 0.1 * random.standard_normal(a.shape[0])


def peak(rows, bench):
    t = np.linspace(0, 10, rows)
    y = peers.peak([2, 5, 0.6, 3, 0.4], t) + 0.05 * np.random.default_rng(rows).standard_normal(rows)
    study = {"unknowns": starts("amwbk", peers.PEAK_START), "data": {"t": t, "y": y}, "likelihood": "y ~ normal(a*exp(-((t - m)/w)^2/2) + b*exp(-k*t))"}
    return compare(bench, "peak", "curve fit, 5 unknowns", f"{rows:,} rows", [peers.minpack], study)


def logistic(rows, bench):
    random = np.random.default_rng(rows)
    p, q, r = random.standard_normal((3, rows))
    y = 1.0 * (random.random(rows) < special.expit(0.3 + p - 2 * q + 0.5 * r))
    study = {"unknowns": starts("abcd", [0] * 4), "data": {"y": y, "p": p, "q": q, "r": r}, "likelihood": "y ~ bernoulli(logistic(a + b*p + c*q + d*r))"}
    return compare(bench, "logistic", "logistic regression, 4 unknowns", f"{rows:,} rows", [peers.bfgs, peers.lbfgs], study)


def lstsq(rows, columns, bench):
    random = np.random.default_rng(rows)
    a = random.standard_normal((rows, columns))
    study = linear({"size": columns}, observed(a, random), matrix=a)
    return compare(bench, "lstsq", "linear least squares", shape(rows, columns), [peers.lstsq, peers.gels], study, FACTORISATION)


def nnls(rows, columns, bench):
    random = np.random.default_rng(rows)
    a = random.standard_normal((rows, columns))
    study = linear({"size": columns, **POSITIVE}, observed(a, random), matrix=a)
    return compare(bench, "nnls", "non-negative least squares", shape(rows, columns), [peers.nnls], study)


def lsqr(rows, columns, bench):
    random = np.random.default_rng(rows)
    a = sparse.random_array((rows, columns), density=8 / columns, format="csr", rng=random, data_sampler=random.standard_normal)
    study = linear({"size": columns}, observed(a, random), matrix=a)
    return compare(bench, "lsqr", "sparse least squares, estimate alone", shape(rows, columns), [peers.lsqr], study)


def deblur(side, positive, bench):
    grid, kernel = np.linspace(-1, 1, side), np.outer(bell(2, 6), bell(2, 6))
    y = peers.blur(1.0 * (grid[:, None] ** 2 + grid**2 < 0.4), kernel) + 0.02 * np.random.default_rng(side).standard_normal((side, side))
    study = linear({"size": [side, side], **(POSITIVE if positive else {})}, y, convolution=kernel)
    name, way = ("non-negative", peers.deblur_positive) if positive else ("plain", peers.deblur)
    return compare(bench, name, f"Tikhonov deblurring, {name}, estimate alone", shape(side, side), [way], study, method="tikhonov", alpha=peers.ALPHA, order=1)


CASES = {
    **{f"peak-{rows}": partial(peak, rows) for rows in (100, 10_000, 1_000_000)},
    **{f"logistic-{rows}": partial(logistic, rows) for rows in (200, 200_000)},
    **{f"lstsq-{m}x{n}": partial(lstsq, m, n) for m, n in ((100, 5), (200_000, 10), (2000, 1000))},
    **{f"nnls-{m}x{n}": partial(nnls, m, n) for m, n in ((60, 20), (400, 200), (2000, 1000))},
    "lsqr-200000x50000": partial(lsqr, 200_000, 50_000),
    **{f"tikhonov-{side}": partial(deblur, side, False) for side in (64, 512)},
    **{f"positive-{side}": partial(deblur, side, True) for side in (64, 256)},
}
