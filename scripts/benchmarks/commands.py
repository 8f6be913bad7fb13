"""Commands on a coordinator's store, as that grows in studies, sweep points and draws.

The coordinator's cell is its CPU time in filling the store, and its peak memory after the commands.
"""
import sys
from functools import partial
from itertools import count

from .case import at_sizes, write
from .cluster import sweep
from .deployment import deployed
from .measure import Cost
from .posterior import saturating
from .table import Cell, Line, under, within

# The most wall time of a command, in seconds. That of a report holds up to 10,000 points.
WALL = {"`status`": 0.05, "`query`": 1, "`report`": 2}
# The peer of an export of draws writes them as an array and as a table.
SAVE = "import numpy as np; u = np.load('draws.u.npy'); np.save('peer.npy', u); np.savetxt('peer.csv', u.reshape(-1, 8), '%.17g', ',')"


def studies(d, size):
    sweep(d, "cantelli", 100 * size, size)
    return "cantelli", "bounds.q.upper.value > 0.01"


def points(d, size):
    sweep(d, "cantelli", size)
    return "cantelli", "bounds.q.upper.value > 0.01"


def draws(d, size):
    d.solve(write(d.bench, f"stored {size} draws", saturating("nuts", draws=size).study | {"name": "chains"}))
    return "chains", "posterior.ess > 1"


def line(work, fill, axis, bench, size):
    with deployed(bench) as d:
        name, everything = fill(d, size)
        filling, folders = d.coordinator.cpu(), (d.folder / f"out-{i}" for i in count())
        costs = {
            "`status`": bench.median(d.bipctl, "status", name, "--json"),
            "`list`": bench.median(d.bipctl, "list"),
            "`query`": max((bench.median(d.bipctl, "query", everything, *form) for form in ([], ["--csv"], ["--json"])), key=lambda cost: cost.wall),
            "`result`": bench.median(d.bipctl, "result", name, "--json"),
            **{f"`{command}`": bench.median(lambda: d.bipctl(command, name, "--out", next(folders))) for command in ("export", "report")},
        }
        saving = bench.process(sys.executable, "-c", SAVE, cwd=d.folder / "out-0") if fill is draws else None
        coordinator = Cost(filling, megabytes=d.coordinator.megabytes())
    cells = {way: Cell(cost, limits=[within(cost, WALL[way], way)] if way in WALL else []) for way, cost in costs.items()}
    if size > 10_000:
        cells["`report`"].limits.clear()
    cells["`export`"].theirs = saving
    return Line(work, f"{size:,} {axis}", {"coordinator": Cell(coordinator, limits=[under(coordinator, 300)]), **cells}, "NumPy `save` and `savetxt`")


def growing(work, fill, axis, small, usual, bench):
    return at_sizes(bench, partial(line, work, fill, axis), small, usual)


CASES = {
    "studies": partial(growing, "sweeps of 100 points", studies, "studies", 10, 100),
    "points": partial(growing, "one sweep", points, "points", 100, 10_000),
    "draws": partial(growing, "chains of 8 unknowns", draws, "draws", 2000, 20_000),
}
