"""Sweeps on separate workers, and the job system alone. These are wall times.

Every point is saved durably and checked against a closed form. pathos and dask run empty tasks on two
processes and save nothing. Neither side's time has the start of its workers in it.
"""
import csv
import json
import os
from functools import partial

from .case import at_sizes
from .deployment import deployed
from .measure import ROOT, Cost, require
from .table import Limit, single, within

# Each has a study, the range of its swept number k, and its upper bound as a function of k.
SWEEPS = {
    "trivial": ({"unknowns": {"x": {"range": [0, 1]}}, "constraints": {"mean": "E[x] <= k"}, "quantities": {"q": "E[x]"}},
                (0.1, 0.9), lambda k: k),
    "cantelli": ({"unknowns": {"x": {"range": [-100, 100]}}, "constraints": {"mean": "E[x] = 0", "variance": "E[x^2] = 1"},
                  "quantities": {"q": "P[x >= k]"}}, (2, 6), lambda k: 1 / (1 + k * k)),
}


def afresh(d, *args):
    """Solves a sweep that must reuse nothing. The memory is the coordinator's peak."""
    solved = d.solve(*args)
    work, total = solved.answer["work"], solved.answer["progress"]["total"]
    require(not work["reused"] and work["tasks"] == total, f"the sweep did not solve each point: {solved.answer}")
    return Cost(wall=solved.wall, megabytes=d.coordinator.megabytes())


def sweep(d, name, points, studies=1):
    """Solves that many different points, shared out among some studies, and checks them."""
    study, (low, high), upper = SWEEPS[name]
    file, width, wall = d.folder / f"{name}.json", (high - low) / studies, 0
    for i in range(studies):
        axis = {"from": low + i * width, "to": low + (i + 1 - studies / points) * width, "count": points // studies}
        file.write_text(json.dumps({**study, "sweep": {"k": axis}}))
        wall += afresh(d, file).wall
    cost = Cost(wall=wall, megabytes=d.coordinator.megabytes())
    _, *rows = csv.reader(d.bipctl("query", "--csv", "--fields", "at.k,bounds.q.upper.value,bounds.q.status").answer.splitlines())
    wrong = [row for row in rows if row[2] != "certified" or abs(float(row[1]) / upper(float(row[0])) - 1) > 2e-6]
    require(not wrong and len(rows) == points, f"{len(rows)} of {points} points are stored, and {len(wrong)} are wrong or unproven: {wrong[:3]}")
    return cost


def swept(bench, name, points):
    with deployed(bench) as d:
        return sweep(d, name, points)


def empty_tasks(bench, peer, tasks):
    return Cost(wall=bench.script("peer_dask.py", peer, "--tasks", tasks).answer["wall_s"])


def beside_pathos(bench, points):
    ours, theirs = bench.turns(partial(swept, bench, "trivial", points), partial(empty_tasks, bench, "pathos", points))
    return single("sweep of a trivial bound, 2 workers", f"{points:,} points", ours, "pathos", theirs, wall=True)


def beside_dask(bench):
    points, tasks = 20_000, 2000
    ours, theirs = bench.turns(partial(swept, bench, "trivial", points), partial(empty_tasks, bench, "dask", tasks))
    yield single("sweep of a trivial bound, 2 workers", f"{points:,} points", ours, "dask, scaled", theirs.times(points / tasks), least=10, wall=True)


def scaling(bench):
    def ours(workers):
        with deployed(bench, workers=workers) as d:
            return afresh(d, ROOT / "examples/o-rings.yaml", "--set", "quantities.damage_at_31=E[logistic(a + b*(t - 70))]",
                          "--set", "sweep.t={from: 31, to: 60, count: 1500}")

    two, one = bench.turns(partial(ours, 2), partial(ours, 1))
    yield single("sweep of o-rings, 2 workers", "1,500 points", two, "bip, 1 worker", one, least=1.8, wall=True)


def waiting(wait, bench):
    """Efficiency is the share of the workers' time that is spent in tasks."""
    ours = bench.library("internal/daemon", f"WaitingWorkers/{wait}", repeats=1, cores=os.cpu_count())
    efficiency = ours.answer["%efficiency"]
    yield single(f"tasks that wait {wait}: {efficiency:.0f}% efficient", "64 workers", ours, limits=[Limit("90% efficient", 90 / efficiency)], wall=True)


def alone(work, size, benchmark, repeats, bench):
    ours = bench.median(partial(bench.library, "internal/client", benchmark, repeats=repeats, cores=os.cpu_count()))
    yield single(work, size, ours, wall=True)


def external(bench):
    run = bench.library("internal/cli", "ExternalCall", repeats=1, cores=os.cpu_count())
    ours = run.times(1 / run.answer["calls/op"])
    yield single("a call of an external model that does nothing, saved", "", ours, limits=[within(ours, 2e-4, "a call")], wall=True)


CASES = {
    "pathos": lambda bench: at_sizes(bench, beside_pathos, 200, 2000), "dask": beside_dask, "scaling": scaling,
    **{f"waiting-{wait}": partial(waiting, wait) for wait in ("10ms", "100ms", "1s")},
    "empty": partial(alone, "empty sweep points in one process, each saved", "200,000 points", "EmptyPoints", 1),
    "round-trip": partial(alone, "one task's round trip", "", "Stage", 2000),
    "cold": partial(alone, "a run of one task in a new store, with NATS started and stopped", "", "ColdRun", 30),
    "external": external,
}
