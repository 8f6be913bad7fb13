"""Dense kernels and transforms beside NumPy and SciPy on OpenBLAS: the same work as BenchmarkKernels."""
from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from scipy import fft, linalg
from scipy.linalg import blas, lapack

from .measure import call
from .table import DENSE, QR, shape, single

# Each side's time is a mean of this many calls. A single call would mostly time the first touch of fresh memory.
CALLS = 20
# The least ratios.
TARGETS = {"gemm": DENSE, "syrk": DENSE, "cholesky": DENSE, "qr": QR}
PEERS = {
    "gemm": lambda m: np.matmul(m.a, m.b, out=m.c),
    "syrk": lambda m: blas.dsyrk(1, m.a.T, c=m.c.T, overwrite_c=True),
    "trsm": lambda m: blas.dtrsm(1, m.definite, m.a.T, lower=True),
    "cholesky": lambda m: lapack.dpotrf(m.definite, lower=True, clean=False),
    "trtri": lambda m: lapack.dtrtri(m.definite, lower=True),
    "band-cholesky": lambda m: lapack.dpbtrf(m.band, lower=True),
    "qr": lambda m: lapack.dgeqrf(m.a.T, lwork=64 * m.n),
    "pivoted-qr": lambda m: lapack.dgeqp3(m.a.T, lwork=66 * (m.n + 1)),
    "tridiagonal": lambda m: lapack.dsytrd(m.a.T, lower=True, lwork=64 * m.n),
    "eigen": lambda m: linalg.eigh(m.a.T, driver="evd", check_finite=False),
    "svd": lambda m: linalg.svd(m.a.T, full_matrices=False, check_finite=False),
    "fft": lambda m: fft.rfft(m.a.ravel()),
    "fft2": lambda m: fft.rfft2(m.a),
    "dst2": lambda m: fft.dstn(m.a, type=1, norm="ortho"),
    "dct2": lambda m: fft.dctn(m.a, norm="ortho"),
}


@cache
def matrices(n):
    """They are in the memory order that spares the peer a transposition."""
    random = np.random.default_rng(n)
    a, b = random.standard_normal((2, n, n))
    band = np.asfortranarray(random.standard_normal((n // 8 + 1, 16 * n)))
    band[0] = 2 * len(band)
    return SimpleNamespace(n=n, a=a, b=b, c=np.zeros((n, n)), definite=np.asfortranarray(a + 2 * n * np.eye(n)), band=band)


def compare(name, n, bench):
    library = partial(bench.library, "internal/kernels", f"Kernels/{name}", f"-order={n}", repeats=CALLS)
    ours, theirs = bench.turns(library, partial(call, PEERS[name], matrices(n), repeats=CALLS))
    yield single(f"kernel: {name}", shape(n, n), ours, "SciPy", theirs, least=TARGETS.get(name, 0))


CASES = {f"{name}-{n}": partial(compare, name, n) for name in PEERS for n in ((1000, 2000) if name in TARGETS else (1000,))}
