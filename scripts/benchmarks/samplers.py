"""Samplers beside CUQIpy, on the models and data of peer_cuqipy.py.

Both sides count the least bulk ESS of any unknown, and CUQIpy's time is scaled to bip's ESS. bip's is
that of the whole process, with warm-up and summaries; CUQIpy's leaves out its imports and summaries.
"""
import importlib
import sys
import warnings
from functools import partial

import numpy as np

from .measure import Cost, require
from .studies import POSITIVE, write
from .table import RUN, Row

DRAWS = 20_000


def cuqipy(bench):
    sys.dont_write_bytecode = True  # in the peers' folder
    sys.path.append(str(bench.given("peers")))
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        return importlib.import_module("peer_cuqipy")


def deblurring(peer):
    return "deblurring with two unknown precisions", "130 unknowns", {
        "unknowns": {"d": POSITIVE, "s": POSITIVE, "x": {"size": peer.N}},
        "models": {"B": {"matrix": peer.blur(4)}},
        "data": {"y": peer.line()[1]},
        "likelihood": "y ~ normal(B(x), 1/sqrt(s))",
        "prior": {"x": "gmrf(d)", "d": "gamma(1, 1e-4)", "s": "gamma(1, 1e-4)"},
    }


def conductivity(peer):
    t, j = (np.arange(64) + 0.5) / 64, np.arange(1, 9)
    return "conductivity", "8 unknowns", {
        "unknowns": {"x": {"size": 8}},
        "models": {"basis": {"matrix": np.sqrt(2) * np.cos(np.pi * np.outer(t, j)) / j}},
        "data": {"t": t, "seen": list(range(3, 60, 4)), "y": peer.poisson()[1]},
        "define": {"r": "exp(-basis(x))", "u": "10/64 * cumsum((dot(t, r)/sum(r) - t) * r)"},
        "likelihood": f"y ~ normal(u[seen], {peer.SD})",
        "prior": {"x": "normal(0, 1)"},
    }


def sample(problem, method, case, least, bench):
    peer = cuqipy(bench)
    work, size, study = problem(peer)
    ours = bench.median(bench.bipctl, write(bench, method, study | {"analyses": {"posterior": {"method": method, "draws": DRAWS}}}))
    found = ours.answer["posterior"]
    row = Row(f"{work}, {method}, {found['ess']:,.0f} effective draws", size, RUN, ours)
    if case:
        cpu, chain = peer.run(case, 1)
        ess, mean = peer.summary(case, cpu, chain)["min_ess"], np.array(found["mean"]["x"])
        standard_errors = np.abs(chain[-len(mean):].mean(axis=1) - mean) / found["sd"]["x"] * np.sqrt(ess)
        require(ess < 20 or standard_errors.max() < 5, "the posterior means differ")
        row.peer, row.theirs, row.least = f"CUQIpy (case {case}), after its imports", Cost(cpu * found["ess"] / ess), least
    yield row


CASES = {
    "gibbs": partial(sample, deblurring, "gibbs", "b", 200),
    "nuts": partial(sample, conductivity, "nuts", "d-nuts", 100),
    "pcn": partial(sample, conductivity, "pcn", "d-pcn", 100),
    **{method: partial(sample, conductivity, method, None, 0) for method in ("metropolis", "smc")},
}
