"""Posteriors by each method. A chain's peer is scaled to bip's effective draws, by the least bulk ESS of any unknown."""
from functools import partial

import numpy as np
from scipy import signal

from .case import POSITIVE, Case, Job, Peers, agree
from .measure import require
from .signals import bell, generator, noisy, profile, smoothing

SD, PRECISION = 0.01, 50.0


def gaussian(size, clean, model, **options):
    return Job({"unknowns": {"u": {"size": size}}, "models": {"G": model}, "data": {"y": noisy(clean, SD)}, "likelihood": f"y ~ normal(G(u), {SD})",
                "prior": {"u": f"gmrf({PRECISION})"}, "analyses": {"posterior": options}}, {"sd": SD, "precision": PRECISION, **options})


def dense(n, rows=0, **options):
    a = generator(n).standard_normal((rows or n, n)) / n
    return gaussian(n, a @ profile(n), {"matrix": a}, **options)


def image(pixels, draws, reach=8):
    n, kernel = round(pixels**0.5), np.outer(bell(2, reach), bell(2, reach))
    return gaussian([n, n], signal.fftconvolve(np.outer(profile(n), profile(n)), kernel, "same"), {"convolution": kernel}, method="rto", draws=draws)


def hierarchy(n):
    a = smoothing(n, n)
    job = gaussian(n, a @ profile(n), {"matrix": a}, method="gibbs", draws=4000)
    job.study |= {"unknowns": {"d": POSITIVE, "s": POSITIVE, "u": {"size": n}}, "likelihood": "y ~ normal(G(u), 1/sqrt(s))",
                  "prior": {"u": "gmrf(d)", "d": "gamma(1, 1e-4)", "s": "gamma(1, 1e-4)"}}
    return job


def decay(rows, unknowns):
    """The noise grows with the rows, so that every size has as much to tell."""
    t, sd, prior = np.linspace(0, 3, rows), 0.1 * rows**0.5, {"a": "normal(2, 0.5)", "k": "normal(1, 0.3)"}
    return Job({"unknowns": dict.fromkeys(unknowns, {}), "data": {"t": t, "y": noisy(2 * np.exp(-t), sd)} | ({} if "a" in unknowns else {"a": 2}),
                "likelihood": f"y ~ student(4, a*exp(-k*t), {sd})", "prior": {name: prior[name] for name in unknowns},
                "analyses": {"posterior": {"method": "quadrature"}}}, {"sd": sd})


def saturating(method, rows=60, unknowns=8, draws=4000):
    """The unknowns are the coefficients of a series of cosines, which is seen through tanh."""
    j, sd = np.arange(1, unknowns + 1), 0.03 * rows**0.5
    a = np.cos(np.pi * np.outer(np.linspace(0, 1, rows), j - 1)) / j / 2
    y = noisy(np.tanh(a @ generator(1).standard_normal(unknowns)), sd)
    return Job({"unknowns": {"u": {"size": unknowns}}, "models": {"G": {"matrix": a}}, "data": {"y": y}, "likelihood": f"y ~ normal(tanh(G(u)), {sd})",
                "prior": {"u": "normal(0, 1)"}, "analyses": {"posterior": {"method": method, "draws": draws}}}, {"sd": sd})


def moments(result):
    return [np.hstack(list(result["posterior"][part].values())) for part in ("mean", "sd")]


def same_moments(result, answer):
    agree([*moments(result), result["posterior"]["log_evidence"]], answer, 1e-5)


def same_marginals(result, answer):
    agree([*moments(result), list(result["posterior"]["median"].values())], answer, 1e-5)


def same_draws(result, answer):
    """The means are solved for, and the sds come from the draws."""
    mean, sd = moments(result)
    agree([mean], answer, 1e-3)
    agree([sd.mean()], [np.mean(answer[1])], 0.05)


def same_chain(result, answer):
    import arviz  # slow, and not for --list

    chain, (mean, sd) = np.array(answer), moments(result)
    theirs, ours = min(float(arviz.ess(row)) for row in chain), result["posterior"]["ess"]
    errors = np.abs(chain.mean(axis=1) - mean[:len(chain)]) / sd[:len(chain)] / np.sqrt(1 / theirs + 1 / ours)
    require(errors.max() < 5, f"the means differ by {errors.max():.1f} standard errors")
    return ours / theirs


def sampler(method, axis, small, usual, *names, **orders):
    peers = Peers(list(names), same_chain) if names else None
    return Case(f"posterior: `{method}`, nonlinear", lambda size: saturating(method, **{axis: size}), axis, small, usual, peers, **orders)


CASES = {
    "exact": Case("posterior: `exact`", dense, "unknowns", 20, 200, Peers(["gaussian.exact"], same_moments, 1), time=3, memory=2),
    "exact-rows": Case("posterior: `exact`, 50 unknowns", partial(dense, 50), "rows", 100, 5000, Peers(["gaussian.exact"], same_moments, 1)),
    "cholesky": Case("posterior: `cholesky`, 100 unknowns", lambda draws: dense(100, method="cholesky", draws=draws), "draws", 1000, 10_000,
                     Peers(["gaussian.cholesky"], same_draws)),
    "rto-image": Case("posterior: `rto`, 20 draws of an image", partial(image, draws=20), "pixels", 1024, 4096, Peers(["gaussian.rto"], same_draws)),
    "quadrature-line": Case("posterior: `quadrature`, 1 unknown", partial(decay, unknowns="k"), "rows", 20, 1000, Peers(["nonlinear.line_grid"], same_marginals)),
    "quadrature-plane": Case("posterior: `quadrature`, 2 unknowns", partial(decay, unknowns="ak"), "rows", 20, 200, Peers(["nonlinear.plane_grid"], same_marginals)),
    "gibbs": Case("posterior: `gibbs`, two precisions", hierarchy, "unknowns", 20, 100, Peers(["gaussian.gibbs"], same_chain), time=3, memory=2),
    "nuts-rows": sampler("nuts", "rows", 30, 300, "cuqipy.nuts", "nonlinear.metropolis"),
    "nuts-unknowns": sampler("nuts", "unknowns", 4, 20, "cuqipy.nuts", time=1.25),
    "metropolis": sampler("metropolis", "draws", 2000, 20_000, "cuqipy.mh", "nonlinear.metropolis"),
    "pcn": sampler("pcn", "unknowns", 4, 20, "cuqipy.pcn", "nonlinear.pcn"),
    "rto": sampler("rto", "rows", 20, 60, "nonlinear.metropolis"),
    "smc": sampler("smc", "draws", 1000, 2000),
}
