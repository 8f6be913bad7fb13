"""Binding constraints and the next experiment, on the studies of bounds.py."""
import numpy as np

from .bounds import MEAN, PRIOR, SQUARE, scalar, waves
from .case import Case, Job, Peers, agree


def same_without(result, answer):
    agree([[effect[side]["without"] for effect in result["binding"]["q"].values()] for side in ("lower", "upper")], answer, 1e-4)


def experiment(rows, candidates, **sections):
    return scalar(rows, analyses={"next_experiment": {"quantity": "q", "candidates": {f"k{i}": c for i, c in enumerate(candidates)}}}, **sections)


def information(count):
    frequencies = np.round(np.linspace(0.8, 2, count), 3).tolist()
    return Job(experiment(30, [f"E[cos({k}*x)]" for k in frequencies]).study, {"moments": [MEAN, SQUARE], "candidates": frequencies[:1]})


def same_width(result, answer):
    """The peer tries the first candidate."""
    candidates = result["next_experiment"]["candidates"]
    agree([candidates["k0"]["width"]], answer, 1e-2)
    return len(candidates)


CASES = {
    "binding": Case("`binding`", lambda n: scalar(30, waves(n), analyses=["bounds", "binding"]), "constraints", 2, 4, Peers(["grid.binding"], same_without), time=3),
    "information": Case("`next_experiment`: a moment", information, "candidates", 1, 2, Peers(["grid.information"], same_width), memory=0),
    "observation": Case("`next_experiment`: an observation", lambda n: experiment(n, ["normal(x, 0.9)"], prior=PRIOR), "rows", 10, 50,
                        Peers(["grid.observation"], same_width)),
}
