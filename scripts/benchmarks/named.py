"""Studies of one size, with targets of their own. Most are acceptance studies, beside the scripts in --peers."""
import importlib
import math
import sys
import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np

from . import ways
from .case import POSITIVE, Peers, compare, through, write
from .measure import Cost, require
from .posterior import dense, gaussian, image
from .signals import bell, profile
from .table import LIBRARY, RUN, SUBMIT, TWICE, Cell, Limit, Line, shape, under

CUQIPY = "CUQIpy after its imports"


@cache
def script(bench, name, case):
    return bench.median(bench.script, f"peer_{name}.py", case)


def inner(bench, name, case):
    """Returns the CPU time that a peer's script gives for its work, after its imports."""
    return Cost(script(bench, name, case).answer["cpu_s"])


def solve(bench, case):
    study = bench.given("cases") / "bounds" / f"{case}.yaml"
    library, run = bench.turns(partial(ways.library, bench, study), partial(ways.run, bench, study))
    (bounds,) = run.answer["bounds"].values()
    require(bounds["status"] == "certified", "the bounds are not certified")
    return library, run, bounds


def certified(case, bench):
    """bip finds and proves both bounds. HiGHS finds both and mystic the upper, and neither proves."""
    (library, run, bounds), highs = solve(bench, case), script(bench, "highs", case)
    for side in "lower", "upper":
        theirs, ours = highs.answer[side], bounds[side]["value"]
        require(math.isclose(theirs, ours, rel_tol=1e-4, abs_tol=1e-9), f"HiGHS gives {theirs}, and bip {ours}")
    yield Line(f"bounds: {case}", "", {LIBRARY: Cell(library, inner(bench, "highs", case), 20), RUN: Cell(run, highs, 3, [under(run, 60)])}, "HiGHS")
    yield Line(f"bounds: {case}", "", {LIBRARY: Cell(library, inner(bench, "mystic", case), 500)}, "mystic, upper bound")


def larger(case, size, bench):
    library, run, _ = solve(bench, case)
    yield Line(f"bounds: {case}", size, {LIBRARY: Cell(library, inner(bench, "highs", "normal-mean"), 1 / 4), RUN: Cell(run, limits=[under(run, 60)])},
               "HiGHS on normal-mean")


def hypervelocity(bench):
    """The upper bound with its outer bound, as a mean over seeds."""
    ours, known = bench.library("pkg/robust/product", "Hypervelocity", repeats=50), 0.378970530369
    evaluations, upper = ours.answer["most-evaluations"], ours.answer["least-upper-billionths"] / 1e9
    require(abs(upper / known - 1) < 1e-5, f"some seed finds only {upper}")
    cell = Cell(ours, inner(bench, "mystic", "hypervelocity"), 500, [Limit("30,000 evaluations", evaluations / 30_000)])
    yield Line(f"bounds: hypervelocity, upper, in at most {evaluations:,.0f} evaluations", "3 unknowns", {LIBRARY: cell}, "mystic")


def ten(bench):
    names = [f"x{i}" for i in range(10)]
    constraints = {"apart": f"independent({', '.join(names)})"}
    for x in names:
        constraints |= {f"mean_{x}": f"E[{x}] = 0.5", f"spread_{x}": f"Var[{x}] = 0.05"}
    study = write(bench, "ten", {"unknowns": dict.fromkeys(names, {"range": [0, 1]}), "constraints": constraints,
                                 "quantities": {"q": f"P[{' + '.join(names)} >= 7]"}})
    yield Line("bounds: the tail of an `independent` sum, two moments each", "10 unknowns", {RUN: Cell(ways.run(bench, study))})


def classes(bench):
    """The slowest acceptance study of a class, against mystic's time for the simplest class."""
    studies = [study for group in ("classes", "insight") for study in (bench.given("cases") / group).glob("*.yaml")]
    costs = {study.stem: bench.median(ways.run, bench, study) for study in studies}
    slowest = max(costs, key=lambda name: costs[name].cpu)
    yield Line(f"bounds: {slowest}, the slowest of {len(costs)}", "", {RUN: Cell(costs[slowest], inner(bench, "mystic", "normal-mean"), 1)}, "mystic on normal-mean")


def precisions(bench):
    job = dense(1000)
    study = write(bench, "precisions", job.study)
    cells = {LIBRARY: Cell(bench.library("pkg/linear", "Precisions", f"-study={study}"))}
    peer = compare(bench, study.parent, job.given, Peers(["gaussian.precisions"], lambda *_: None, least=5), cells)
    yield Line("evidence and means at 100 prior precisions", "1,000 unknowns", cells, peer)


def against(cells, theirs, least):
    """The target is for the library and `bipctl run`."""
    return {way: replace(cell, theirs=theirs, least=TWICE if way == SUBMIT else least) for way, cell in cells.items()}


def line(bench):
    """bip's draws are independent, so each is an effective one."""
    draws, kernel = 20_000, bell(4, 34)
    study = write(bench, "line", gaussian(128, np.convolve(profile(128), kernel, "same"), {"convolution": kernel}, method="rto", draws=draws).study)
    theirs = inner(bench, "cuqipy", "a").times(draws / script(bench, "cuqipy", "a").answer["min_ess"])
    yield Line(f"posterior: `rto` (case a), {draws:,} effective draws", "128 unknowns", against(through(bench, study), theirs, 1000), f"{CUQIPY}, scaled")


def square(bench):
    draws = script(bench, "cuqipy", "c").answer["draws"]
    study = write(bench, "square", image(128**2, draws, reach=17).study)
    yield Line(f"posterior: `rto` (case c), {draws} draws", shape(128, 128), against(through(bench, study), inner(bench, "cuqipy", "c"), 10), CUQIPY)


def large(bench):
    ours = ways.run(bench, write(bench, "large", image(512**2, 100, reach=17).study))
    yield Line("posterior: `rto`, 100 draws", shape(512, 512), {RUN: Cell(ours, limits=[under(ours, 1000)])})


def tomography(bench):
    job = gaussian([128, 128], np.zeros((20, 182)), {"radon": {"angles": list(range(0, 180, 9)), "detectors": 182}})
    ours = ways.run(bench, write(bench, "tomography", job.study))
    yield Line(f"posterior: `{ours.answer['posterior']['method']}`, tomography from 20 angles", shape(128, 128), {RUN: Cell(ours)})


def deblurring(peer):
    return "130 unknowns", {
        "unknowns": {"d": POSITIVE, "s": POSITIVE, "x": {"size": peer.N}},
        "models": {"B": {"matrix": peer.blur(4)}},
        "data": {"y": peer.line()[1]},
        "likelihood": "y ~ normal(B(x), 1/sqrt(s))",
        "prior": {"x": "gmrf(d)", "d": "gamma(1, 1e-4)", "s": "gamma(1, 1e-4)"},
    }


def conductivity(peer):
    t, j = (np.arange(64) + 0.5) / 64, np.arange(1, 9)
    return "8 unknowns", {
        "unknowns": {"x": {"size": 8}},
        "models": {"basis": {"matrix": np.sqrt(2) * np.cos(np.pi * np.outer(t, j)) / j}},
        "data": {"t": t, "seen": list(range(3, 60, 4)), "y": peer.poisson()[1]},
        "define": {"r": "exp(-basis(x))", "u": "10/64 * cumsum((dot(t, r)/sum(r) - t) * r)"},
        "likelihood": f"y ~ normal(u[seen], {peer.SD})",
        "prior": {"x": "normal(0, 1)"},
    }


def chain(problem, method, case, least, bench):
    """The study takes its model and data from the peer's script, whose time is scaled to bip's least bulk ESS."""
    sys.dont_write_bytecode = True  # in the peers' folder
    sys.path.append(str(bench.given("peers")))
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        size, study = problem(importlib.import_module("peer_cuqipy"))
    cells = through(bench, write(bench, method, study | {"analyses": {"posterior": {"method": method, "draws": 20_000}}}))
    ess = cells[RUN].ours.answer["posterior"]["ess"]
    theirs = inner(bench, "cuqipy", case).times(ess / script(bench, "cuqipy", case).answer["min_ess"])
    yield Line(f"posterior: `{method}` (case {case}), {ess:,.0f} effective draws", size, against(cells, theirs, least), f"{CUQIPY}, scaled")


CASES = {
    **{case: partial(certified, case) for case in ("six-sigma", "normal-mean", "six-moments")},
    "o-rings": partial(larger, "o-rings", "23 rows"),
    "many-observations": partial(larger, "many-observations", "2,000 rows"),
    "hypervelocity": hypervelocity, "ten": ten, "classes": classes, "precisions": precisions,
    "case-a": line, "case-b": partial(chain, deblurring, "gibbs", "b", 200), "case-c": square, "case-d": partial(chain, conductivity, "nuts", "d-nuts", 100),
    "image-512": large, "tomography": tomography,
}
