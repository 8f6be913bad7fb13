"""Writes studies and their data, and sets them against the functions of peers.py."""
import json
import sys
from functools import partial
from pathlib import Path
from typing import Callable

import numpy as np
from scipy import io, sparse

from . import peers
from .measure import Bench, call, fastest, require
from .table import LIBRARY, RUN, Row

POSITIVE = {"range": [0, "inf"]}


def write(bench: Bench, name: str, study: dict) -> Path:
    """Writes a study in a folder of its own. Each array goes to a file that is named after its key."""
    folder = bench.folder / name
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

    path = folder / f"{name}.json"
    path.write_text(json.dumps(saved("", study)))
    return path


def against_scipy(bench: Bench, work: str, size: str, study: Path, benchmark: tuple[str, str], ways: list[Callable],
                  compared: Callable[[dict], list], tolerance: float, least: float):
    """Yields a library row and a process row, beside the fastest of SciPy's ways on the study's files.

    compared picks from a result the lists that the ways return.
    """
    data, names = peers.load(study.parent), [way.__doc__ for way in ways]
    ours, *calls = bench.turns(partial(bench.library, *benchmark, f"-study={study}"), *(partial(call, partial(way, **data)) for way in ways))
    yield Row(work, size, LIBRARY, ours, *fastest(names, calls), least)

    ours, *processes = bench.turns(partial(bench.bipctl, study), *(partial(bench.process, sys.executable, peers.__file__, way.__name__, study.parent) for way in ways))
    peer, theirs = fastest(names, processes)
    for got, want in zip(compared(ours.answer), json.loads(theirs.answer)):
        got, want = np.array(got, float), np.array(want, float)
        difference = np.max(np.abs(np.nan_to_num(got) - want)) / np.max(np.abs(want))
        require(difference < tolerance, f"bip and SciPy differ by {difference:.1e}")
    yield Row(work, size, RUN, ours, peer, theirs, least)


def profile(n: int) -> np.ndarray:
    t = (np.arange(n) + 0.5) / n
    return np.exp(-0.5 * ((t - 0.3) / 0.08) ** 2) + ((0.6 < t) & (t < 0.8))


def bell(width: float, reach: int) -> np.ndarray:
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2) / (width * np.sqrt(2 * np.pi))
