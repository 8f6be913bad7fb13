"""Products with operators, beside SciPy's fastest way. The names are those of the benchmarks of pkg/operator."""
from functools import partial

import numpy as np
from scipy import fft, ndimage, signal, sparse

from .measure import call, fastest
from .peers.fits import blur
from .signals import bell
from .table import shape, single


def compare(bench, benchmark, work, size, ways):
    ours, *calls = bench.turns(partial(bench.library, "pkg/operator", benchmark), *(partial(call, way) for way in ways.values()))
    yield single(work, size, ours, *fastest(dict(zip(ways, calls))))


def convolution(rows, cols, height, width, kind, bench):
    random = np.random.default_rng(1)
    x, k = random.normal(size=(rows, cols)).squeeze(), random.normal(size=(height, width)).squeeze()
    frame = [fft.next_fast_len(n + m // 2, real=True) for n, m in zip(x.shape, k.shape)]
    spectrum = fft.rfftn(k, frame)
    ways = {"SciPy FFT, kept spectrum": lambda: fft.irfftn(fft.rfftn(x, frame) * spectrum, frame), "SciPy `oaconvolve`": partial(signal.oaconvolve, x, k, "same")}
    if x.ndim == 1:
        ways["NumPy `convolve`"] = partial(np.convolve, x, k, "same")
    elif x.size * k.size < 1e7:
        ways["SciPy `ndimage`"] = partial(ndimage.convolve, x, k, mode="constant")
    if kind == "gaussian":
        ways["SciPy `ndimage`, separable"] = partial(blur, x, np.outer(bell(5, width // 2), bell(5, width // 2)))
    return compare(bench, f"Convolution/{rows}-{cols}-{height}-{width}-{kind}", f"convolution, {kind} kernel of {shape(*k.shape)}", shape(*x.shape), ways)


def product(n, per_row, vectors, bench):
    random = np.random.default_rng(1)
    columns, starts = np.sort(random.integers(n, size=(n, per_row), dtype=np.int32)).ravel(), per_row * np.arange(n + 1, dtype=np.int32)
    a, x = sparse.csr_array((random.normal(size=n * per_row), columns, starts), (n, n)), random.normal(size=(n, vectors)).squeeze()
    work = f"sparse product, {per_row} entries a row" + f", {vectors} vectors" * (vectors > 1)
    return compare(bench, f"Sparse/{n}-{per_row}-{vectors}", work, shape(n, n), {"SciPy CSR": lambda: a @ x})


def radon(side, angles, bench):
    return compare(bench, f"Radon/{side}-{angles}", f"Radon projection, {angles} angles", shape(side, side), {})


SIZES = {
    convolution: [(1, 128, 1, 69, "random"), (1, 10_000, 1, 31, "random"), (1, 1_000_000, 1, 1001, "random"), (24, 24, 7, 7, "random"),
                  (128, 128, 35, 35, "gaussian"), (200, 300, 15, 15, "random"), (512, 512, 35, 35, "gaussian"), (512, 512, 35, 35, "random")],
    product: [(1000, 5, 1), (10_000, 50, 1), (100_000, 20, 1), (4000, 100, 128)],
    radon: [(64, 30), (256, 90)],
}
CASES = {"-".join(map(str, [case.__name__, *size])): partial(case, *size) for case, sizes in SIZES.items() for size in sizes}
