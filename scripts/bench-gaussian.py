#!/usr/bin/env python3
"""Times linear Gaussian posteriors beside SciPy and CUQIpy, on one core, in one run (Linux and macOS).

  library  CPU time of a benchmark of pkg/linear, from a compiled study to its summary
  bipctl   work.seconds of `bipctl run` on an empty store. That is wall time, so it needs a quiet machine.

SciPy's answers are checked against ours. It exits with 1 if a target is missed. Run it with a Python
that has SciPy and ArviZ, and with CUQIpy on PYTHONPATH.
"""
import os

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "GOMAXPROCS": "1"}

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import linalg, signal

ROOT = Path(__file__).resolve().parent.parent
SD, PRECISION = 0.01, 50.0
RANDOM = np.random.default_rng(1)


def profile(n):
    t = (np.arange(n) + 0.5) / n
    return np.exp(-0.5 * ((t - 0.3) / 0.08) ** 2) + ((0.6 < t) & (t < 0.8))


def bell(width, reach):
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2) / (width * np.sqrt(2 * np.pi))


def noisy(clean):
    return clean + SD * RANDOM.standard_normal(clean.shape)


def run(command):
    """Returns a command's output and its use of resources."""
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return output, usage


class Bench:
    def __init__(self, folder, rounds):
        self.folder, self.rounds = folder, rounds

    def study(self, name, size, model, y, **options):
        for key, value in model.items():
            if isinstance(value, np.ndarray):
                np.save(self.folder / f"{name}-model.npy", value)
                model[key] = f"{name}-model.npy"
        np.save(self.folder / f"{name}-y.npy", y)
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps({
            "unknowns": {"u": {"size": size}}, "models": {"G": model}, "data": {"y": f"{name}-y.npy"},
            "likelihood": f"y ~ normal(G(u), {SD})", "prior": {"u": f"gmrf({PRECISION})"}, "analyses": {"posterior": options}}))
        return path

    def library(self, benchmark, study, repeats=3):
        """Returns the CPU seconds of one repeat. Reading the study cancels between two runs."""
        def cpu(count):
            command = [self.folder / "linear.test", "-test.run=^$", f"-test.bench={benchmark}", f"-test.benchtime={count}x", f"-study={study}"]
            usage = run(command)[1]
            return usage.ru_utime + usage.ru_stime
        return statistics.median((cpu(1 + repeats) - cpu(1)) / repeats for _ in range(self.rounds))

    def bipctl(self, study, rounds=None):
        """Returns the least work.seconds, the posterior, and the peak memory in MB."""
        seconds = []
        for _ in range(rounds or self.rounds):
            with tempfile.TemporaryDirectory(dir=self.folder) as store:
                output, usage = run([self.folder / "bipctl", "run", study, "--json", "--store", store])
            result = json.loads(output)
            seconds.append(result["work"]["seconds"])
        return min(seconds), result["posterior"], usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)

    def scipy(self, f, *args):
        seconds = []
        for _ in range(self.rounds):
            start = time.process_time()
            result = f(*args)
            seconds.append(time.process_time() - start)
        return min(seconds), result


def scipy_solve(gram, a, y, precision):
    """Returns the Cholesky factor, the mean and the log evidence. It overwrites gram."""
    n = len(gram)
    i = np.arange(n)
    gram[i, i] += 2 * precision
    gram[i[:-1], i[1:]] -= precision
    factor, b = linalg.cholesky(gram, overwrite_a=True, check_finite=False), a.T @ y / SD**2
    mean = linalg.cho_solve((factor, False), b, check_finite=False)
    logdet = 2 * np.log(factor.diagonal()).sum() - n * np.log(precision) - np.log(n + 1)
    return factor, mean, -(y @ y / SD**2 - b @ mean + logdet + len(y) * np.log(2 * np.pi * SD**2)) / 2


def scipy_exact(a, y):
    factor, mean, evidence = scipy_solve(linalg.blas.dsyrk(SD**-2, a.T), a, y, PRECISION)
    inverse, _ = linalg.lapack.dtrtri(factor, overwrite_c=True)
    return mean, np.sqrt(np.einsum("ij,ij->i", inverse, inverse)), evidence


def scipy_precisions(a, y):
    gram = linalg.blas.dsyrk(SD**-2, a.T)
    return [scipy_solve(gram.copy(order="F"), a, y, p)[1:] for p in PRECISION * np.logspace(-2, 2, 100)]


def dense(bench, n):
    a = RANDOM.standard_normal((n, n)) / n
    y = noisy(a @ profile(n))
    return a, y, bench.study(f"dense{n}", n, {"matrix": a}, y)


def cuqipy(peers, case):
    output = subprocess.run([sys.executable, peers / "peer_cuqipy.py", case], check=True, capture_output=True, text=True).stdout
    return json.loads(output.splitlines()[-1])


def deblurring(bench, n, draws):
    # The Gaussian kernel is cut where it falls below 1e-16 of its peak.
    kernel, truth = np.outer(bell(2, 17), bell(2, 17)), np.outer(profile(n), profile(n))
    return bench.study(f"image{n}", [n, n], {"convolution": kernel}, noisy(signal.fftconvolve(truth, kernel, "same")), method="rto", draws=draws)


def comparisons(bench, peers):
    """Yields what is timed, our seconds, the peer, its seconds for the same, and the least ratio allowed."""
    for n in 200, 2000:
        a, y, study = dense(bench, n)
        theirs, expected = bench.scipy(scipy_exact, a, y)
        ours, found, _ = bench.bipctl(study)
        for got, want in zip((found["mean"]["u"], found["sd"]["u"], found["log_evidence"]), expected):
            np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-8)
        yield f"exact posterior, n = {n}, library", bench.library("Exact", study, 3 if n == 2000 else 300), "SciPy", theirs, 1 if n == 2000 else 0
        yield f"exact posterior, n = {n}, bipctl", ours, "SciPy", theirs, 1 if n == 2000 else 0

    a, y, study = dense(bench, 1000)
    yield "100 prior precisions, n = 1000, library", bench.library("Precisions", study), "SciPy", bench.scipy(scipy_precisions, a, y)[0], 5

    # Our draws are independent, so each is an effective one.
    draws, kernel = 20000, bell(4, 34)
    study = bench.study("line", 128, {"convolution": kernel}, noisy(np.convolve(profile(128), kernel, "same")), method="rto", draws=draws)
    theirs = draws / cuqipy(peers, "a")["ess_per_cpu_s"]
    yield f"case a, {draws} effective draws, library", bench.library("Draws", study), "CUQIpy", theirs, 1000
    yield f"case a, {draws} effective draws, bipctl", bench.bipctl(study)[0], "CUQIpy", theirs, 1000

    peer = cuqipy(peers, "c")
    study = deblurring(bench, 128, peer["draws"])
    yield f"case c, {peer['draws']} draws, library", bench.library("Draws", study), "CUQIpy", peer["cpu_s"], 10
    yield f"case c, {peer['draws']} draws, bipctl", bench.bipctl(study)[0], "CUQIpy", peer["cpu_s"], 10


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", type=Path, required=True, help="the folder of peer_cuqipy.py")
    parser.add_argument("--rounds", type=int, default=3, help="how often each short run is repeated")
    parser.add_argument("--scratch", help="where the studies and stores go; it should be a real disk")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as folder:
        go = {"cwd": ROOT, "check": True, "env": os.environ | {"CGO_ENABLED": "0", "GOMAXPROCS": str(os.cpu_count())}}
        subprocess.run(["go", "build", "-o", folder, "./cmd/bipctl"], **go)
        subprocess.run(["go", "test", "-c", "-o", folder, "./pkg/linear"], **go)
        bench, met = Bench(Path(folder), args.rounds), True
        # A child's peak memory starts from its parent's, so this comes while Python is small.
        seconds, _, megabytes = bench.bipctl(deblurring(bench, 512, 100), rounds=1)
        print(f"512 x 512 deblurring with 100 draws: {seconds:.1f} s, {megabytes:.0f} MB (target: under 1000)")
        radon = {"radon": {"angles": list(range(0, 180, 9)), "detectors": 182}}
        seconds, found, _ = bench.bipctl(bench.study("tomography", [128, 128], radon, noisy(np.zeros((20, 182)))), rounds=1)
        print(f"128 x 128 tomography from 20 angles, by the method {found['method']}: {seconds:.1f} s\n")
        print("| work | bip | peer | its time | ratio | target |\n| --- | --- | --- | --- | --- | --- |")
        for work, ours, peer, theirs, target in comparisons(bench, args.peers):
            missed = theirs / ours < target
            met &= not missed
            print(f"| {work} | {ours * 1e3:,.1f} ms | {peer} | {theirs * 1e3:,.1f} ms | {theirs / ours:,.1f} | {target or ''}{' MISSED' * missed} |", flush=True)
        return 0 if met and megabytes < 1000 else 1


if __name__ == "__main__":
    sys.exit(main())
