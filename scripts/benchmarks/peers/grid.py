"""Bounds as a linear program on a grid that is refined around the extreme prior. It proves nothing.

A class of priors is the mixtures of small distributions, one for each point. Its `columns` give at
each point the likelihood, the quantity times the likelihood, and then each constrained moment.
"""
import math
from functools import partial

import numpy as np
import scipy

from clock import shortened

LOW, HIGH = -3, 5
MOMENTS = {"power": lambda x, k: x**k, "wave": lambda x, k: np.cos(k * x), "below": lambda x, k: 1.0 * (x <= k)}
TIGHT = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9, "presolve": False}


def on_grid(table, limits):
    """Returns the greatest posterior mean and its prior, in Charnes and Cooper's form."""
    equal, below = [table[0]], []
    for values, (low, high) in zip(table[2:], limits):
        if low == high:
            equal.append(values - low)
        else:
            below += [values - high] * (high < np.inf) + [low - values] * (low > -np.inf)
    lp = scipy.optimize.linprog(-table[1], below or None, [0] * len(below) or None, equal, np.eye(len(equal))[0], method="highs-ds", options=TIGHT)
    return -lp.fun, lp.x


def lattice(*axes):
    return np.array([side.ravel() for side in np.meshgrid(*axes)])


class Grid:
    """The columns on a coarse grid, which all the programs of a problem share."""

    def __init__(self, columns, box=((LOW, HIGH),), edges=(), inside=None):
        self.columns, self.box, self.inside = columns, np.array(box), inside
        count, self.zoom, self.rounds = (201, 10, 2) if len(box) == 1 else (31, 4, 3)
        self.step = np.diff(self.box) / (count - 1)
        points = lattice(*(np.r_[np.linspace(*side, count), edges, np.add(edges, 1e-11)] for side in box))
        self.points, self.table = self.tabulate(points)

    def tabulate(self, points):
        points = points[:, self.inside(*points)] if self.inside else points
        return points, np.array(np.broadcast_arrays(*self.columns(*points)))

    def upper(self, limits, change=lambda points, table: table, sign=1):
        """Returns the upper bound, or with a sign of -1 the lower, and the moments of its prior."""
        points, table, offsets = self.points, self.table, lattice(*[np.linspace(-1, 1, 2 * self.zoom + 1)] * len(self.box))
        for finer in range(self.rounds + 1):
            changed = np.array(change(points, table))
            changed[1] *= sign
            value, mass = on_grid(changed, limits)
            if finer == self.rounds:
                return sign * value, changed[2:] @ mass / mass.sum()
            near = points[:, mass > 0, None] + (self.step * offsets / self.zoom**finer)[:, None]
            near, more = self.tabulate(np.unique(near.reshape(len(points), -1).clip(self.box[:, :1], self.box[:, 1:]), axis=1))
            points, table = np.hstack([self.points, near]), np.hstack([self.table, more])

    def ends(self, limits, change=lambda points, table: table):
        return np.array([self.upper(limits, change, sign)[0] for sign in (-1, 1)])


def student(residuals, y):
    """Returns the likelihood of the residuals along the last axis, relative to that of y about its mean."""
    return np.exp(2.5 * (np.log1p((y - y.mean()) ** 2 / (4 * len(y))).sum() - np.log1p(residuals**2 / (4 * len(y))).sum(-1)))


def plain(y, moments):
    """Returns the columns of point masses, and the limits on the moments."""
    def columns(x):
        like = student(y - x[:, None], y)
        return np.array([like, x * like, *(MOMENTS[kind](x, k) for kind, k, *_ in moments)])

    return columns, [moment[2:] for moment in moments]


def base_density(x):
    density = np.exp(-0.5 * (x - 0.4) ** 2)
    return density / density.sum()


def cells(count):
    return LOW + (np.arange(count) + 0.5) * (HIGH - LOW) / count


def moment_class(y, moments):
    """HiGHS"""
    columns, limits = plain(y, moments)
    return [Grid(columns, edges=[k for kind, k, *_ in moments if kind == "below"]).ends(limits)]


def sweep(y, moments, spreads):
    """HiGHS"""
    columns, limits = plain(y, moments)
    grid = Grid(columns)
    with shortened():
        return [[grid.ends([limits[0], (-np.inf, spread)]) for spread in spreads]]


def symmetric(y, moments):
    """HiGHS"""
    columns, limits = plain(y, moments)
    return [Grid(lambda x: (columns(x) + columns(0.8 - x)) / 2, [(LOW, 0.4)]).ends(limits)]


def unimodal(y, moments):
    """HiGHS, spline integrals"""
    columns, limits = plain(y, moments)
    x = np.linspace(LOW, HIGH, 201)
    integral = scipy.interpolate.CubicSpline(x, columns(x), axis=1).antiderivative()

    def averaged(end):
        end = np.where(abs(end - 0.2) < 1e-6, 0.2 + 1e-6, end)
        return (integral(end) - integral([0.2])) / (end - 0.2)

    return [Grid(averaged).ends(limits)]


def contamination(y, moments):
    """HiGHS"""
    columns, limits = plain(y, moments)
    x = cells(200)
    base = columns(x) @ base_density(x)
    return [Grid(lambda x: 0.85 * base[:, None] + 0.15 * columns(x)).ends(limits)]


def density_ratio(y, moments):
    """NumPy, cumulative sums"""
    x = cells(1000)
    table = plain(y, moments)[0](x) * base_density(x)
    left, whole = table.cumsum(axis=1), table.sum(axis=1, keepdims=True)
    lower, upper = whole + 2 * left, 3 * whole - 2 * left
    return [[np.min(lower[1] / lower[0]), np.max(upper[1] / upper[0])]]


def density_bounds(y, moments):
    """HiGHS, Dinkelbach's iteration"""
    x = cells(500)
    like, weighted, moment = plain(y, moments)[0](x) * base_density(x)

    def end(sign):
        level, before = weighted.sum() / like.sum(), np.inf
        while abs(level - before) > 1e-6:
            ratio = scipy.optimize.linprog(sign * (level * like - weighted), A_eq=[base_density(x), moment], b_eq=[1, moments[0][2]], bounds=(0.4, 2.5)).x
            level, before = weighted @ ratio / (like @ ratio), level
        return level

    return [[end(-1), end(1)]]


def evidence_of(points, table):
    return np.ones(table.shape[1]), table[0], *table[2:]


def plausible(y, moments):
    """HiGHS"""
    columns, limits = plain(y, moments)
    grid = Grid(columns)
    best, _ = grid.upper(limits, evidence_of)
    return [grid.ends([*limits, (0.7 * best, np.inf)], lambda _, table: [*table, table[0]])]


def least(f, low, high, tolerance=1e-3):
    return scipy.optimize.minimize_scalar(f, bounds=(low, high), options={"xatol": tolerance * (high - low)}).fun


def free_mean(y, moments):
    """HiGHS, a search over the mean"""
    grid = Grid(plain(y, moments)[0])

    def end(sign):
        def negated(mean):
            return -sign * grid.upper([(mean, mean), (-np.inf, 0.8 + mean**2)], sign=sign)[0]

        return -sign * min(negated(0.1), negated(0.9), least(negated, 0.1, 0.9, 1e-2))

    return [[end(-1), end(1)]]


def quantile(y, moments):
    """HiGHS, Brent's method"""
    columns, limits = plain(y, moments)

    def excess(sign, t):
        return Grid(columns, edges=[t]).upper(limits, lambda x, table: [table[0], table[0] * (x[0] <= t), *table[2:]], sign)[0] - 0.8

    return [[scipy.optimize.brentq(partial(excess, sign), LOW + 0.01, HIGH - 0.01, xtol=1e-5) for sign in (1, -1)]]


def variance(y, moments):
    """HiGHS, a search over the centre"""
    columns, limits = plain(y, moments)
    grid = Grid(columns)

    def about(sign, centre):
        return grid.upper(limits, lambda x, table: [table[0], table[0] * (x[0] - centre) ** 2, *table[2:]], sign)[0]

    return [[least(partial(about, sign), *grid.ends(limits)) for sign in (-1, 1)]]


def integrated(y, moments):
    """HiGHS, Gauss–Hermite"""
    nodes, weights = np.polynomial.hermite_e.hermegauss(10)

    def columns(x):
        like = student(y - (x[:, None] + 0.3 * nodes)[..., None], y) @ weights
        return like, x * like, x, x * x

    return [Grid(columns).ends([moment[2:] for moment in moments])]


def line_likelihood(a, b, t, y):
    return student(y - a[..., None] - b[..., None] * t, y)


def joint(t, y):
    """HiGHS"""
    def columns(a, b):
        like = line_likelihood(a, b, t, y)
        return like, (a + b) * like, a, b, a * a + b * b

    return [Grid(columns, [(-2, 3)] * 2, inside=lambda a, b: a + b <= 3 + 1e-12).ends([(0.5, 0.5), (0.3, 0.3), (-np.inf, 1.5)])]


def independent(t, y):
    """SciPy differential evolution

    Each marginal has an atom on either side of its mean, which fixes their weights.
    """
    def negated(sign, atoms):
        a, b = atoms[:2, None], atoms[None, 2:]
        weights = abs(a[::-1] - 0.5) * abs(b[:, ::-1] - 0.3) * line_likelihood(a, b, t, y)
        return -sign * (weights * (a + b)).sum((0, 1)) / weights.sum((0, 1))

    box = [(-2, 0.5 - 1e-9), (0.5 + 1e-9, 3), (-2, 0.3 - 1e-9), (0.3 + 1e-9, 3)]
    return [[-sign * scipy.optimize.differential_evolution(partial(negated, sign), box, vectorized=True, updating="deferred", rng=1).fun for sign in (-1, 1)]]


def chain(means):
    """SciPy L-BFGS-B from 16 starts

    As in `independent`, each marginal has two atoms. One call takes all the differences of a gradient.
    """
    n, means, random = len(means), np.array(means), np.random.default_rng(1)
    box, steps = np.array([np.r_[np.zeros(n), means + 1e-6], np.r_[means - 1e-6, np.ones(n)]]), 1e-8 * np.eye(2 * n + 1, 2 * n, -1)

    def negated(sign, atoms):
        low, high = np.hsplit(atoms + steps, 2)
        weight = (means - low) / (high - low)
        twice, once = (weight * np.exp(k * high) + (1 - weight) * np.exp(k * low) for k in (2j, 1j))
        values = -sign * (twice[:, :-1] * once[:, 1:]).imag.sum(1)
        return values[0], (values[1:] - values[0]) / 1e-8

    def end(sign):
        return -sign * min(scipy.optimize.minimize(partial(negated, sign), random.uniform(*box), jac=True, method="L-BFGS-B", bounds=box.T).fun for _ in range(16))

    return [[end(-1), end(1)]]


def black_box(limits):
    """HiGHS, the model in its own process"""
    beam = np.vectorize(lambda load, span: math.sin(2 * load) * math.exp(span / 2) / (1 + load * span))
    grid = Grid(lambda load, span: (1.0, beam(load, span), load, span, load**2), [(0, 2)] * 2)
    with shortened():
        return [[grid.ends([(0.9, 0.9), (1.1, 1.1), (-np.inf, limit)]) for limit in limits]]


def binding(y, moments):
    """HiGHS

    It solves again only without a constraint that is at its limit. The prices are the duals, which cost nothing.
    """
    columns, limits = plain(y, moments)
    grid, without = Grid(columns), []
    for sign in -1, 1:
        value, reached = grid.upper(limits, sign=sign)
        without.append([grid.upper([*limits[:i], (-np.inf, np.inf), *limits[i + 1:]], sign=sign)[0] if np.isclose(limit, reached[i]).any() else value
                        for i, limit in enumerate(limits)])
    return without


def widest(width, low, high):
    """Scans the outcomes, and closes in on the best."""
    outcomes = np.linspace(low, high, 7)
    widths = [width(outcome) for outcome in outcomes]
    best = np.argmax(widths)
    return max(widths[best], -least(lambda outcome: -width(outcome), outcomes[max(best - 1, 0)], outcomes[min(best + 1, 6)], 0.03))


def information(y, moments, candidates):
    """HiGHS, a search over the outcomes"""
    def width(k):
        columns, (*limits, _) = plain(y, [*moments, ("wave", k, 0, 0)])
        grid = Grid(columns)
        low, high = grid.ends(limits, lambda _, table: [np.ones(table.shape[1]), table[-1], *table[2:-1]])
        return widest(lambda outcome: np.ptp(grid.ends([*limits, (outcome, outcome)])), low + 0.01 * (high - low), high - 0.01 * (high - low))

    with shortened():
        return [[width(k) for k in candidates]]


def observation(y, moments):
    """HiGHS, a search over the outcomes"""
    columns, limits = plain(y, moments)
    grid, x = Grid(columns), cells(400)
    outcomes, step = np.linspace(LOW - 4, HIGH + 4, 400, retstep=True)
    predictive = np.exp(-0.5 * ((outcomes[:, None] - x) / 0.9) ** 2) @ (columns(x)[0] * base_density(x))
    low, high = np.interp([0.025, 0.975], predictive.cumsum() / predictive.sum(), outcomes + step / 2)

    def width(outcome):
        return np.ptp(grid.ends(limits, lambda x, table: [*table[:2] * np.exp(-0.5 * ((x[0] - outcome) / 0.9) ** 2), *table[2:]]))

    return [[widest(width, low, high)]]


def field(y, sd, elements, convolution=None, matrix=None):
    """HiGHS, one eigendecomposition

    The grid is in the logarithm of the prior's precision. The prior's Cholesky root is a weighted running sum.
    """
    if matrix is None:
        matrix = scipy.linalg.toeplitz(np.r_[convolution[len(convolution) // 2:], np.zeros(len(y))][:len(y)])
    n = matrix.shape[1]
    count = np.arange(1.0, n + 1)
    scale = 1 / np.sqrt(count * (count + 1))
    white = np.cumsum(matrix * (count / sd), axis=1)
    white *= scale
    values, vectors = scipy.linalg.eigh((white.T @ white).T, driver="evd", overwrite_a=True, check_finite=False)
    projected = vectors.T @ (white.T @ y / sd)
    along = {element: count[element] * scale[element:] @ vectors[element:] for element in elements}

    def log_evidence(z):
        spectrum = values + 10 ** z[:, None]
        return (n * np.log(10) * z - np.log(spectrum).sum(1) + (projected**2 / spectrum).sum(1)) / 2

    def columns(element, z):
        like = np.exp(log_evidence(z) - peak)
        return like, like * (projected / (values + 10 ** z[:, None]) @ along[element]), z, (z - 2) ** 2

    peak = log_evidence(np.array([2.0]))
    with shortened():
        return [[Grid(partial(columns, element), [(1.7, 2.3)]).ends([(2, 2), (-np.inf, 0.01)]) for element in elements]]
