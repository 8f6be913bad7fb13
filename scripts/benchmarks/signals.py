"""Signals, blurs and random numbers that several areas share."""
import numpy as np

# What --seed gives.
seed = 0


def generator(key: int) -> np.random.Generator:
    return np.random.default_rng([key, seed])


def profile(n: int) -> np.ndarray:
    t = (np.arange(n) + 0.5) / n
    return np.exp(-0.5 * ((t - 0.3) / 0.08) ** 2) + ((0.6 < t) & (t < 0.8))


def bell(width: float, reach: int) -> np.ndarray:
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2) / (width * np.sqrt(2 * np.pi))


def noisy(clean: np.ndarray, sd: float) -> np.ndarray:
    return clean + sd * generator(clean.size).standard_normal(clean.shape)


def smoothing(rows: int, columns: int) -> np.ndarray:
    """Returns a dense matrix whose singular values fall off."""
    distance = np.linspace(0, 1, rows)[:, None] - np.linspace(0, 1, columns)
    return 10 / columns / (1 + (distance / 0.03) ** 2)
