"""Reading data files, beside NumPy and SciPy. `bipctl check` also hashes the file and checks a study that uses it."""
import json
import sys
from functools import partial

import numpy as np
from scipy import io, sparse

from .measure import call
from .table import shape, single

ROWS = 10**6


def table(bench, columns, form, delimiter=",", newline="\n"):
    path, header = bench.folder / "data.csv", delimiter.join(["y"] + [f"x{i}" for i in range(1, columns)])
    # A block of rows is repeated, since writing them is far slower than reading.
    block = np.random.default_rng(1).normal(size=(ROWS // 10, columns)) * (1000 if form == "%d" else 1)
    np.savetxt(path, block, form, delimiter, newline)
    path.write_bytes((header + newline).encode() + 10 * path.read_bytes())
    return path


def library(form, bench):
    """The file is like that of BenchmarkMillionRows."""
    loadtxt = partial(np.loadtxt, table(bench, 2, form), delimiter=",", skiprows=1)
    ours, theirs = bench.turns(partial(bench.library, "internal/datafile", f"MillionRows/{form[1:]}", repeats=3), partial(call, loadtxt))
    yield single(f"reading a table in `{form}`", shape(ROWS, 2), ours, "NumPy `loadtxt`", theirs)


def check(bench, work, size, sections, peer, program):
    study = bench.folder / "check.json"
    study.write_text(json.dumps({"unknowns": {"m": {}}, "likelihood": "y ~ normal(m, 1)", **sections}))
    ours, theirs = bench.turns(partial(bench.process, bench.built("cmd/bipctl"), "check", study),
                               partial(bench.process, sys.executable, "-c", f"import numpy, scipy; {program}", cwd=bench.folder))
    yield single(f"`bipctl check` of {work}", size, ours, peer, theirs)


def text(work, columns, form, delimiter, newline, bench):
    path = data = table(bench, columns, form, delimiter, newline)
    if delimiter == ";":  # NumPy reads decimal commas only through a slow converter, so it keeps the points.
        data = path.with_stem("commas")
        data.write_bytes(path.read_bytes().replace(b".", b","))
    program = f"numpy.loadtxt({path.name!r}, delimiter={delimiter.strip() or None!r}, skiprows=1)"
    return check(bench, f"a table {work}", shape(ROWS, columns), {"data": data.name}, "NumPy `loadtxt`", program)


def matrix(name):
    return {"data": {"y": 1}, "models": {"G": {"matrix": name}}}


def text_matrix(bench):
    np.savetxt(bench.folder / "a.txt", np.random.default_rng(1).normal(size=(2000, 2000)))
    return check(bench, "a matrix as text", shape(2000, 2000), matrix("a.txt"), "NumPy `loadtxt`", "numpy.loadtxt('a.txt')")


def npy(bench):
    np.save(bench.folder / "a.npy", np.random.default_rng(1).normal(size=(8000, 5000)))
    return check(bench, "a .npy matrix", shape(8000, 5000), matrix("a.npy"), "NumPy `load`", "numpy.load('a.npy')")


def mtx(bench):
    io.mmwrite(bench.folder / "a.mtx", sparse.random_array((10**5, 10**5), density=2e-4, format="csc", rng=1))
    return check(bench, "a .mtx matrix", "2,000,000 entries", matrix("a.mtx"), "SciPy `mmread`", "scipy.io.mmread('a.mtx').tocsr()")


CASES = {
    **{f"library-{form[2:]}": partial(library, form) for form in ("%.3f", "%.6g", "%.17g")},
    "one-column": partial(text, "of short decimals", 1, "%.4f", ",", "\n"),
    "whole": partial(text, "of whole numbers", 2, "%d", ",", "\n"),
    "savetxt": partial(text, "from `savetxt`", 2, "%.18e", " ", "\n"),
    "wide": partial(text, "of short decimals", 20, "%.5f", ",", "\n"),
    "decimal-commas": partial(text, "with decimal commas and CRLF", 3, "%.4f", ";", "\r\n"),
    "text-matrix": text_matrix, "npy": npy, "mtx": mtx,
}
