#!/usr/bin/env python3
"""Measures effective draws per CPU second beside CUQIpy, in one run (Linux and macOS).

  b       hierarchical Gibbs on a 128-point deblurring with two unknown precisions
  d-nuts  NUTS on a conductivity with 8 unknowns, written as formulas
  d-pcn   pCN on the same

The models and data are those of peer_cuqipy.py, which is imported. bip's time is that of a whole
`bipctl run` on an empty store, with warm-up and summaries; CUQIpy's leaves out its imports and
its summaries. Both count the least bulk ESS of any unknown. Figures are medians over seeds. It
exits with 1 if a target is missed, or if the two disagree on a posterior mean. Run it with a
Python that has CUQIpy and ArviZ.
"""
import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TQDM_DISABLE="1")

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
POSITIVE = {"range": [0, "inf"]}


def deblurring(peer) -> dict:
    return {
        "unknowns": {"d": POSITIVE, "s": POSITIVE, "x": {"size": peer.N}},
        "models": {"B": {"matrix": peer.blur(4).tolist()}},
        "data": {"y": peer.line()[1].tolist()},
        "likelihood": "y ~ normal(B(x), 1/sqrt(s))",
        "prior": {"x": "gmrf(d)", "d": "gamma(1, 1e-4)", "s": "gamma(1, 1e-4)"},
    }


def conductivity(peer) -> dict:
    t, j = (np.arange(64) + 0.5) / 64, np.arange(1, 9)
    return {
        "unknowns": {"x": {"size": 8}},
        "models": {"basis": {"matrix": (np.sqrt(2) * np.cos(np.pi * np.outer(t, j)) / j).tolist()}},
        "data": {"t": t.tolist(), "seen": list(range(3, 60, 4)), "y": peer.poisson()[1].tolist()},
        "define": {"r": "exp(-basis(x))", "u": "10/64 * cumsum((dot(t, r)/sum(r) - t) * r)"},
        "likelihood": f"y ~ normal(u[seen], {peer.SD})",
        "prior": {"x": "normal(0, 1)"},
    }


# The study, bip's method, and the least ratio allowed.
CASES = {"b": (deblurring, "gibbs", 200), "d-nuts": (conductivity, "nuts", 100), "d-pcn": (conductivity, "pcn", 100)}


def ours(bipctl: Path, study: dict, scratch: Path | None) -> tuple[float, dict]:
    """Returns the CPU seconds and the posterior."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder, "study.json")
        path.write_text(json.dumps(study))
        child = subprocess.Popen([bipctl, "run", path, "--json", "--store", Path(folder, "store")], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"bipctl failed:\n{output}")
    return usage.ru_utime + usage.ru_stime, json.loads(output)["posterior"]


def disagreement(posterior: dict, chain: np.ndarray, ess: float) -> float:
    """Returns the greatest difference between the two means of x, in CUQIpy's standard errors."""
    mean, sd = np.array(posterior["mean"]["x"]), np.array(posterior["sd"]["x"])
    return np.max(np.abs(chain[-len(mean):].mean(axis=1) - mean) / sd) * np.sqrt(ess)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path, required=True, help="the folder that holds peer_cuqipy.py")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--draws", type=int, default=20000, help="for bip")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scratch", type=Path, help="where the stores go")
    args = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(args.peers))
    import peer_cuqipy as peer

    met = True
    print("| case | bip: ESS | CPU s | ESS/s | CUQIpy: ESS | CPU s | ESS/s | ratio | target |\n" + "| --- " * 9 + "|")
    with tempfile.TemporaryDirectory() as build:
        bipctl = Path(build, "bipctl")
        subprocess.run(["go", "build", "-o", bipctl, "./cmd/bipctl"], cwd=ROOT, check=True)
        for case in args.cases:
            write, method, target = CASES[case]
            rounds = []
            for seed in range(1, args.rounds + 1):
                study = write(peer) | {"seed": seed, "analyses": {"posterior": {"method": method, "draws": args.draws}}}
                cpu, posterior = ours(bipctl, study, args.scratch)
                their_cpu, chain = peer.run(case, seed)
                their_ess = peer.summary(case, their_cpu, chain)["min_ess"]
                if their_ess > 20 and disagreement(posterior, chain, their_ess) > 5:
                    sys.exit(f"{case}: the posterior means differ")
                rounds.append((posterior["ess"], cpu, posterior["ess"] / cpu, their_ess, their_cpu, their_ess / their_cpu))
            ess, cpu, rate, their_ess, their_cpu, their_rate = map(statistics.median, zip(*rounds))
            ratio = rate / their_rate if their_rate else float("inf")
            met &= ratio >= target
            print(f"| {case} | {ess:,.0f} | {cpu:.2f} | {rate:,.0f} | {their_ess:,.0f} | {their_cpu:.1f} | {their_rate:.3g} | {ratio:,.0f} | {target}{'' if ratio >= target else ' MISSED'} |", flush=True)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
