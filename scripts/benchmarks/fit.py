"""Fits by each method. A peer finds the estimate, and its standard errors wherever bip gives them.

`bipctl` also gives singular values and residuals, which neither the library call nor the peer does.
"""
from functools import partial

import numpy as np
from scipy import signal, sparse, special

from .case import POSITIVE, Case, Job, Peers, agree
from .measure import require
from .signals import bell, generator, noisy, profile, smoothing
from .table import DENSE, QR, TWICE


def peak(rows, method="least_squares"):
    t, start = np.linspace(0, 10, rows), [1, 4.5, 1, 2, 1]
    study = {"unknowns": {name: {"start": value} for name, value in zip("amwbk", start)}, "analyses": {"fit": {"method": method}},
             "data": {"t": t, "y": noisy(2 * np.exp(-0.5 * ((t - 5) / 0.6) ** 2) + 3 * np.exp(-0.4 * t), 0.05)},
             "likelihood": f"y ~ normal(a*exp(-((t - m)/w)^2/2) + b*exp(-k*t){', 0.05' * (method == 'map')})"}
    if method == "map":
        study["prior"] = {name: f"normal({value}, 1)" for name, value in zip("amwbk", start)}
    return Job(study, {"start": start})


def logistic(rows):
    random = generator(rows)
    p, q, r = random.standard_normal((3, rows))
    y = 1.0 * (random.random(rows) < special.expit(0.3 + p - 2 * q + 0.5 * r))
    return Job({"unknowns": dict.fromkeys("abcd", {"start": 0}), "data": {"y": y, "p": p, "q": q, "r": r},
                "likelihood": "y ~ bernoulli(logistic(a + b*p + c*q + d*r))", "analyses": ["fit"]})


def linear(unknown, y, model, **options):
    """The peer is given the options too."""
    return Job({"unknowns": {"u": unknown}, "models": {"G": model}, "data": {"y": y}, "likelihood": "y ~ normal(G(u))", "analyses": {"fit": options}}, options)


def regression(a, **unknown):
    return linear({"size": a.shape[1], **unknown}, noisy(a @ generator(1).standard_normal(a.shape[1]), 0.1), {"matrix": a})


def dense(rows, columns, **unknown):
    return regression(generator(rows).standard_normal((rows, columns)), **unknown)


def scattered(columns):
    random = generator(columns)
    return regression(sparse.random_array((4 * columns, columns), density=8 / columns, format="csr", rng=random, data_sampler=random.standard_normal))


def constrained(count):
    job, walls = dense(100, 20), generator(count).standard_normal((count, 20))
    job.study["data"] |= {f"w{i}": wall.tolist() for i, wall in enumerate(walls)}
    job.study["constraints"] = {f"c{i}": f"dot(w{i}, u) <= 1" for i in range(count)}
    return Job(job.study, {"walls": walls.tolist()})


def ill_posed(columns, **options):
    a = smoothing(2 * columns, columns)
    return linear({"size": columns}, noisy(a @ profile(columns), 0.01), {"matrix": a}, **options)


def deblur(pixels, **unknown):
    side = round(pixels**0.5)
    grid, kernel = np.linspace(-1, 1, side), np.outer(bell(2, 6), bell(2, 6))
    y = noisy(signal.fftconvolve(1.0 * (grid[:, None] ** 2 + grid**2 < 0.4), kernel, "same"), 0.02)
    return linear({"size": [side, side], **unknown}, y, {"convolution": kernel}, method="tikhonov", alpha=0.01, order=1)


def same_fit(result, answer):
    fit = result["fit"]
    require(fit["converged"], "the fit did not converge")
    agree([np.hstack(list(fit[part].values())) for part in ("estimate", "std_error")[:len(answer)]], answer, 1e-3)


def peers(*names, least=TWICE):
    return Peers([f"fits.{name}" for name in names], same_fit, least)


def by_unknowns(work, make, peers, time):
    return Case(f"fit: {work}", make, "unknowns", 20, 100, peers, time, memory=2)


CASES = {
    "curve": Case("fit: a curve of 5 unknowns", peak, "rows", 100, 100_000, peers("minpack")),
    "map": Case("fit: `map` of that curve", partial(peak, method="map"), "rows", 100, 10_000, peers("penalised_minpack")),
    "logistic": Case("fit: logistic, 4 unknowns", logistic, "rows", 200, 20_000, peers("bfgs", "lbfgs")),
    "tall": Case("fit: linear, 10 unknowns", partial(dense, columns=10), "rows", 100, 20_000, peers("lstsq", "gels", least=QR)),
    "linear": by_unknowns("linear, twice as many rows", lambda n: dense(2 * n, n), peers("lstsq", "gels", least=QR), 3),
    "non-negative": by_unknowns("the same, non-negative", lambda n: dense(2 * n, n, **POSITIVE), peers("nnls"), 3),
    "constrained": Case("fit: linear, 20 unknowns", constrained, "constraints", 2, 10, peers("slsqp"), time=2),
    "sparse": Case("fit: sparse, 8 entries a row", scattered, "unknowns", 500, 5000, peers("lsqr")),
    "gcv": by_unknowns("`tikhonov` by `gcv`", partial(ill_posed, method="tikhonov", alpha="gcv"), peers("gcv", least=DENSE), 3),
    "tsvd": by_unknowns("`tsvd`, rank 15", partial(ill_posed, method="tsvd", rank=15), peers("tsvd", "partial_svd", least=DENSE), 3),
    "landweber": by_unknowns("`landweber`, 300 steps", partial(ill_posed, method="landweber", iterations=300, step=0.4), peers("landweber"), 3),
    "kaczmarz": by_unknowns("`kaczmarz`, 10 sweeps", partial(ill_posed, method="kaczmarz", iterations=10), peers("kaczmarz"), 3),
    "cgls": by_unknowns("`cgls`, 10 steps", partial(ill_posed, method="cgls", iterations=10), peers("cgls"), 2),
    "image": Case("fit: `tikhonov` of an image", deblur, "pixels", 1024, 16_384, peers("deblur")),
    "positive-image": Case("fit: the same, non-negative", partial(deblur, **POSITIVE), "pixels", 1024, 6400, peers("deblur_positive")),
}
