"""The benchmarks of scripts/bench.

Each area is a module with CASES, which maps a name to a function that takes a Bench and yields Rows.
"""
import argparse
import importlib
import sys
import traceback
from fnmatch import fnmatch

from .measure import Bench
from .table import HEADER, Row

AREAS = ["bounds", "classes", "fit", "gaussian", "samplers", "model", "operators", "kernels", "files", "cluster"]


def run(args: argparse.Namespace) -> bool:
    """Prints the table, and returns whether every target is met."""
    with Bench(args) as bench:
        cases = {f"{area}/{name}": case for area in AREAS for name, case in importlib.import_module(f".{area}", __name__).CASES.items()}
        chosen = [name for name in cases if any(fnmatch(name, pattern + "*") for pattern in args.only or [""])]
        if not chosen:
            sys.exit("no case has such a name; --list gives them")
        if args.list:
            print(*chosen, sep="\n")
            return True
        print(HEADER)
        missed = []
        for name in chosen:
            for row in rows(bench, name, cases[name]):
                print(row.markdown(), flush=True)
                if not row.met():
                    missed.append(name)
        print(f"\nMissed or failed: {', '.join(dict.fromkeys(missed))}." if missed else "\nEvery target is met.")
        return not missed


def rows(bench: Bench, name: str, case):
    """Yields a case's rows. A failure is one more, so that it does not cost the rest of the run."""
    try:
        yield from case(bench)
    except Exception:
        traceback.print_exc()
        yield Row(name, "", "", None)
