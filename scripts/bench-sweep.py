#!/usr/bin/env python3
"""Times sweeps through real bipctl, coordinator and worker processes on loopback (Linux only).

  throughput  small sweep points on two one-slot workers, each saved durably, beside
              pathos and dask running empty tasks on two processes and saving nothing
  scaling     CPU-bound points on one and on two one-slot workers
  store       status, query and the coordinator's peak memory with many stored results

Our times run from the start of `bipctl submit` to the end of `bipctl wait`, with the workers
already joined. The peers' times also leave out the start of their workers. Every figure is a
median over rounds in which the contenders take turns. Answers are checked against closed forms.
"""
import argparse
import csv
import io
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each has a study, the range of its swept number k, and its upper bound as a function of k.
SMALL = {
    "trivial": ({"unknowns": {"x": {"range": [0, 1]}}, "constraints": {"mean": "E[x] <= k"}, "quantities": {"q": "E[x]"}},
                (0.1, 0.9), lambda k: k),
    "cantelli": ({"unknowns": {"x": {"range": [-100, 100]}}, "constraints": {"mean": "E[x] = 0", "variance": "E[x^2] = 1"},
                  "quantities": {"q": "P[x >= k]"}}, (2, 6), lambda k: 1 / (1 + k * k)),
}


class Cluster:
    """A coordinator on an empty store, and its workers."""

    def __init__(self, binaries: Path, folder: Path):
        self.binaries, self.folder, self.store = binaries, folder, folder / "store"
        self.processes: list[subprocess.Popen] = []

    def start(self, program: str, *args: str) -> None:
        self.processes.append(subprocess.Popen([self.binaries / program, *args, "--log-level", "error"]))

    def bipctl(self, *args: str) -> tuple[str, float]:
        """Returns a command's output and its wall time."""
        with tempfile.TemporaryFile("w+") as output:
            start = time.perf_counter()
            subprocess.run([self.binaries / "bipctl", *args, "--store", self.store], check=True, stdout=output)
            seconds = time.perf_counter() - start
            output.seek(0)
            return output.read(), seconds

    def solve(self, *submit_args: str) -> float:
        """Returns the wall time of a study, none of whose tasks may be reused."""
        study, submitting = self.bipctl("submit", *submit_args)
        output, waiting = self.bipctl("wait", study.strip(), "--json")
        status = json.loads(output)
        if status["state"] != "done" or status["work"]["reused"] or status["work"]["tasks"] != status["progress"]["total"]:
            sys.exit(f"the sweep did not solve each point: {status}")
        return submitting + waiting

    def solve_small(self, name: str, points: int, studies: int = 1) -> float:
        """Solves that many different points, shared out among some studies."""
        study, (low, high), _ = SMALL[name]
        file, width, seconds = self.folder / f"{name}.json", (high - low) / studies, 0.0
        for i in range(studies):
            axis = {"from": low + i * width, "to": low + (i + 1 - studies / points) * width, "count": points // studies}
            file.write_text(json.dumps({**study, "sweep": {"k": axis}}))
            seconds += self.solve(str(file))
        return seconds

    def check_small(self, name: str, points: int) -> None:
        output, _ = self.bipctl("query", "--csv", "--fields", "at.k,bounds.q.upper.value,bounds.q.status")
        rows = list(csv.reader(io.StringIO(output)))[1:]
        wrong = [row for row in rows if row[2] != "certified" or abs(float(row[1]) / SMALL[name][2](float(row[0])) - 1) > 2e-6]
        if wrong or len(rows) != points:
            sys.exit(f"{name}: {len(rows)} of {points} points are stored, and {len(wrong)} are wrong or unproven: {wrong[:3]}")

    def coordinator_peak_mb(self) -> float:
        status = Path(f"/proc/{self.processes[0].pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6


def await_true(condition) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("the cluster did not start")
        time.sleep(0.02)


@contextmanager
def cluster(args: argparse.Namespace, workers: int):
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        c = Cluster(args.bin, Path(folder))
        try:
            c.start("coordinator", "--store", str(c.store), "--listen", "127.0.0.1:0")
            await_true((c.store / "connect.json").exists)
            for _ in range(workers):
                c.start("worker", "--connect", str(c.store / "worker.json"), "--slots", "1")
            await_true(lambda: len(json.loads(c.bipctl("workers", "--json")[0])) == workers)
            yield c
        finally:
            for process in reversed(c.processes):
                process.terminate()
                process.wait()


def report(what: str, samples: list[float], unit: str, digits: int = 0) -> float:
    middle = statistics.median(samples)
    print(f"{what:<46} {middle:10,.{digits}f} {unit}  ({min(samples):,.{digits}f} to {max(samples):,.{digits}f})", flush=True)
    return middle


def judge(what: str, value: float, unit: str, least: float | None = None, most: float | None = None) -> bool:
    met = value >= least if most is None else value <= most
    target = f"at least {least}" if most is None else f"at most {most}"
    print(f"{what:<46} {value:10,.2f} {unit}  target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def throughput(args: argparse.Namespace) -> bool:
    if not (args.python and args.peers):
        sys.exit("throughput needs --python and --peers")
    rates: dict[str, list[float]] = {name: [] for name in [*SMALL, "pathos", "dask"]}
    for _ in range(args.rounds):
        for name, samples in rates.items():
            if name in SMALL:
                with cluster(args, 2) as c:
                    samples.append(args.tasks / c.solve_small(name, args.tasks))
                    c.check_small(name, args.tasks)
            else:
                command = [args.python, args.peers / "peer_dask.py", name, "--tasks", str(args.tasks)]
                samples.append(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["tasks_per_s"])
    rate = {name: report(f"{name}, {args.tasks:,} tasks", samples, "/s") for name, samples in rates.items()}
    return all([judge("trivial over pathos", rate["trivial"] / rate["pathos"], "x", least=2),
                judge("trivial over dask", rate["trivial"] / rate["dask"], "x", least=10)])


def scaling(args: argparse.Namespace) -> bool:
    sweep = [str(ROOT / "examples/o-rings.yaml"),
             "--set", "quantities.damage_at_31=E[logistic(a + b*(t - 70))]",
             "--set", f"sweep.t={{from: 31, to: 60, count: {args.heavy}}}"]
    seconds: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(args.rounds):
        for workers, samples in seconds.items():
            with cluster(args, workers) as c:
                samples.append(c.solve(*sweep))
    one, two = (report(f"o-rings at {args.heavy} temperatures, {n} worker(s)", samples, "s", 2) for n, samples in seconds.items())
    return judge("two workers over one", one / two, "x", least=1.8)


def store(args: argparse.Namespace) -> bool:
    return all([store_of(args, studies) for studies in (1, 1000)])


def store_of(args: argparse.Namespace, studies: int) -> bool:
    commands = {
        "status": ["status", "cantelli", "--json"],
        "query, 1 in 17 points match": ["query", f"bounds.q.upper.value > {SMALL['cantelli'][2](2 + 4 / 17)}"],
        "query, all match": ["query", "bounds.q.upper.value > 0.01"],
        "query, all match, CSV": ["query", "bounds.q.upper.value > 0.01", "--csv"],
        "query, all match, JSON": ["query", "bounds.q.upper.value > 0.01", "--json"],
        "result of one study, JSON": ["result", "cantelli", "--json"],
        "list": ["list"],
    }
    with cluster(args, 2) as c:
        report(f"storing {args.stored:,} results of {studies:,} studies", [c.solve_small("cantelli", args.stored, studies)], "s", 1)
        ms = {name: report(name, [1000 * c.bipctl(*command)[1] for _ in range(args.rounds)], "ms") for name, command in commands.items()}
        c.check_small("cantelli", args.stored)
        return all([judge("status", ms["status"], "ms", most=50),
                    judge("slowest query", max(value for name, value in ms.items() if name.startswith("query")), "ms", most=1000),
                    judge("coordinator's peak resident memory", c.coordinator_peak_mb(), "MB", most=300)])


def main() -> int:
    parts = {part.__name__: part for part in (throughput, scaling, store)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=parts, help="run this part; repeat for more (default: all)")
    parser.add_argument("--python", help="a Python that has pathos and distributed")
    parser.add_argument("--peers", type=Path, help="the folder of peer_dask.py")
    parser.add_argument("--bin", type=Path, help="a folder with the three programs (default: build them)")
    parser.add_argument("--scratch", type=Path, help="where to put the stores; use a real disk (default: the temporary folder)")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tasks", type=int, default=20_000, help="tasks for throughput")
    parser.add_argument("--heavy", type=int, default=1500, help="points for scaling")
    parser.add_argument("--stored", type=int, default=100_000, help="results for store, a multiple of 1000")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as built:
        if not args.bin:
            args.bin = Path(built)
            subprocess.run(["go", "build", "-o", built, "./cmd/..."], cwd=ROOT, check=True)
        return 0 if all([parts[name](args) for name in args.only or parts]) else 1


if __name__ == "__main__":
    sys.exit(main())
