"""A real coordinator on an empty store, and one-slot worker processes, on loopback."""
import json
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .measure import Bench, Cost, parsed, require


class Deployment:
    def __init__(self, bench: Bench, folder: Path, stack: ExitStack):
        self.bench, self.folder, self.store, self.stack = bench, folder, folder / "store", stack
        self.processes: list[subprocess.Popen] = []

    def start(self, program: str, *args: object) -> None:
        process = self.stack.enter_context(subprocess.Popen([self.bench.built(f"cmd/{program}"), *args, "--log-level", "error"]))
        self.stack.callback(process.terminate)
        self.processes.append(process)

    def bipctl(self, *args: object) -> Cost:
        return self.bench.process(self.bench.built("cmd/bipctl"), *args, "--store", self.store)

    def solve(self, *args: object) -> Cost:
        """Times a study from `submit` to the end of `wait`. The memory is the coordinator's peak."""
        submitted = self.bipctl("submit", *args)
        waited = parsed(self.bipctl("wait", submitted.answer.strip(), "--json"))
        status = waited.answer
        require(status["state"] == "done" and not status["work"]["reused"] and status["work"]["tasks"] == status["progress"]["total"],
                f"the sweep did not solve each point: {status}")
        return Cost(wall=submitted.wall + waited.wall, megabytes=self.megabytes())

    def megabytes(self) -> float:
        """Returns the coordinator's peak memory."""
        return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.processes[0].pid}/status").read_text())[1]) * 1024 / 1e6


def until(condition) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        require(time.monotonic() < deadline, "the cluster did not start")
        time.sleep(0.02)


@contextmanager
def deployed(bench: Bench, workers: int = 2):
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder, ExitStack() as stack:
        d = Deployment(bench, Path(folder), stack)
        d.start("coordinator", "--store", d.store, "--listen", "127.0.0.1:0")
        until((d.store / "connect.json").exists)
        for _ in range(workers):
            d.start("worker", "--connect", d.store / "worker.json", "--slots", "1")
        until(lambda: len(json.loads(d.bipctl("workers", "--json").answer)) == workers)
        yield d
