"""Certified bounds. bip finds and proves both; HiGHS finds both and mystic the upper, and neither proves."""
import math
from functools import cache, partial
from itertools import count

from .measure import inner, require
from .table import LIBRARY, RUN, Row, under


@cache
def highs(bench, case):
    return bench.median(bench.script, "peer_highs.py", case)


@cache
def mystic(bench, case):
    """Returns mystic's CPU time after its imports, with another seed in each round."""
    seeds = count(1)
    return bench.median(lambda: inner(bench.script("peer_mystic.py", case, next(seeds))))


def solve(bench, case):
    study = bench.given("cases") / "bounds" / f"{case}.yaml"
    return bench.turns(partial(bench.library, "pkg/robust", f"Bounds/{case}", f"-studies={study}"), partial(bench.bipctl, study))


def compared(case, bench):
    (solver, process), peer, work = solve(bench, case), highs(bench, case), f"certified bounds: {case}"
    (bounds,) = process.answer["bounds"].values()
    for side in "lower", "upper":
        theirs, ours = peer.answer[side], bounds[side]["value"]
        require(math.isclose(theirs, ours, rel_tol=1e-4, abs_tol=1e-9), f"HiGHS gives {theirs}, and bip {ours}")
    yield Row(work, "", LIBRARY, solver, "HiGHS", inner(peer), 20)
    yield Row(work, "", LIBRARY, solver, "mystic, upper bound", mystic(bench, case), 500)
    yield Row(work, "", RUN, process, "HiGHS", peer, 3, under(process, 60))


def larger(case, size, bench):
    """The peers have no script for these, so they are set against HiGHS on normal-mean."""
    (solver, process), work = solve(bench, case), f"certified bounds: {case}"
    yield Row(work, size, LIBRARY, solver, "HiGHS on normal-mean", inner(highs(bench, "normal-mean")), 1 / 4)
    yield Row(work, size, RUN, process, limit=under(process, 60))


CASES = {
    **{case: partial(compared, case) for case in ("six-sigma", "normal-mean", "six-moments")},
    "o-rings": partial(larger, "o-rings", "23 rows"),
    "many-observations": partial(larger, "many-observations", "2,000 rows"),
}
