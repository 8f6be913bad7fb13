"""Fits and posteriors in NumPy and SciPy. As a script: peers.py FUNCTION FOLDER

A function takes a study's arrays by the names of their files, and its docstring names it in the
table. It returns the estimate, and the standard errors too wherever bip gives them. SciPy imports a
module when it is first used, so a process pays only for those that it needs.
"""
import json
import sys
from pathlib import Path

import numpy as np
import scipy

SD, PRECISION, ALPHA = 0.01, 50.0, 0.01
PEAK_START = [1, 4.5, 1, 2, 1]


def load(folder: Path) -> dict:
    return {path.stem: np.load(path) for path in folder.glob("*.npy")} | {path.stem: scipy.io.mmread(path).tocsr() for path in folder.glob("*.mtx")}


def errors(information, squares=1, freedom=1):
    return np.sqrt(np.linalg.inv(information).diagonal() * squares / freedom)


def peak(p, t):
    return p[0] * np.exp(-0.5 * ((t - p[1]) / p[2]) ** 2) + p[3] * np.exp(-p[4] * t)


def minpack(t, y):
    """SciPy `leastsq`, exact Jacobian"""
    def slopes(p):
        z = (t - p[1]) / p[2]
        g, e = np.exp(-0.5 * z * z), np.exp(-p[4] * t)
        return np.stack([g, p[0] * g * z / p[2], p[0] * g * z * z / p[2], e, -p[3] * t * e])

    p, covariance, info, *_ = scipy.optimize.leastsq(lambda p: peak(p, t) - y, PEAK_START, Dfun=slopes, col_deriv=True, full_output=True)
    return p, np.sqrt(covariance.diagonal() * (info["fvec"] @ info["fvec"]) / (len(y) - len(p)))


def logistic(method, y, p, q, r):
    x = np.stack([np.ones(len(y)), p, q, r])

    def loss(b):
        z = b @ x
        return np.sum(np.logaddexp(0, z) - y * z), x @ (scipy.special.expit(z) - y)

    b = scipy.optimize.minimize(loss, np.zeros(4), jac=True, method=method).x
    chance = scipy.special.expit(b @ x)
    return b, errors(x * (chance * (1 - chance)) @ x.T)


def bfgs(**data):
    """SciPy BFGS, exact gradient"""
    return logistic("BFGS", **data)


def lbfgs(**data):
    """SciPy L-BFGS-B, exact gradient"""
    return logistic("L-BFGS-B", **data)


def condition(a):
    """Returns a list of the condition number, in a process. There bip gives all the singular values too."""
    return [np.linalg.cond(a)] if __name__ == "__main__" else []


def lstsq(matrix, y):
    """NumPy `lstsq`"""
    x, (squares,), _, values = np.linalg.lstsq(matrix, y)
    return x, errors(matrix.T @ matrix, squares, len(y) - len(x)), values[0] / values[-1]


def gels(matrix, y):
    """LAPACK `dgels`, through SciPy"""
    m, n = matrix.shape
    factors, c, _ = scipy.linalg.lapack.dgels(matrix, y, lwork=65 * n)
    triangle = np.triu(factors[:n])
    inverse, _ = scipy.linalg.lapack.dtrtri(triangle)
    return c[:n], np.sqrt(np.einsum("ij,ij->i", inverse, inverse) * (c[n:] @ c[n:]) / (m - n)), *condition(triangle)


def nnls(matrix, y):
    """SciPy `nnls`"""
    x, residual = scipy.optimize.nnls(matrix, y)
    free, spread = matrix[:, x > 0], np.zeros(len(x))
    spread[x > 0] = errors(free.T @ free, residual**2, len(y) - free.shape[1])
    return x, spread, *condition(matrix)


def lsqr(matrix, y):
    """SciPy `lsqr`"""
    return scipy.sparse.linalg.lsqr(matrix, y, atol=1e-10, btol=1e-10)[:1]


def blur(u, kernel):
    """Convolves an image with a kernel that is one line times itself."""
    line = np.sqrt(kernel.diagonal())
    return scipy.ndimage.convolve1d(scipy.ndimage.convolve1d(u, line, 0, mode="constant"), line, 1, mode="constant")


def penalised(convolution, y):
    """Returns the blur stacked on the weighted differences, and its right-hand side."""
    side, n, weight = len(y), y.size, ALPHA**0.5

    def forward(u):
        u = u.reshape(y.shape)
        return np.r_[blur(u, convolution).ravel(), weight * np.diff(u, axis=1).ravel(), weight * np.diff(u, axis=0).ravel()]

    def back(r):
        across, down = r[n:2 * n - side].reshape(side, -1), r[2 * n - side:].reshape(-1, side)
        edges = np.diff(across, axis=1, prepend=0, append=0) + np.diff(down, axis=0, prepend=0, append=0)
        return (blur(r[:n].reshape(y.shape), convolution) - weight * edges).ravel()

    return scipy.sparse.linalg.LinearOperator((3 * n - 2 * side, n), forward, back, dtype=float), np.r_[y.ravel(), np.zeros(2 * n - 2 * side)]


def deblur(**data):
    """SciPy `lsqr`, separable blur"""
    return lsqr(*penalised(**data))


def deblur_positive(**data):
    """SciPy L-BFGS-B, separable blur"""
    a, b = penalised(**data)

    def loss(u):
        r = a.matvec(u) - b
        return r @ r / 2, a.rmatvec(r)

    options = {"ftol": 1e-13, "gtol": 1e-9}
    return [scipy.optimize.minimize(loss, np.zeros(a.shape[1]), jac=True, method="L-BFGS-B", bounds=scipy.optimize.Bounds(0), options=options).x]


def gaussian(gram, a, y, precision):
    """Returns the Cholesky factor, the mean and the log evidence under a gmrf prior. It overwrites gram."""
    n = len(gram)
    i = np.arange(n)
    gram[i, i] += 2 * precision
    gram[i[:-1], i[1:]] -= precision
    factor, b = scipy.linalg.cholesky(gram, overwrite_a=True, check_finite=False), a.T @ y / SD**2
    mean = scipy.linalg.cho_solve((factor, False), b, check_finite=False)
    logdet = 2 * np.log(factor.diagonal()).sum() - n * np.log(precision) - np.log(n + 1)
    return factor, mean, -(y @ y / SD**2 - b @ mean + logdet + len(y) * np.log(2 * np.pi * SD**2)) / 2


def exact(matrix, y):
    """SciPy Cholesky"""
    factor, mean, evidence = gaussian(scipy.linalg.blas.dsyrk(SD**-2, matrix.T), matrix, y, PRECISION)
    inverse, _ = scipy.linalg.lapack.dtrtri(factor, overwrite_c=True)
    return mean, np.sqrt(np.einsum("ij,ij->i", inverse, inverse)), evidence


def precisions(matrix, y):
    """SciPy, a Cholesky each"""
    gram = scipy.linalg.blas.dsyrk(SD**-2, matrix.T)
    return [gaussian(gram.copy(order="F"), matrix, y, p)[1:] for p in PRECISION * np.logspace(-2, 2, 100)]


if __name__ == "__main__":
    print(json.dumps([part.tolist() for part in globals()[sys.argv[1]](**load(Path(sys.argv[2])))]))
