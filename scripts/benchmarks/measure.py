"""Builds bip's programs and benchmarks, and measures them and their peers."""
import argparse
import ctypes
import json
import multiprocessing
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Callable

from .peers.clock import SHORT, warm

ROOT = Path(__file__).resolve().parents[2]
# A contender that has taken LONG seconds sits out the remaining rounds.
LONG = 0.3
# A process that does not compute may wait this many times its limit of CPU time.
PATIENCE = 4


@dataclass
class Cost:
    """The seconds and the peak memory of some work, and its answer."""
    cpu: float = 0
    wall: float = 0
    megabytes: float = 0
    answer: Any = None

    def times(self, factor: float) -> "Cost":
        return replace(self, cpu=self.cpu * factor, wall=self.wall * factor)


def cpu_time(pid: int) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


@contextmanager
def limited(pid: int, seconds: int):
    """Kills a process that passes its limit. RLIMIT_CPU would coarsen the process's own clock to whole ticks."""
    def watch():
        while not ended.wait(0.5):
            if cpu_time(pid) > seconds or time.monotonic() > deadline:
                os.kill(pid, signal.SIGKILL)

    ended, deadline, watcher = threading.Event(), time.monotonic() + PATIENCE * seconds, threading.Thread(target=watch)
    watcher.start()
    yield
    ended.set()
    watcher.join()


def launch(command: list[str], output: Path, limit: int, options: dict) -> Cost:
    """Runs a process to its end, within a limit of CPU seconds."""
    with output.open("w") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=stdout, stderr=stderr, **options)
        with limited(child.pid, limit):
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            wall = time.perf_counter() - start
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        require(child.returncode != -signal.SIGKILL, f"not done in {limit} s")
        if status:
            stderr.seek(0)
            raise RuntimeError(f"{Path(command[0]).name} failed: {stderr.read()[-2000:]}{output.read_text()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6)


def call(f: Callable, *args, repeats: int = 0) -> Cost:
    """Times a call in this process. With repeats, it is the mean of so many after the first."""
    start = time.process_time()
    f(*args)
    first = time.process_time() - start
    if repeats:
        return Cost(timeit.timeit(lambda: f(*args), timer=time.process_time, number=repeats) / repeats)
    return Cost(first if first > SHORT else warm(lambda: f(*args)))


class Bench:
    """One run's options and its folder."""

    def __init__(self, args: argparse.Namespace):
        self.args = args
        if args.scratch:
            args.scratch.mkdir(parents=True, exist_ok=True)
        self.folder = Path(tempfile.mkdtemp(prefix="bench-", dir=args.scratch))
        # A child's peak memory starts from its parent's, so a process that stays small launches them all.
        self.launcher = multiprocessing.get_context("fork").Pool(1)

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_) -> None:
        self.launcher.terminate()
        if self.args.keep:
            print(f"The files are in {self.folder}.", file=sys.stderr)
        else:
            shutil.rmtree(self.folder)

    def given(self, option: str) -> Path:
        folder = getattr(self.args, option)
        require(folder, f"this case needs --{option}")
        return folder

    def turns(self, *contenders: Callable[[], Cost]) -> list[Cost]:
        """Returns the median cost of each contender."""
        samples, spent = [[] for _ in contenders], [0.0] * len(contenders)
        for _ in range(self.args.rounds):
            for i, contender in enumerate(contenders):
                if spent[i] < LONG:
                    start = time.monotonic()
                    samples[i].append(contender())
                    spent[i] += time.monotonic() - start
        return [replace(costs[0], **{part: statistics.median(getattr(cost, part) for cost in costs) for part in ("cpu", "wall", "megabytes")})
                for costs in samples]

    def median(self, f: Callable[..., Cost], *args) -> Cost:
        return self.turns(lambda: f(*args))[0]

    def process(self, *command: object, cwd: Path | None = None, limit: int = 0, **variables: str) -> Cost:
        """Times a whole process. The answer is its output."""
        output, options = self.folder / "output", {"cwd": cwd, "env": os.environ | variables}
        cost = self.launcher.apply(launch, (list(map(str, command)), output, limit or self.args.limit, options))
        return replace(cost, answer=output.read_text())

    @cache
    def built(self, package: str) -> Path:
        """Returns a program of cmd, or the test binary of another package."""
        binary, how = ROOT / "bin" / package.replace("/", "-"), ["build"] if package.startswith("cmd/") else ["test", "-c"]
        self.process("go", *how, "-o", binary, f"./{package}", cwd=ROOT, limit=600, CGO_ENABLED="0")
        return binary

    def library(self, package: str, name: str, *flags: str, repeats: int = 0, cores: int = 1) -> Cost:
        """Times one repeat of a Go benchmark. The answer is its metrics, by their units."""
        pattern = "/".join(f"^{re.escape(part)}$" for part in f"Benchmark{name}".split("/"))
        cost = self.process(self.built(package), "-test.run=^$", f"-test.bench={pattern}", f"-test.benchtime={f'{repeats}x' if repeats else f'{SHORT}s'}",
                            *flags, cwd=ROOT / package, GOMAXPROCS=str(cores))
        metrics = {unit: float(value) for value, unit in re.findall(r"\t *([\d.]+) (\S+)", cost.answer)}
        return Cost(metrics.get("cpu-ns/op", 0) / 1e9, metrics["ns/op"] / 1e9, cost.megabytes, metrics)

    def script(self, name: str, *args: object) -> Cost:
        """Times a whole process of a script in --peers. The answer is the JSON that it ends with."""
        cost = self.process(sys.executable, self.given("peers") / name, *args, limit=120)
        return replace(cost, answer=json.loads(cost.answer.splitlines()[-1]))


def parsed(cost: Cost) -> Cost:
    return replace(cost, answer=json.loads(cost.answer))


def fastest(named: dict[str, Cost]) -> tuple[str, Cost | None]:
    return min(named.items(), key=lambda pair: pair[1].cpu, default=("", None))


def require(condition: object, fault: str) -> None:
    if not condition:
        raise RuntimeError(fault)
