#!/usr/bin/env python3
"""Times certified bounds beside SciPy's HiGHS and mystic, in one run (Linux and macOS).

  solver   CPU time to compile a study and to find and prove both bounds, against the peers'
           CPU time after their imports. HiGHS finds both bounds and mystic the upper; neither proves.
  process  wall time and peak memory of a whole `bipctl run` on an empty store, against the
           whole peer_highs.py process.

Every figure is a median over rounds in which the contenders take turns. It exits with 1 if a
target is missed. Run it with a Python that has SciPy, and with mystic, klepto and mystic's
examples5 on PYTHONPATH.
"""
import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPARED = ["six-sigma", "normal-mean", "six-moments"]
# The peers have no script for these, so they are set against HiGHS on normal-mean.
LARGER = ["o-rings", "many-observations"]
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass
class Run:
    output: str
    wall: float
    cpu: float
    megabytes: float


def run(*command: object) -> Run:
    start = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=os.environ | ONE_THREAD)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed:\n{output}")
    return Run(output, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def measure(args: argparse.Namespace, build: Path) -> dict[tuple[str, str], float]:
    samples = defaultdict(list)
    for round_ in range(args.rounds):
        for case in COMPARED + LARGER:
            study = (args.cases / f"{case}.yaml").resolve()
            # The process's whole CPU time counts, with its start and its garbage collection.
            repeats = 100 if case in LARGER else 2000
            solver = run(build / "robust.test", "-test.run=^$", "-test.bench=Bounds", f"-test.benchtime={repeats}x", f"-studies={study}")
            samples[case, "solver"].append(solver.cpu / repeats)
            with tempfile.TemporaryDirectory(dir=args.scratch) as store:
                ours = run(build / "bipctl", "run", study, "--json", "--store", store)
            samples[case, "process"].append(ours.wall)
            samples[case, "megabytes"].append(ours.megabytes)
            if case in LARGER:
                continue
            highs = run(sys.executable, args.peers / "peer_highs.py", case)
            answer, (bounds,) = json.loads(highs.output), json.loads(ours.output)["bounds"].values()
            for side in "lower", "upper":
                if not math.isclose(answer[side], bounds[side]["value"], rel_tol=1e-4, abs_tol=1e-9):
                    sys.exit(f"{case}: HiGHS gives {answer[side]}, and bip {bounds[side]['value']}")
            samples[case, "highs"].append(answer["cpu_s"])
            samples[case, "highs process"].append(highs.wall)
            if round_ < args.mystic_rounds:
                samples[case, "mystic"].append(json.loads(run(sys.executable, args.peers / "peer_mystic.py", case, round_ + 1).output)["cpu_s"])
    return {key: statistics.median(values) for key, values in samples.items()}


def report(t: dict[tuple[str, str], float]) -> bool:
    """Prints the table, and returns whether every target is met."""
    rows = []  # what is timed, ours, the peer, the peer's time, the least ratio allowed
    for case in COMPARED:
        rows.append((f"{case}, solver", t[case, "solver"], "HiGHS", t[case, "highs"], 20))
        rows.append((f"{case}, solver", t[case, "solver"], "mystic", t[case, "mystic"], 500))
        rows.append((f"{case}, process", t[case, "process"], "peer_highs.py", t[case, "highs process"], 3))
    for case in LARGER:
        rows.append((f"{case}, solver", t[case, "solver"], "HiGHS on normal-mean", t["normal-mean", "highs"], 1 / 4))
    print("| work | bip | peer | its time | ratio | target |\n| --- | --- | --- | --- | --- | --- |")
    for work, ours, peer, theirs, target in rows:
        print(f"| {work} | {ours * 1e3:.3g} ms | {peer} | {theirs * 1e3:.0f} ms | {theirs / ours:,.1f} | {target:g}{'' if theirs / ours >= target else ' MISSED'} |")
    peak = max(t[case, "megabytes"] for case in COMPARED + LARGER)
    print(f"\nPeak memory of `bipctl run`: {peak:.0f} MB (target: under 60)")
    return peak < 60 and all(theirs / ours >= target for _, ours, _, theirs, target in rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", type=Path, required=True, help="the folder of peer_highs.py and peer_mystic.py")
    parser.add_argument("--cases", type=Path, required=True, help="the folder of the five studies")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--mystic-rounds", type=int, default=3, help="how many of the rounds mystic takes part in, each with another seed")
    parser.add_argument("--scratch", help="where the stores go; it should be a real disk")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as build:
        go = {"cwd": ROOT, "check": True, "env": os.environ | {"CGO_ENABLED": "0"}}
        subprocess.run(["go", "build", "-o", build, "./cmd/bipctl"], **go)
        subprocess.run(["go", "test", "-c", "-o", build, "./pkg/robust"], **go)
        return 0 if report(measure(args, Path(build))) else 1


if __name__ == "__main__":
    sys.exit(main())
