"""A case is a generator of seeded studies. It is timed at three sizes, through each way in, beside its peers."""
import json
import re
import sys
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Callable

import numpy as np
from scipy import io, sparse

from . import ways
from .measure import Bench, Cost, fastest, parsed, require
from .table import LIBRARY, RUN, STUDIES, SUBMIT, TWICE, Cell, Limit, Line

POSITIVE = {"range": [0, "inf"]}
# Growth is clearly too fast at this many times what the job needs. Caches alone can cost nearly so much.
LEEWAY = 2


@dataclass
class Job:
    """A study, with its data as arrays, and what its peers are told besides."""
    study: dict
    given: dict = field(default_factory=dict)
    flags: tuple[str, ...] = ()


@dataclass
class Peers:
    """Functions in the folder peers, as "module.function", that do the same job."""
    names: list[str]
    # Takes bip's result and a peer's answer. It raises if they differ, and returns how many times over
    # the peer would have to do the part that it has shortened.
    check: Callable[[dict, list], float | None]
    least: float = TWICE


@dataclass
class Case:
    work: str
    make: Callable[[int], Job]
    axis: str
    small: int
    usual: int
    peers: Peers | None = None
    # The powers of the size that the job needs.
    time: float = 1
    memory: float = 1

    def __call__(self, bench: Bench):
        return at_sizes(bench, self.line, self.small, self.usual, self.time, self.memory)

    def line(self, bench: Bench, size: int) -> Line:
        job = self.make(size)
        study = write(bench, f"{self.work} {size} {self.axis}", job.study)
        line = Line(self.work, f"{size:,} {self.axis.removesuffix('s') if size == 1 else self.axis}", {}, study=study if bench.args.keep else None)
        try:
            line.cells = through(bench, study, *job.flags)
            if self.peers:
                line.peer = compare(bench, study.parent, job.given, self.peers, line.cells)
        except Exception as fault:
            line.cells["peer" if line.cells else RUN] = fault
        return line


def write(bench: Bench, title: str, study: dict) -> Path:
    """Writes a study in a folder of its own. Each array goes to a file that is named after its key."""
    folder = bench.folder / "-".join(re.findall(r"\w+", title.lower()))
    folder.mkdir(exist_ok=True)

    def saved(key, value):
        if isinstance(value, dict):
            return {k: saved(k, v) for k, v in value.items()}
        if sparse.issparse(value):
            io.mmwrite(folder / f"{key}.mtx", value)
            return f"{key}.mtx"
        if isinstance(value, np.ndarray):
            np.save(folder / f"{key}.npy", np.ascontiguousarray(value))
            return f"{key}.npy"
        return value

    path = folder / "study.json"
    path.write_text(json.dumps(saved("", study)))
    return path


def through(bench: Bench, study: Path, *flags: str) -> dict[str, Cell]:
    contenders = {RUN: partial(ways.run, bench, study, *flags), LIBRARY: partial(ways.library, bench, study)}
    if not bench.args.no_submit:
        contenders[SUBMIT] = partial(ways.submit, bench, study, *flags)
    costs, own = dict(zip(contenders, bench.turns(*contenders.values()))), dict.fromkeys(["id", "work"])
    require(SUBMIT not in costs or costs[RUN].answer | own == costs[SUBMIT].answer | own, "`run` and `submit` give different results")
    return {way: Cell(costs[way]) for way in STUDIES.ways if way in costs}


def compare(bench: Bench, folder: Path, given: dict, peers: Peers, cells: dict[str, Cell]) -> str:
    """Sets the cells against the fastest call and the fastest process, and returns their names."""
    (folder / "given.json").write_text(json.dumps(given))
    calls, processes = {}, {}
    for name in peers.names:
        cost = parsed(bench.process(sys.executable, Path(__file__).with_name("peers"), name, folder))
        found = cost.answer
        repeats = peers.check(cells.get(RUN, cells[LIBRARY]).ours.answer, found["answer"]) or 1
        title, rest = found["title"] + ", scaled" * (repeats != 1), (repeats - 1) * found["shortened"]
        calls[title], processes[title] = Cost(found["call"] + rest), Cost(found["process"] + rest, megabytes=cost.megabytes)
    (call_title, call), (process_title, process) = fastest(calls), fastest(processes)
    for way, cell in cells.items():
        cell.theirs, cell.least = call if way == LIBRARY else process, peers.least
    return "; ".join(dict.fromkeys([call_title, process_title]))


def at_sizes(bench: Bench, line: Callable[[Bench, int], Line], small: int, usual: int, time: float = 1, memory: float = 1) -> list[Line]:
    """Returns a line for each size that is asked for."""
    lines = {name: line(bench, size) for name, size in (("small", small), ("usual", usual), ("large", 10 * usual)) if name in bench.args.sizes}
    if {"usual", "large"} <= lines.keys():
        check_growth(lines["usual"], lines["large"], time, memory)
    return list(lines.values())


def check_growth(usual: Line, large: Line, time: float, memory: float) -> None:
    """Gives a limit to each cell of large that has grown clearly faster than its job."""
    for way, cell in large.measured().items():
        if before := usual.measured().get(way):
            slower, larger = cell.seconds(cell.ours) / cell.seconds(before.ours), cell.ours.megabytes / before.ours.megabytes
            for what, growth, order in ("time", slower, time), ("memory", larger, memory):
                if growth > LEEWAY * 10**order:
                    cell.limits.append(Limit(f"{10**order:,.0f}-fold {what}, at {growth:,.1f}-fold", growth / (LEEWAY * 10**order)))


def agree(ours: list, theirs: list, tolerance: float) -> None:
    """Compares each of a peer's numbers or arrays with bip's, relative to its greatest element."""
    for got, want in zip(ours, theirs):
        got, want = np.nan_to_num(np.array(got, float)).ravel(), np.array(want, float).ravel()
        difference = np.max(np.abs(got - want)) / np.max(np.abs(want))
        require(difference < tolerance, f"bip and its peer differ by {difference:.1e}: {got[:4]} and {want[:4]}")
