"""Nonlinear posteriors in NumPy and SciPy. A sampler returns its chain, with a row for each unknown."""
import numpy as np
import scipy

from clock import shortened


def marginal(x, weights):
    """Returns the mean, the sd, the median and the central 95% of a density on an even grid."""
    mean, below = x @ weights / weights.sum(), scipy.interpolate.CubicSpline(x, weights).antiderivative()
    return mean, np.sqrt((x - mean) ** 2 @ weights / weights.sum()), *(below.solve(p * below(x[-1]), extrapolate=False)[0] for p in (0.5, 0.025, 0.975))


def decay_density(a, k, t, y, sd):
    residuals = y - a * np.exp(-np.multiply.outer(k, t))
    return -2.5 * np.log1p(residuals**2 / (4 * sd**2)).sum(-1) - 0.5 * ((a - 2) / 0.5) ** 2 - 0.5 * ((k - 1) / 0.3) ** 2


def line_grid(t, y, sd):
    """SciPy, a spline of 200 points"""
    k = np.linspace(-1, 3, 200)
    density = decay_density(2.0, k, t, y, sd)
    return marginal(k, np.exp(density - density.max()))


def plane_grid(t, y, sd):
    """SciPy, splines of 100 × 100 points"""
    a, k = np.linspace(-1, 5, 100), np.linspace(-1, 3, 100)
    density = np.array([decay_density(value, k, t, y, sd) for value in a])
    weights = np.exp(density - density.max())
    return np.transpose([marginal(a, weights.sum(1)), marginal(k, weights.sum(0))])


def mode(matrix, y, sd):
    """Returns the mode of the posterior for tanh(matrix u) under a standard normal prior, and a root of the covariance there."""
    u = np.zeros(matrix.shape[1])
    for _ in range(10):
        fitted = np.tanh(matrix @ u)
        slopes = (1 - fitted**2)[:, None] * matrix / sd
        precision = slopes.T @ slopes + np.eye(len(u))
        u += np.linalg.solve(precision, (y - fitted) @ slopes / sd - u)
    return u, np.linalg.cholesky(np.linalg.inv(precision))


def walk(log_density, u, keep, steps, random):
    chain, now = np.empty_like(steps), log_density(u)
    for draw, step, threshold in zip(chain, steps, -random.standard_exponential(len(steps))):
        tried = log_density(proposal := keep * u + step)
        if tried - now > threshold:
            u, now = proposal, tried
        draw[:] = u
    return chain.T


def misfit(u, matrix, y, sd):
    residuals = np.tanh(matrix @ u) - y
    return residuals @ residuals / (2 * sd**2)


def metropolis(matrix, y, sd):
    """NumPy Metropolis, shaped at the mode"""
    (u, root), random = mode(matrix, y, sd), np.random.default_rng(1)
    with shortened():
        steps = random.standard_normal((20_000, len(u))) @ root.T * 2.38 / np.sqrt(len(u))
        return walk(lambda u: -misfit(u, matrix, y, sd) - u @ u / 2, u, 1, steps, random)


def pcn(matrix, y, sd):
    """NumPy pCN, from the mode"""
    (u, _), random, scale = mode(matrix, y, sd), np.random.default_rng(1), 0.2
    with shortened():
        steps = scale * random.standard_normal((30_000, len(u)))
        return walk(lambda u: -misfit(u, matrix, y, sd), u, np.sqrt(1 - scale**2), steps, random)[:8]


def replicates(t, y, sd, count):
    """SciPy `leastsq`, exact Jacobian"""
    def slopes(p):
        decay = np.exp(-p[1] * t)
        return np.array([decay, -p[0] * t * decay])

    random, truth, squares, held = np.random.default_rng(1), np.array([2, 1]), 0, 0
    for _ in range(count):
        y = 2 * np.exp(-t) + sd * random.standard_normal(len(t))
        p, covariance, *_ = scipy.optimize.leastsq(lambda p: p[0] * np.exp(-p[1] * t) - y, [1, 1], Dfun=slopes, col_deriv=True, full_output=True)
        squares, held = squares + (p - truth) @ (p - truth), held + np.mean(abs(p - truth) < 1.96 * sd * np.sqrt(covariance.diagonal()))
    return squares / count, held / count
