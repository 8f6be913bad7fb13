"""A real coordinator on an empty store, and one-slot worker processes, on loopback."""
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from .measure import Bench, Cost, cpu_time, require


class Daemon:
    """A process that serves until it is stopped."""

    def __init__(self, *command: object):
        self.process = subprocess.Popen([*command, "--log-level", "error"])

    def cpu(self) -> float:
        return cpu_time(self.process.pid)

    def megabytes(self) -> float:
        """Returns the peak so far."""
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) * 1024 / 1e6

    def stop(self) -> float:
        """Returns the CPU time of its whole life, with that of its external models."""
        os.kill(self.process.pid, signal.SIGTERM)
        _, self.process.returncode, usage = os.wait4(self.process.pid, 0)
        return usage.ru_utime + usage.ru_stime


class Deployment:
    def __init__(self, bench: Bench, folder: Path, stack: ExitStack):
        self.bench, self.folder, self.store, self.stack = bench, folder, folder / "store", stack
        self.coordinator = self.start("coordinator", "--store", self.store, "--listen", "127.0.0.1:0")
        self.workers: list[Daemon] = []

    def start(self, program: str, *args: object) -> Daemon:
        daemon = Daemon(self.bench.built(f"cmd/{program}"), *args)
        self.stack.enter_context(daemon.process)
        self.stack.callback(daemon.process.kill)
        return daemon

    def bipctl(self, *args: object) -> Cost:
        """Times a command. The CPU time has the coordinator's in it, and the memory is the command's own."""
        before = self.coordinator.cpu()
        cost = self.bench.process(self.bench.built("cmd/bipctl"), *args, "--store", self.store)
        return replace(cost, cpu=cost.cpu + self.coordinator.cpu() - before)

    def solve(self, *args: object) -> Cost:
        """Times a study from `submit` to its printed result, without the workers' CPU time. The answer is its status."""
        solved = self.bipctl("submit", *args, "--wait")
        status = self.bipctl("status", re.search(r"^id (\w+);", solved.answer, re.MULTILINE)[1], "--json")
        return replace(solved, answer=json.loads(status.answer))


def until(condition) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        require(time.monotonic() < deadline, "the cluster did not start")
        time.sleep(0.005)


@contextmanager
def deployed(bench: Bench, *flags: str, workers: int = 2):
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder, ExitStack() as stack:
        d = Deployment(bench, Path(folder), stack)
        until((d.store / "connect.json").exists)
        d.workers = [d.start("worker", "--connect", d.store / "worker.json", "--slots", "1", *flags) for _ in range(workers)]
        until(lambda: len(json.loads(d.bipctl("workers", "--json").answer)) == workers)
        yield d
