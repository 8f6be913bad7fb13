"""Linear Gaussian studies under a gmrf prior, in NumPy and SciPy."""
import numpy as np
import scipy

from clock import shortened


def gram(matrix, sd):
    return scipy.linalg.blas.dsyrk(sd**-2, matrix.T)


def solved(information, b, precision):
    """Returns the upper Cholesky factor of the posterior precision, and the mean. It overwrites information."""
    i = np.arange(len(b))
    information[i, i] += 2 * precision
    information[i[:-1], i[1:]] -= precision
    factor = scipy.linalg.cholesky(information, overwrite_a=True, check_finite=False)
    return factor, scipy.linalg.cho_solve((factor, False), b, check_finite=False)


def log_evidence(factor, mean, b, y, sd, precision):
    logdet = 2 * np.log(factor.diagonal()).sum() - len(b) * np.log(precision) - np.log(len(b) + 1)
    return -(y @ y / sd**2 - b @ mean + logdet + len(y) * np.log(2 * np.pi * sd**2)) / 2


def exact(matrix, y, sd, precision, **_):
    """SciPy Cholesky"""
    b = y @ matrix / sd**2
    factor, mean = solved(gram(matrix, sd), b, precision)
    evidence = log_evidence(factor, mean, b, y, sd, precision)
    inverse, _ = scipy.linalg.lapack.dtrtri(factor, overwrite_c=True)
    return mean, np.sqrt(np.einsum("ij,ij->i", inverse, inverse)), evidence


def precisions(matrix, y, sd, precision, **_):
    """SciPy, a Cholesky each"""
    information, b = gram(matrix, sd), y @ matrix / sd**2
    return [log_evidence(*solved(information.copy(order="F"), b, p), b, y, sd, p) for p in precision * np.logspace(-2, 2, 100)]


def cholesky(matrix, y, sd, precision, draws, **_):
    """SciPy Cholesky"""
    factor, mean = solved(gram(matrix, sd), y @ matrix / sd**2, precision)
    noise = np.random.default_rng(1).standard_normal((draws, len(mean))).T
    spread = scipy.linalg.solve_triangular(factor, noise, overwrite_b=True, check_finite=False)
    return mean, np.sqrt(np.einsum("ij,ij->i", spread, spread) / draws)


def rto(convolution, y, sd, precision, draws, **_):
    """SciPy `cg`, preconditioned by sines

    The blur is one line times itself, and each product is with small dense matrices.
    """
    n, line, random = len(y), np.sqrt(convolution.diagonal()), np.random.default_rng(1)
    blur, rough = (scipy.linalg.toeplitz(np.r_[row, np.zeros(n)][:n]) for row in (line[len(line) // 2:], [2, -1]))
    twice, (roughness, sines) = blur @ blur / sd, np.linalg.eigh(rough)
    gains = np.einsum("ij,ij->j", sines, twice @ sines)
    prior = precision * (roughness[:, None] + roughness)
    spectrum = np.outer(gains, gains) + prior

    def operator(f):
        return scipy.sparse.linalg.LinearOperator((n * n, n * n), lambda u: f(u.reshape(n, n)).ravel(), dtype=float)

    def solve(b):
        return scipy.sparse.linalg.cg(operator(lambda u: twice @ u @ twice + precision * (rough @ u + u @ rough)), b.ravel(), rtol=1e-7,
                                      M=operator(lambda u: sines @ (sines.T @ u @ sines / spectrum) @ sines.T))[0]

    def perturbation():
        return blur @ random.standard_normal((n, n)) @ blur / sd + sines @ (np.sqrt(prior) * random.standard_normal((n, n))) @ sines.T

    return solve(blur @ y @ blur / sd**2), np.sqrt(np.mean([solve(perturbation()) ** 2 for _ in range(draws)], axis=0))


def gibbs(matrix, y, **_):
    """NumPy Gibbs, one eigendecomposition

    In the basis that makes the model and the prior diagonal, a sweep is cheap. It returns the draws of both precisions.
    """
    n, random = matrix.shape[1], np.random.default_rng(1)
    values, vectors = scipy.linalg.eigh(matrix.T @ matrix, scipy.linalg.toeplitz(np.r_[2, -1, np.zeros(n - 2)]))
    b, squares = y @ matrix @ vectors, y @ y

    def sweeps(count, d, s):
        kept = np.empty((count, 2 + n))
        for draw in kept:
            spectrum = s * values + d
            u = s * b / spectrum + random.standard_normal(n) / np.sqrt(spectrum)
            d = random.gamma(1 + n / 2) / (1e-4 + u @ u / 2)
            s = random.gamma(1 + len(y) / 2) / (1e-4 + (squares + u @ (values * u - 2 * b)) / 2)
            draw[0], draw[1], draw[2:] = d, s, u
        return kept

    start = sweeps(1000, 100, 1000)[-1, :2]
    with shortened():
        kept = sweeps(10_000, *start)
        np.std(kept[:, 2:] @ vectors.T, axis=0)
    return kept[:, :2].T


def stability(matrix, y, sd, precision, other):
    """SciPy Cholesky"""
    information, b = gram(matrix, sd), y @ matrix / sd**2
    (first, m), (second, k), (middle, _) = (solved(information.copy(order="F"), b, p) for p in (precision, other, (precision + other) / 2))
    logdets = [np.log(factor.diagonal()).sum() for factor in (first, second, middle)]
    pulled = second.T @ (second @ (m - k))
    apart = first.T @ (first @ (m - k)) @ scipy.linalg.cho_solve((middle, False), pulled)
    hellinger = np.sqrt(-np.expm1((logdets[0] + logdets[1]) / 2 - logdets[2] - apart / 8))
    gain = scipy.linalg.solve_triangular(first, matrix.T / sd**2, trans="T", check_finite=False)
    (greatest,) = scipy.linalg.eigvalsh(gain @ gain.T, subset_by_index=[len(b) - 1] * 2)
    return hellinger, np.sqrt(greatest / 8)


def risk(matrix, y, sd, precision):
    """SciPy Cholesky

    The Bayes risks of least squares and of the posterior mean are the traces of their covariances.
    """
    information = gram(matrix, sd)
    factors = [solved(information.copy(order="F"), y @ matrix, p)[0] for p in (0, precision)]
    return [np.sum(scipy.linalg.lapack.dtrtri(factor, overwrite_c=True)[0] ** 2) for factor in factors]
