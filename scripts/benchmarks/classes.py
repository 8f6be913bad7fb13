"""Bounds under independence and over the other classes of priors, beside mystic."""
from functools import partial

from .bounds import mystic
from .measure import require
from .table import LIBRARY, RUN, Row

PRODUCT = "pkg/robust/product"


def hypervelocity(bench):
    """The upper bound with its outer bound, as a mean over 100 seeds."""
    ours, known = bench.library(PRODUCT, "Hypervelocity", repeats=100), 0.378970530369
    evaluations, upper = ours.answer["most-evaluations"], ours.answer["least-upper-billionths"] / 1e9
    require(abs(upper / known - 1) < 1e-5, f"some seed finds only {upper}")
    yield Row(f"hypervelocity, upper bound, at most {evaluations:,.0f} evaluations", "3 unknowns", LIBRARY, ours,
              "mystic", mystic(bench, "hypervelocity"), 500, ("30,000 evaluations", evaluations <= 30_000))


def ten(case, work, bench):
    """Each unknown is independent, and has a mean and a variance."""
    ours = bench.library(PRODUCT, f"Ten/{case}", repeats=1)
    yield Row(f"{work}, both bounds, {ours.answer['most-evaluations']:,.0f} evaluations", "10 unknowns", LIBRARY, ours)


def acceptance(bench):
    """A study of each class, against mystic's time for the simplest class."""
    for group in "classes", "insight":
        for study in sorted((bench.given("cases") / group).glob("*.yaml")):
            yield Row(f"bounds: {study.stem}", "", RUN, bench.median(bench.bipctl, study), "mystic on normal-mean", mystic(bench, "normal-mean"), 1)


CASES = {"hypervelocity": hypervelocity, "ten-tail": partial(ten, "tail", "tail of a sum"),
         "ten-smooth": partial(ten, "smooth", "root of a mean"), "acceptance": acceptance}
