#!/usr/bin/env python3
"""Times bounds under independence and over the other classes, beside mystic in one run (Linux and macOS).

  hypervelocity  CPU time to compile examples/hypervelocity.yaml and find its upper bound, with an
                 outer bound, as a mean over seeds; against mystic's CPU time after its imports.
  ten unknowns   CPU time for both bounds with a mean and a variance for each of ten independent
                 unknowns: of the tail of their sum, and of the root of their mean.
  cases          CPU time of a whole `bipctl run` of each study in some folders; against mystic's for
                 the upper bound of normal-mean alone.

It exits with 1 if a target is missed. Run it with a Python that has SciPy, and with mystic, klepto
and mystic's examples5 on PYTHONPATH.
"""
import argparse
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True
shared = importlib.import_module("bench-bounds")

UPPER = 0.378970530369
LEAST_RATIO = 500
MOST_EVALUATIONS = 30_000
SEEDS = 100


def benchmark(build: Path, name: str, repeats: int) -> tuple[float, dict[str, float]]:
    """Returns the CPU time of one repeat, with its share of the process's start, and the metrics."""
    result = shared.run(build / "product.test", "-test.run=^$", f"-test.bench={name}", f"-test.benchtime={repeats}x")
    return result.cpu / repeats, {unit: float(value) for value, unit in re.findall(r"(\S+) ((?:most|least)-\S+)", result.output)}


def report(args: argparse.Namespace, build: Path) -> bool:
    """Prints the table, and returns whether every target is met."""
    ours, theirs = [], []
    for seed in range(1, args.rounds + 1):
        cpu, metrics = benchmark(build, "Hypervelocity", SEEDS)
        ours.append(cpu)
        theirs.append(json.loads(shared.run(sys.executable, args.peers / "peer_mystic.py", "hypervelocity", seed).output))
    cpu, mystic = statistics.median(ours), statistics.median(run["cpu_s"] for run in theirs)
    evaluations, upper = metrics["most-evaluations"], metrics["least-upper-billionths"] / 1e9
    met = mystic / cpu >= LEAST_RATIO and evaluations <= MOST_EVALUATIONS and abs(upper / UPPER - 1) < 1e-5
    print("| work | bip | most evaluations | mystic | ratio | target |\n| --- | --- | --- | --- | --- | --- |")
    print(f"| hypervelocity, upper bound | {cpu * 1e3:.3g} ms | {evaluations:,.0f} | {mystic:.1f} s | {mystic / cpu:,.0f} "
          f"| {LEAST_RATIO}, in {MOST_EVALUATIONS:,} evaluations{'' if met else ' MISSED'} |")
    for case, what in ("tail", "tail of the sum"), ("smooth", "root of the mean"):
        cpu, metrics = benchmark(build, f"Ten/{case}", 1)
        print(f"| ten unknowns, {what}, both bounds | {cpu:.3g} s | {metrics['most-evaluations']:,.0f} | | | |")
    print(f"\nThe least upper bound over {SEEDS} seeds is {upper}. mystic found {[run['value'] for run in theirs]}.")
    return met


def report_cases(args: argparse.Namespace, build: Path) -> bool:
    """Prints the slowest acceptance study, and returns whether it beats mystic on normal-mean."""
    def whole_run(study: Path) -> float:
        with tempfile.TemporaryDirectory() as store:
            return shared.run(build / "bipctl", "run", study, "--json", "--store", store).cpu

    studies = [study for folder in args.cases for study in sorted(folder.glob("*.yaml"))]
    cpu, slowest = max((statistics.median(whole_run(study) for _ in range(args.rounds)), study.stem) for study in studies)
    mystic = statistics.median(json.loads(shared.run(sys.executable, args.peers / "peer_mystic.py", "normal-mean", seed).output)["cpu_s"]
                               for seed in range(1, args.rounds + 1))
    print(f"The slowest of {len(studies)} studies is {slowest}, at {cpu * 1e3:.0f} ms for the whole process. "
          f"mystic needs {mystic * 1e3:.0f} ms for normal-mean{'' if cpu <= mystic else ': MISSED'}.")
    return cpu <= mystic


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", type=Path, required=True, help="the folder of peer_mystic.py")
    parser.add_argument("--rounds", type=int, default=3, help="how often bip and mystic take turns; mystic has another seed each time")
    parser.add_argument("--cases", type=lambda folder: Path(folder).resolve(), nargs="+", required=True, help="folders of acceptance studies")
    args = parser.parse_args()
    args.peers = args.peers.resolve()
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    os.chdir(shared.ROOT / "pkg/robust/product")
    with tempfile.TemporaryDirectory() as build:
        for command in ["test", "-c", "-o", build], ["build", "-o", build, shared.ROOT / "cmd/bipctl"]:
            subprocess.run(["go", *command], check=True, env=os.environ | {"CGO_ENABLED": "0"})
        return 0 if all([report(args, Path(build)), report_cases(args, Path(build))]) else 1


if __name__ == "__main__":
    sys.exit(main())
