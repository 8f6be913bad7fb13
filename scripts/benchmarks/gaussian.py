"""Linear Gaussian posteriors beside SciPy and CUQIpy."""
from functools import partial

import numpy as np
from scipy import signal

from . import peers
from .measure import call, inner
from .studies import against_scipy, bell, profile, write
from .table import LIBRARY, RUN, Row, shape, under


def study(bench, name, size, clean, model, **options):
    y = clean + peers.SD * np.random.default_rng(1).standard_normal(clean.shape)
    return write(bench, name, {
        "unknowns": {"u": {"size": size}}, "models": {"G": model}, "data": {"y": y},
        "likelihood": f"y ~ normal(G(u), {peers.SD})", "prior": {"u": f"gmrf({peers.PRECISION})"}, "analyses": {"posterior": options}})


def dense(bench, n):
    a = np.random.default_rng(n).standard_normal((n, n)) / n
    return study(bench, f"dense-{n}", n, a @ profile(n), {"matrix": a})


def image(bench, n, draws):
    # The Gaussian kernel is cut where it falls below 1e-16 of its peak.
    kernel, truth = np.outer(bell(2, 17), bell(2, 17)), np.outer(profile(n), profile(n))
    return study(bench, f"image-{n}", [n, n], signal.fftconvolve(truth, kernel, "same"), {"convolution": kernel}, method="rto", draws=draws)


def exact(n, bench):
    def compared(result):
        found = result["posterior"]
        return found["mean"]["u"], found["sd"]["u"], found["log_evidence"]

    return against_scipy(bench, "exact posterior: means, sds and evidence", f"{n:,} unknowns", dense(bench, n), ("pkg/linear", "Exact"), [peers.exact], compared, 1e-6, 1)


def precisions(bench):
    path = dense(bench, 1000)
    ours, theirs = bench.turns(partial(bench.library, "pkg/linear", "Precisions", f"-study={path}"), partial(call, partial(peers.precisions, **peers.load(path.parent))))
    yield Row("evidence and means at 100 prior precisions", "1,000 unknowns", LIBRARY, ours, peers.precisions.__doc__, theirs, 5)


def against_cuqipy(bench, work, size, path, theirs, least):
    peer = "CUQIpy, after its imports"
    yield Row(work, size, LIBRARY, bench.median(bench.library, "pkg/linear", "Draws", f"-study={path}"), peer, theirs, least)
    yield Row(work, size, RUN, bench.median(bench.bipctl, path), peer, theirs, least)


def line(bench):
    """bip's draws are independent, so each is an effective one. CUQIpy's time is scaled to as many."""
    draws, kernel, peer = 20_000, bell(4, 34), bench.script("peer_cuqipy.py", "a")
    path = study(bench, "line", 128, np.convolve(profile(128), kernel, "same"), {"convolution": kernel}, method="rto", draws=draws)
    return against_cuqipy(bench, f"deblurring (case a), {draws:,} effective draws", "128 unknowns", path, inner(peer).times(draws / peer.answer["min_ess"]), 1000)


def square(bench):
    peer = bench.script("peer_cuqipy.py", "c")
    draws = peer.answer["draws"]
    return against_cuqipy(bench, f"deblurring (case c), {draws} draws", shape(128, 128), image(bench, 128, draws), inner(peer), 10)


def large(bench):
    ours = bench.bipctl(image(bench, 512, 100))
    yield Row("deblurring, 100 draws", shape(512, 512), RUN, ours, limit=under(ours, 1000))


def tomography(bench):
    path = study(bench, "tomography", [128, 128], np.zeros((20, 182)), {"radon": {"angles": list(range(0, 180, 9)), "detectors": 182}})
    ours = bench.bipctl(path)
    yield Row(f"tomography from 20 angles, {ours.answer['posterior']['method']}", shape(128, 128), RUN, ours)


CASES = {"exact-200": partial(exact, 200), "exact-2000": partial(exact, 2000), "precisions": precisions,
         "case-a": line, "case-c": square, "image-512": large, "tomography": tomography}
