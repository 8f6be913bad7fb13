"""Both bounds over each class of priors. The noise grows with the rows, so that every size has as much to tell."""
import sys
from functools import partial
from math import inf

import numpy as np
from scipy import special

from .case import Case, Job, Peers, agree
from .measure import require
from .signals import generator

FORMS = {"power": "E[x^{}]", "wave": "E[cos({}*x)]", "below": "P[x <= {}]"}
# A moment is its form, the number in that, and its limits.
MEAN, SQUARE = ("power", 1, 0.4, 0.4), ("power", 2, -inf, 1.7)
PRIOR = {"x": "normal(0.4, 1)"}
# A peer solves so many points of a sweep.
SAMPLE = 5


def text(form, k, low, high):
    moment = FORMS[form].format(k)
    return f"{moment} = {low}" if low == high else f"{low} <= " * (low > -inf) + f"{moment} <= {high}"


def noise(rows):
    e = generator(rows).standard_t(4, rows)
    return np.sqrt(rows) * (e - e.mean())


def scalar(rows, moments=(MEAN, SQUARE), *more, quantity="E[x]", mean="x", **sections):
    constraints = [text(*moment) for moment in moments] + list(more)
    return Job({"unknowns": {"x": {"range": [-3, 5]}}, "data": {"y": 1.3 + noise(rows)}, "likelihood": f"y ~ student(4, {mean}, {rows**0.5})",
                "constraints": {f"c{i}": constraint for i, constraint in enumerate(constraints)}, "quantities": {"q": quantity},
                "analyses": ["bounds"], **sections}, {"moments": moments})


def waves(count):
    """Returns limits around the characteristic function of a normal distribution."""
    k = np.round(np.linspace(0.5, 4, count - 1), 3)
    return [MEAN, *(("wave", k, round(v - 0.05, 4), round(v + 0.05, 4)) for k, v in zip(k, np.cos(0.4 * k) * np.exp(-k * k / 2)))]


def probabilities(count):
    """Returns limits around the distribution function of a normal distribution."""
    k = np.round(np.linspace(-1, 2, count - 1), 3)
    return [MEAN, *(("below", k, round(p - 0.04, 4), round(p + 0.04, 4)) for k, p in zip(k, special.ndtr(k - 0.4)))]


def free_mean(rows):
    job = scalar(rows, [], "0.1 <= E[x] <= 0.9", "Var[x] <= 0.8")
    return Job(job.study, {"moments": [MEAN, SQUARE]})


def integrated(rows):
    return scalar(rows, mean="x + bias", unknowns={"x": {"range": [-3, 5]}, "bias": {}}, prior={"bias": "normal(0, 0.3)"})


def sweep(points):
    spreads = np.linspace(0.5, 3, points).tolist()
    job = scalar(30, [MEAN], "E[x^2] <= spread", sweep={"spread": {"from": 0.5, "to": 3, "count": points}})
    return Job(job.study, {"moments": [MEAN, SQUARE], "spreads": spreads[::points // SAMPLE]})


def line(*constraints, rows):
    t = np.linspace(-1, 1, rows)
    return Job({"unknowns": dict.fromkeys("ab", {"range": [-2, 3]}), "data": {"t": t, "y": 0.9 + 0.6 * t + noise(rows)},
                "likelihood": f"y ~ student(4, a + b*t, {rows**0.5})", "quantities": {"q": "E[a + b]"}, "analyses": ["bounds"],
                "constraints": {f"c{i}": constraint for i, constraint in enumerate(["E[a] = 0.5", "E[b] = 0.3", *constraints])}})


def chain(unknowns, independent):
    """Each unknown has a mean, and the quantity ties it to the next."""
    names = [f"x{i}" for i in range(unknowns)]
    means = np.round(generator(unknowns).uniform(0.3, 0.7, unknowns), 3)
    constraints = {f"mean_{name}": f"E[{name}] = {mean}" for name, mean in zip(names, means)}
    if independent:
        constraints["apart"] = f"independent({', '.join(names)})"
    return Job({"unknowns": dict.fromkeys(names, {"range": [0, 1]}), "constraints": constraints, "analyses": ["bounds"],
                "quantities": {"q": f"E[{' + '.join(f'sin(2*{a} + {b})' for a, b in zip(names, names[1:]))}]"}}, {"means": means.tolist()})


# The same model stands in library_test.go and in the peer.
BEAM = """import math, sys
for line in sys.stdin:
    load, span = map(float, line.split())
    print(math.sin(2 * load) * math.exp(span / 2) / (1 + load * span), flush=True)"""


def black_box(points):
    limits = np.linspace(1, 1.6, points).tolist()
    return Job({"unknowns": dict.fromkeys(["load", "span"], {"range": [0, 2]}), "models": {"beam": {"external": "beam", "version": "1"}},
                "constraints": {"c0": "E[load] = 0.9", "c1": "E[span] = 1.1", "c2": "E[load^2] <= limit"},
                "quantities": {"q": "E[beam(load, span)]"}, "analyses": ["bounds"], "sweep": {"limit": limits}},
               {"limits": limits[::max(points // SAMPLE, 1)]}, ("--model", f"beam={sys.executable} -S -c '{BEAM}'"))


def ends(result):
    found = result["bounds"]["q"]
    require(found["status"] != "stopped", "the search stopped")
    return found["lower"]["value"], found["upper"]["value"]


def sampled(ours, answer):
    """Checks the evenly spaced sample that a peer has solved, and returns how many such there are."""
    stride = len(ours) // len(answer[0])
    agree([ours[::stride]], answer, 1e-4)
    return stride


def peer(name):
    return Peers([f"grid.{name}"], lambda result, answer: agree([ends(result)], answer, 1e-4))


def swept(name):
    return Peers([f"grid.{name}"], lambda result, answer: sampled([ends(point) for point in result["sweep"]], answer))


def by_rows(work, make, name, usual=200):
    return Case(f"bounds: {work}", make, "rows", 10, usual, peer(name))


CASES = {
    "moments": by_rows("two moments", scalar, "moment_class"),
    "waves": Case("bounds: smooth moments", lambda n: scalar(30, waves(n)), "constraints", 3, 10, peer("moment_class"), time=2),
    "probabilities": Case("bounds: probabilities", lambda n: scalar(30, probabilities(n)), "constraints", 3, 10, peer("moment_class"), time=2),
    "sweep": Case("bounds: two moments, swept", sweep, "points", 10, 100, swept("sweep"), memory=0),
    "joint": by_rows("two unknowns, with a support", lambda n: line("E[a^2 + b^2] <= 1.5", "a + b <= 3", rows=n), "joint", 50),
    "unknowns": Case("bounds: a mean for each unknown", partial(chain, independent=False), "unknowns", 2, 3, time=3),
    "independent-rows": by_rows("`independent`", lambda n: line("independent(a, b)", rows=n), "independent", 50),
    "independent-unknowns": Case("bounds: `independent`", partial(chain, independent=True), "unknowns", 2, 3, peer("chain"), time=3),
    "symmetric": by_rows("`symmetric`", lambda n: scalar(n, [SQUARE], "symmetric(x, 0.4)"), "symmetric"),
    "unimodal": by_rows("`unimodal`", lambda n: scalar(n, [MEAN, SQUARE], "unimodal(x, 0.2)"), "unimodal"),
    "contamination": by_rows("`contamination`", lambda n: scalar(n, [MEAN], "contamination(0.15)", prior=PRIOR), "contamination"),
    "density-ratio": by_rows("`density_ratio`", lambda n: scalar(n, [], "density_ratio(3)", prior=PRIOR), "density_ratio"),
    "density-bounds": by_rows("`density_bounds`, with a mean", lambda n: scalar(n, [MEAN], "density_bounds(0.4, 2.5)", prior=PRIOR), "density_bounds"),
    "plausible": by_rows("`plausible`", lambda n: scalar(n, [MEAN, SQUARE], "plausible(0.7)"), "plausible"),
    "free-mean": by_rows("a spread with a free mean", free_mean, "free_mean", 50),
    "integrated": by_rows("an unknown integrated out", integrated, "integrated", 30),
    "quantile": by_rows("a quantile", partial(scalar, quantity="quantile(x, 0.8)"), "quantile", 50),
    "variance": by_rows("a variance", lambda n: scalar(n, [MEAN, ("power", 2, 1.7, 1.7)], quantity="Var[x]"), "variance", 50),
    "black-box": Case("bounds: an external model, swept", black_box, "points", 1, 5, swept("black_box"), memory=0),
}
