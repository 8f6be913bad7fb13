#!/usr/bin/env python3
"""Times the dense kernels beside NumPy and SciPy on OpenBLAS, in one run, on one core each.

Both sides are held to AVX2 unless --native is given. Every figure is the median CPU time over
rounds in which the two take turns, each after a call to warm up. It exits with 1 if a target is
missed. Run it on x86-64, on Linux or macOS, with a Python that has SciPy.
"""
import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The least speed, as a share of the peer's, from order 1000 up.
TARGETS = {"gemm": 0.9, "syrk": 0.9, "cholesky": 0.9, "qr": 0.75}
SECONDS = 0.1


def peers(n: int) -> dict:
    """The same work as BenchmarkKernels, in the memory order that spares the peer a transposition."""
    import numpy as np
    from scipy import fft, linalg
    from scipy.linalg import blas, lapack

    rng = np.random.default_rng(n)
    a, b = rng.standard_normal((2, n, n))
    c, columns = np.empty((n, n)), a.T
    spd = np.asfortranarray(a + 2 * n * np.eye(n))
    band = np.asfortranarray(rng.standard_normal((n // 8 + 1, 16 * n)))
    band[0] = 2 * len(band)
    return {
        "gemm": lambda: np.matmul(a, b, out=c),
        "syrk": lambda: blas.dsyrk(1, columns, c=c.T, overwrite_c=True),
        "trsm": lambda: blas.dtrsm(1, spd, columns, lower=True),
        "cholesky": lambda: lapack.dpotrf(spd, lower=True, clean=False),
        "trtri": lambda: lapack.dtrtri(spd, lower=True),
        "band-cholesky": lambda: lapack.dpbtrf(band, lower=True),
        "qr": lambda: lapack.dgeqrf(columns, lwork=64 * n),
        "pivoted-qr": lambda: lapack.dgeqp3(columns, lwork=66 * (n + 1)),
        "tridiagonal": lambda: lapack.dsytrd(columns, lower=True, lwork=64 * n),
        "eigen": lambda: linalg.eigh(columns, driver="evd", check_finite=False),
        "svd": lambda: linalg.svd(columns, full_matrices=False, check_finite=False),
        "fft": lambda: fft.rfft(a.ravel()),
        "fft2": lambda: fft.rfft2(a),
        "dst2": lambda: fft.dstn(a, type=1, norm="ortho"),
        "dct2": lambda: fft.dctn(a, norm="ortho"),
    }


def time_peer(call) -> float:
    call()
    start, calls = time.process_time(), 0
    while (spent := time.process_time() - start) < SECONDS:
        call()
        calls += 1
    return spent / calls


def time_ours(binary: Path, name: str, n: int) -> float:
    command = [binary, "-test.run=^$", f"-test.bench=Kernels/^{name}$", f"-test.benchtime={SECONDS}s", f"-order={n}"]
    output = subprocess.run(command, check=True, capture_output=True, text=True, env=os.environ | {"GOMAXPROCS": "1"}).stdout
    return float(re.search(r"(\S+) cpu-ns/op", output)[1]) / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kernels", nargs="*", help="default: all")
    parser.add_argument("--orders", type=int, nargs="+", default=[128, 1000, 2000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--native", action="store_true", help="let both sides use AVX-512 where the CPU has it")
    args = parser.parse_args()

    # OpenBLAS reads these when NumPy is imported.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    os.environ.pop("OPENBLAS_CORETYPE", None)
    if not args.native:
        os.environ |= {"OPENBLAS_CORETYPE": "Haswell", "GODEBUG": "cpu.avx512f=off"}

    missed = False
    with tempfile.TemporaryDirectory() as build:
        binary = Path(build) / "kernels.test"
        subprocess.run(["go", "test", "-c", "-o", binary, "./internal/kernels"], check=True, cwd=ROOT)
        print(f"{'kernel':16}{'order':>6}{'bip, ms':>11}{'SciPy, ms':>11}{'speed':>8}")
        for n in args.orders:
            calls = peers(n)
            for name in args.kernels or calls:
                rounds = [(time_ours(binary, name, n), time_peer(calls[name])) for _ in range(args.rounds)]
                ours, peer = map(statistics.median, zip(*rounds))
                target = TARGETS.get(name, 0) if n >= 1000 else 0
                verdict = f"  {'meets' if peer / ours >= target else 'MISSES'} {target}" if target else ""
                missed |= peer / ours < target
                print(f"{name:16}{n:6}{1e3 * ours:11.3f}{1e3 * peer:11.3f}{peer / ours:8.2f}{verdict}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
