"""The three ways in to a study. Each returns a Cost, whose answer is the study's result unless it is the library's."""
import tempfile
from pathlib import Path

from .deployment import deployed
from .measure import Bench, Cost, parsed


def library(bench: Bench, study: Path) -> Cost:
    """Times the public package for the study's analysis, on one core."""
    return bench.library("scripts/benchmarks", "Study", f"-study={study}")


def run(bench: Bench, study: Path, *flags: str) -> Cost:
    """Times a whole `bipctl run` on an empty store."""
    with tempfile.TemporaryDirectory(dir=bench.folder) as store:
        return parsed(bench.process(bench.built("cmd/bipctl"), "run", study, "--json", "--store", store, *flags))


def submit(bench: Bench, study: Path, *flags: str) -> Cost:
    """Times `submit --wait`, with a coordinator and two workers that are already up.

    The CPU time is that of all the processes, and the memory is the sum of their peaks.
    """
    with deployed(bench, *flags) as d:
        starting = sum(worker.cpu() for worker in d.workers)
        solved = parsed(d.bipctl("submit", study, "--wait", "--json"))
        megabytes = solved.megabytes + sum(daemon.megabytes() for daemon in [d.coordinator, *d.workers])
        working = sum(worker.stop() for worker in d.workers) - starting
        return Cost(solved.cpu + working, solved.wall, megabytes, solved.answer)
