"""CUQIpy's samplers on tanh(matrix u) under a standard normal prior. Each starts at the mode, and returns its chain."""
import cuqi
import numpy as np
from cuqi.distribution import Gaussian, JointDistribution

from clock import shortened
from nonlinear import mode

cuqi.config.PROGRESS_BAR_DYNAMIC_UPDATE = False


def chain(method, warmup, draws, matrix, y, sd, **options):
    model = cuqi.model.Model(lambda u: np.tanh(matrix @ u), *matrix.shape, gradient=lambda direction, u: (direction / np.cosh(matrix @ u) ** 2) @ matrix)
    u = Gaussian(np.zeros(matrix.shape[1]), 1.0, name="u")
    np.random.seed(1)
    sampler = method(JointDistribution(u, Gaussian(model(u), sd**2, name="y"))(y=y), initial_point=mode(matrix, y, sd)[0], **options).warmup(warmup)
    with shortened():
        for _ in range(0, draws, 100):  # one long call costs the square of its draws
            sampler.sample(100)
    return sampler.get_samples().samples[:8, warmup:]


def nuts(**data):
    """CUQIpy NUTS"""
    return chain(cuqi.sampler.NUTS, 50, 200, step_size=0.1, **data)


def mh(**data):
    """CUQIpy MH"""
    return chain(cuqi.sampler.MH, 300, 3000, scale=0.2, **data)


def pcn(**data):
    """CUQIpy pCN"""
    return chain(cuqi.sampler.PCN, 300, 3000, scale=0.2, **data)
