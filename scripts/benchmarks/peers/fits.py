"""Fits in NumPy and SciPy. Each returns the estimate, and its standard errors wherever bip gives them."""
import numpy as np
import scipy

# bip gives the errors of a sparse or matrix-free fit up to so many unknowns.
FACTORED = 2500


def errors(information, squares=1, freedom=1):
    if len(information) <= 100:
        return np.sqrt(np.linalg.inv(information).diagonal() * squares / freedom)
    inverse, _ = scipy.linalg.lapack.dtrtri(scipy.linalg.cholesky(information, check_finite=False), overwrite_c=True)
    return np.sqrt(np.einsum("ij,ij->i", inverse, inverse) * squares / freedom)


def peak(p, t):
    return p[0] * np.exp(-0.5 * ((t - p[1]) / p[2]) ** 2) + p[3] * np.exp(-p[4] * t)


def slopes(p, t):
    z = (t - p[1]) / p[2]
    g, e = np.exp(-0.5 * z * z), np.exp(-p[4] * t)
    return np.stack([g, p[0] * g * z / p[2], p[0] * g * z * z / p[2], e, -p[3] * t * e])


def minpack(t, y, start):
    """SciPy `leastsq`, exact Jacobian"""
    p, covariance, info, *_ = scipy.optimize.leastsq(lambda p: peak(p, t) - y, start, Dfun=lambda p: slopes(p, t), col_deriv=True, full_output=True)
    return p, np.sqrt(covariance.diagonal() * (info["fvec"] @ info["fvec"]) / (len(y) - len(p)))


def penalised_minpack(t, y, start):
    """SciPy `leastsq`, exact Jacobian"""
    weight = 0.05 * np.eye(len(start))
    p, *_ = scipy.optimize.leastsq(lambda p: np.concatenate([peak(p, t) - y, weight @ (p - start)]), start,
                                   Dfun=lambda p: np.hstack([slopes(p, t), weight]), col_deriv=True, full_output=True)
    return [p]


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


def lstsq(matrix, y):
    """NumPy `lstsq`"""
    x, (squares,), *_ = np.linalg.lstsq(matrix, y)
    return x, errors(matrix.T @ matrix, squares, len(y) - len(x))


def gels(matrix, y):
    """LAPACK `dgels`, through SciPy"""
    m, n = matrix.shape
    factors, c, _ = scipy.linalg.lapack.dgels(matrix, y, lwork=65 * n)
    triangle = np.triu(factors[:n])
    inverse, _ = scipy.linalg.lapack.dtrtri(triangle)
    return c[:n], np.sqrt(np.einsum("ij,ij->i", inverse, inverse) * (c[n:] @ c[n:]) / (m - n))


def nnls(matrix, y):
    """SciPy `nnls`"""
    x, residual = scipy.optimize.nnls(matrix, y)
    free, spread = matrix[:, x > 0], np.zeros(len(x))
    spread[x > 0] = errors(free.T @ free, residual**2, len(y) - free.shape[1])
    return x, spread


def lsqr(matrix, y):
    """SciPy `lsqr`"""
    x, _, _, residual, *_ = scipy.sparse.linalg.lsqr(matrix, y, atol=1e-10, btol=1e-10)
    return [x] if len(x) > FACTORED else [x, errors((matrix.T @ matrix).toarray(), residual**2, len(y) - len(x))]


def slsqp(matrix, y, walls):
    """SciPy SLSQP"""
    gram, b, walls = matrix.T @ matrix / len(y), matrix.T @ y / len(y), np.array(walls)
    inside = {"type": "ineq", "fun": lambda u: 1 - walls @ u, "jac": lambda u: -walls}
    return [scipy.optimize.minimize(lambda u: (u @ (gram @ u / 2 - b), gram @ u - b), 0 * b, jac=True, method="SLSQP", constraints=inside, tol=1e-10).x]


def filtered(u, s, vt, y, factors):
    """Returns the solution that keeps each singular value's part by its factor, and its errors."""
    c = u.T @ y
    residual = y - u @ (factors * c)
    return (factors * c / s) @ vt, np.sqrt((factors / s) ** 2 @ vt**2 * (residual @ residual) / (len(y) - factors.sum()))


def gcv(matrix, y, **_):
    """NumPy `svd`"""
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    c, low, high = u.T @ y, -12, 2
    for _ in range(4):
        exponents = np.linspace(low, high, 41)
        lost = 1 / (1 + s**2 / 10 ** exponents[:, None])
        best = np.argmin((lost**2 @ c**2 + y @ y - c @ c) / (len(y) - len(s) + lost.sum(1)) ** 2)
        low, high = exponents[max(best - 1, 0)], exponents[min(best + 1, 40)]
    return filtered(u, s, vt, y, 1 - lost[best])


def tsvd(matrix, y, rank, **_):
    """NumPy `svd`"""
    u, s, vt = np.linalg.svd(matrix, full_matrices=False)
    return filtered(u[:, :rank], s[:rank], vt[:rank], y, np.ones(rank))


def partial_svd(matrix, y, rank, **_):
    """SciPy `svds`"""
    return filtered(*scipy.sparse.linalg.svds(matrix, rank, rng=1), y, np.ones(rank))


def landweber(matrix, y, iterations, step, **_):
    """NumPy, estimate alone"""
    gram, b, u = step * (matrix.T @ matrix), step * (matrix.T @ y), np.zeros(matrix.shape[1])
    for _ in range(iterations):
        u += b - gram @ u
    return [u]


def kaczmarz(matrix, y, iterations, **_):
    """NumPy, estimate alone"""
    u, steps = np.zeros(matrix.shape[1]), matrix / np.einsum("ij,ij->i", matrix, matrix)[:, None]
    for _ in range(iterations):
        for row, step, value in zip(matrix, steps, y):
            u += (value - row @ u) * step
    return [u]


def cgls(matrix, y, iterations, **_):
    """NumPy"""
    u, residual, direction, before = np.zeros(matrix.shape[1]), y.copy(), 0, 1
    for _ in range(iterations):
        slope = residual @ matrix
        direction, before = slope + slope @ slope / before * direction, slope @ slope
        image = matrix @ direction
        length = before / (image @ image)
        u += length * direction
        residual -= length * image
    return [u]


def blur(u, kernel):
    """Convolves an image with a kernel that is one line times itself."""
    line = np.sqrt(kernel.diagonal())
    return scipy.ndimage.convolve1d(scipy.ndimage.convolve1d(u, line, 0, mode="constant"), line, 1, mode="constant")


def penalised(convolution, y, alpha, **_):
    """Returns the blur stacked on the weighted differences, and its right-hand side."""
    side, n, weight = len(y), y.size, alpha**0.5

    def forward(u):
        u = u.reshape(y.shape)
        return np.r_[blur(u, convolution).ravel(), weight * np.diff(u, axis=1).ravel(), weight * np.diff(u, axis=0).ravel()]

    def back(r):
        across, down = r[n:2 * n - side].reshape(side, -1), r[2 * n - side:].reshape(-1, side)
        edges = np.diff(across, axis=1, prepend=0, append=0) + np.diff(down, axis=0, prepend=0, append=0)
        return (blur(r[:n].reshape(y.shape), convolution) - weight * edges).ravel()

    return scipy.sparse.linalg.LinearOperator((3 * n - 2 * side, n), forward, back, dtype=float), np.r_[y.ravel(), np.zeros(2 * n - 2 * side)]


def with_errors(u, free, convolution, y, alpha, **_):
    """Returns a deblurred image and, if it is small, the errors that the noise gives its free pixels."""
    if y.size > FACTORED:
        return [u]
    side, line = len(y), np.sqrt(convolution.diagonal())
    rows, steps = scipy.linalg.toeplitz(np.r_[line[len(line) // 2:], np.zeros(side)][:side]), np.diff(np.eye(side), axis=0)
    model, rough = np.kron(rows, rows)[free], scipy.sparse.kronsum(*[steps.T @ steps] * 2).toarray()
    gain = scipy.linalg.solve((np.kron(rows @ rows, rows @ rows) + alpha * rough)[np.ix_(free, free)], model, assume_a="pos", check_finite=False)
    spread, residual = np.zeros(y.size), (y - blur(u.reshape(y.shape), convolution)).ravel()
    spread[free] = np.sqrt(np.einsum("ij,ij->i", gain, gain) * (residual @ residual) / (y.size - np.vdot(gain, model)))
    return u, spread


def deblur(**data):
    """SciPy `lsqr`, separable blur"""
    u = scipy.sparse.linalg.lsqr(*penalised(**data), atol=1e-10, btol=1e-10)[0]
    return with_errors(u, np.isfinite(u), **data)


def deblur_positive(**data):
    """SciPy L-BFGS-B, separable blur"""
    a, b = penalised(**data)

    def loss(u):
        r = a.matvec(u) - b
        return r @ r / 2, a.rmatvec(r)

    options = {"ftol": 1e-13, "gtol": 1e-9}
    u = scipy.optimize.minimize(loss, np.zeros(a.shape[1]), jac=True, method="L-BFGS-B", bounds=scipy.optimize.Bounds(0), options=options).x
    return with_errors(u, u > 0, **data)
