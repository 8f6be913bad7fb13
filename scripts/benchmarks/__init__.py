"""The benchmarks of scripts/bench.

Each area is a module with CASES, which maps a name to something that takes a Bench and yields Lines.
Most are a case.Case: a generator of studies, a size axis, and the functions in peers that do the same job.
"""
import argparse
import importlib
import sys
import time
import traceback
from fnmatch import fnmatch

from .measure import Bench
from .table import COMMANDS, PARTS, STUDIES, Line, Miss, Table, summary

TABLES = {
    STUDIES: ["bounds", "insight", "fields", "fit", "posterior", "sensitivity", "named"],
    COMMANDS: ["commands"],
    PARTS: ["cluster", "files", "model", "operators", "kernels"],
}


def run(args: argparse.Namespace) -> bool:
    """Prints the tables and then the misses, and returns whether there are none."""
    with Bench(args) as bench:
        # NumPy is imported only now, since it would raise the launcher's memory.
        importlib.import_module(".signals", __name__).seed = args.seed
        chosen = {table: cases for table, areas in TABLES.items() if (cases := choose(areas, args.only or [""]))}
        if not chosen:
            sys.exit("no case has such a name; --list gives them")
        if args.list:
            print(*(name for cases in chosen.values() for name in cases), sep="\n")
            return True
        misses = [miss for table, cases in chosen.items() for miss in fill(bench, table, cases)]
        print(summary(misses))
        return not misses


def choose(areas: list[str], patterns: list[str]) -> dict:
    cases = {f"{area}/{name}": case for area in areas for name, case in importlib.import_module(f".{area}", __name__).CASES.items()}
    return {name: case for name, case in cases.items() if any(fnmatch(name, pattern + "*") for pattern in patterns)}


def fill(bench: Bench, table: Table, cases: dict):
    """Prints a table, and yields its misses. A case that fails does not cost the rest of the run."""
    print(table.head())
    for name, case in cases.items():
        start = time.monotonic()
        try:
            for line in case(bench):
                print(table.markdown(line), flush=True)
                yield from line.misses(name)
        except Exception as fault:
            traceback.print_exc()
            yield Miss.failure(Line(name, "", {}), name, fault)
        print(f"{name} took {time.monotonic() - start:.1f} s", file=sys.stderr)
    print()
