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


def load(folder: Path) -> dict:
    arguments = json.loads((folder / "given.json").read_text()) | {path.stem: np.load(path) for path in folder.glob("*.npy")}
    for path in folder.glob("*.mtx"):
        arguments[path.stem] = importlib.import_module("scipy.io").mmread(path).tocsr()
    return arguments


module, _, name = sys.argv[1].partition(".")
peer, arguments = getattr(importlib.import_module(module), name), load(Path(sys.argv[2]))
modules, start = len(sys.modules), time.process_time()
answer = peer(**arguments)
call, shortened, imported = time.process_time() - start, sum(clock.shortened_times), len(sys.modules) > modules
text = json.dumps(answer, default=lambda array: array.tolist())
process = time.process_time()
if imported or call < clock.SHORT:
    clock.shortened_times.clear()
    start = time.process_time()
    call = clock.warm(lambda: peer(**arguments))
    shortened = call * sum(clock.shortened_times) / (time.process_time() - start)
print(json.dumps({"title": peer.__doc__.splitlines()[0], "call": call, "process": process, "shortened": shortened, "answer": json.loads(text)}))
