"""Bounds on a blurred signal, over a class of priors on its precision."""
import numpy as np

from .bounds import ends, sampled
from .case import Case, Job, Peers
from .signals import bell, generator, noisy, smoothing

SD = 0.05


def signal(n):
    """A draw from the prior, so that the evidence peaks within the class."""
    walk = generator(n).normal(0, 0.1, n).cumsum()
    return walk - np.linspace(0, walk[-1], n)


def blurred(n, quantity, elements):
    kernel = bell(1.5, 6)
    return bounded(n, {"convolution": kernel}, np.convolve(signal(n), kernel, "same"), quantity, elements)


def dense(matrix):
    n = matrix.shape[1]
    return bounded(n, {"matrix": matrix}, matrix @ signal(n), f"E[u[{n // 3}]]", [n // 3])


def bounded(n, model, clean, quantity, elements):
    return Job({"unknowns": {"u": {"size": n}, "delta": {"range": [10**1.7, 10**2.3]}}, "models": {"G": model}, "data": {"y": noisy(clean, SD)},
                "likelihood": f"y ~ normal(G(u), {SD})", "prior": {"u": "gmrf(delta)"}, "quantities": {"q": quantity}, "analyses": ["bounds"],
                "constraints": {"scale": "E[log10(delta)] = 2", "spread": "E[(log10(delta) - 2)^2] <= 0.01"}}, {"sd": SD, "elements": elements})


PEERS = Peers(["grid.field"], lambda result, answer: sampled(np.transpose(ends(result)).reshape(-1, 2), answer))
CASES = {
    "element": Case("bounds: an element of a field", lambda n: blurred(n, f"E[u[{n // 3}]]", [n // 3]), "unknowns", 20, 100, PEERS, time=3, memory=2),
    "dense": Case("bounds: an element of a field, dense model", lambda n: dense(smoothing(n, n)), "unknowns", 20, 100, PEERS, time=3, memory=2),
    "band": Case("bounds: a band", lambda n: blurred(n, "E[u]", list(range(0, n, n // 4))), "unknowns", 20, 60, PEERS, time=3, memory=2),
}
