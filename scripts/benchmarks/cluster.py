"""Sweeps on separate workers, commands on a full store, and the job system alone. These are wall times.

Every point is saved durably and checked against a closed form. pathos and dask run empty tasks on two
processes and save nothing. Neither side's time has the start of its workers in it.
"""
import csv
import json
import os
from functools import partial
from itertools import count

from .deployment import deployed
from .measure import ROOT, Cost, require
from .table import LIBRARY, RUN, SUBMIT, Row, under, within

# Each has a study, the range of its swept number k, and its upper bound as a function of k.
SWEEPS = {
    "trivial": ({"unknowns": {"x": {"range": [0, 1]}}, "constraints": {"mean": "E[x] <= k"}, "quantities": {"q": "E[x]"}},
                (0.1, 0.9), lambda k: k),
    "cantelli": ({"unknowns": {"x": {"range": [-100, 100]}}, "constraints": {"mean": "E[x] = 0", "variance": "E[x^2] = 1"},
                  "quantities": {"q": "P[x >= k]"}}, (2, 6), lambda k: 1 / (1 + k * k)),
}
POINTS, STORED = 20_000, 100_000


def sweep(d, name, points, studies=1):
    """Solves that many different points, shared out among some studies, and checks them."""
    study, (low, high), upper = SWEEPS[name]
    file, width, wall = d.folder / f"{name}.json", (high - low) / studies, 0
    for i in range(studies):
        axis = {"from": low + i * width, "to": low + (i + 1 - studies / points) * width, "count": points // studies}
        file.write_text(json.dumps({**study, "sweep": {"k": axis}}))
        wall += d.solve(file).wall
    cost = Cost(wall=wall, megabytes=d.megabytes())
    _, *rows = csv.reader(d.bipctl("query", "--csv", "--fields", "at.k,bounds.q.upper.value,bounds.q.status").answer.splitlines())
    wrong = [row for row in rows if row[2] != "certified" or abs(float(row[1]) / upper(float(row[0])) - 1) > 2e-6]
    require(not wrong and len(rows) == points, f"{len(rows)} of {points} points are stored, and {len(wrong)} are wrong or unproven: {wrong[:3]}")
    return cost


def throughput(bench):
    def ours(name):
        with deployed(bench) as d:
            return sweep(d, name, POINTS)

    def theirs(name, tasks):
        return Cost(wall=bench.script("peer_dask.py", name, "--tasks", tasks).answer["wall_s"] * POINTS / tasks)

    trivial, cantelli, pathos, dask = bench.turns(partial(ours, "trivial"), partial(ours, "cantelli"),
                                                  partial(theirs, "pathos", POINTS), partial(theirs, "dask", 5000))
    row = partial(Row, size=f"{POINTS:,} points", way=SUBMIT, wall=True)
    yield row("sweep of a trivial bound, 2 workers", ours=trivial, peer="pathos", theirs=pathos)
    yield row("sweep of a trivial bound, 2 workers", ours=trivial, peer="dask, scaled from 5,000 tasks", theirs=dask, least=10)
    yield row("sweep of Cantelli's bound, 2 workers", ours=cantelli)


def scaling(bench):
    def ours(workers):
        with deployed(bench, workers) as d:
            return d.solve(ROOT / "examples/o-rings.yaml", "--set", "quantities.damage_at_31=E[logistic(a + b*(t - 70))]",
                           "--set", "sweep.t={from: 31, to: 60, count: 1500}")

    two, one = bench.turns(partial(ours, 2), partial(ours, 1))
    yield Row("sweep of o-rings, 2 workers", "1,500 points", SUBMIT, two, "bip, 1 worker", one, 1.8, wall=True)


def timed(work, size, command, ours, seconds):
    return Row(work, size, f"`bipctl {command}`", ours, limit=within(ours, seconds) if seconds else ("", True), wall=True)


def store(studies, bench):
    size, everything = f"{STORED:,} results in {studies:,} stud{'y' if studies == 1 else 'ies'}", "bounds.q.upper.value > 0.01"
    with deployed(bench) as d:
        def row(work, seconds, *args):
            return timed(work, size, args[0], bench.median(d.bipctl, *args), seconds)

        stored = sweep(d, "cantelli", STORED, studies)
        yield row("status of a study", 0.05, "status", "cantelli", "--json")
        yield row("list of the studies", 0, "list")
        yield row("result of a study, JSON", 0, "result", "cantelli", "--json")
        queries = [row("slowest query, in which all match", 1, "query", everything, *form) for form in ([], ["--csv"], ["--json"])]
        yield max(queries, key=lambda query: query.ours.wall)
        stored.megabytes = d.megabytes()
        yield Row("solving and storing; the coordinator's memory after the queries", size, SUBMIT, stored, limit=under(stored, 300), wall=True)


def documents(bench):
    points = 10_000
    with deployed(bench) as d:
        sweep(d, "cantelli", points)
        folders = (d.folder / f"out-{i}" for i in count())
        for name, work, seconds in ("report", "report of a sweep", 2), ("export", "export of a sweep", 0):
            ours = bench.median(lambda: d.bipctl(name, "cantelli", "--out", next(folders)))
            yield timed(work, f"{points:,} points", name, ours, seconds)


def waiting(wait, bench):
    """Efficiency is the share of the workers' time that is spent in tasks."""
    ours = bench.library("internal/daemon", f"WaitingWorkers/{wait}", repeats=1, cores=os.cpu_count())
    efficiency = ours.answer["%efficiency"]
    yield Row(f"tasks that wait {wait}: {efficiency:.0f}% efficient", "64 workers", LIBRARY, ours, limit=("90% efficient", efficiency >= 90), wall=True)


def alone(work, size, benchmark, repeats, bench):
    ours = bench.median(partial(bench.library, "internal/client", benchmark, repeats=repeats, cores=os.cpu_count()))
    yield Row(work, size, LIBRARY, ours, wall=True)


def external(bench):
    run = bench.library("internal/cli", "ExternalCall", repeats=1, cores=os.cpu_count())
    ours = run.times(1 / run.answer["calls/op"])
    yield Row("a call of an external model that does nothing, saved", "", RUN, ours, limit=within(ours, 2e-4), wall=True)


CASES = {
    "throughput": throughput, "scaling": scaling, "store-one": partial(store, 1), "store-many": partial(store, 1000), "documents": documents,
    **{f"waiting-{wait}": partial(waiting, wait) for wait in ("10ms", "100ms", "1s")},
    "empty": partial(alone, "empty sweep points in one process, each saved", "200,000 points", "EmptyPoints", 1),
    "round-trip": partial(alone, "one task's round trip", "", "Stage", 2000),
    "cold": partial(alone, "a run of one task in a new store, with NATS started and stopped", "", "ColdRun", 30),
    "external": external,
}
