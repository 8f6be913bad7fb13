"""Runs one peer as a process of its own: python peers MODULE.FUNCTION FOLDER

The function takes the study's arrays by the names of their files, and the contents of given.json.
Its docstring names it in the table. SciPy imports a module when it is first used, so a process pays
only for those that it needs.
"""
import importlib
import json
import sys
import time
from pathlib import Path

import numpy as np

import clock

# A first call that is shorter than this, or that has imported something, is made again.
COLD = 0.2


def load(folder: Path) -> dict:
    arguments = json.loads((folder / "given.json").read_text()) | {path.stem: np.load(path) for path in folder.glob("*.npy")}
    for path in folder.glob("*.mtx"):
        arguments[path.stem] = importlib.import_module("scipy.io").mmread(path).tocsr()
    return arguments


def timed(peer, arguments: dict) -> dict:
    """Returns the CPU times of the process, of a call, and of the call's shortened part."""
    modules, start = len(sys.modules), time.process_time()
    answer = peer(**arguments)
    end, shortened = time.process_time(), sum(clock.shortened_times)
    text = json.dumps(answer, default=lambda array: array.tolist())
    # A shortened peer returns its sample only to be checked, so it does not pay for writing it.
    process, call = end if shortened else time.process_time(), end - start
    if len(sys.modules) > modules or call < COLD:
        clock.shortened_times.clear()
        start = time.process_time()
        call = min(call, clock.warm(lambda: peer(**arguments)))
        shortened = call * sum(clock.shortened_times) / (time.process_time() - start)
    return {"process": process, "call": call, "shortened": shortened, "answer": json.loads(text)}


module, _, name = sys.argv[1].partition(".")
function = getattr(importlib.import_module(module), name)
print(json.dumps({"title": function.__doc__.splitlines()[0], **timed(function, load(Path(sys.argv[2])))}))
