"""Linear models on a few thousand features, by conjugate gradients."""

import numpy as np


def ridge(
    inputs: np.ndarray, targets: np.ndarray, penalty: float, start: np.ndarray, steps: int = 20
) -> np.ndarray:
    """The weights w that minimise |inputs w - targets|^2 + penalty |w|^2, sought from `start`."""
    weights = start.copy()
    residual = inputs.T @ (targets - inputs @ weights) - penalty * weights
    direction, size = residual.copy(), residual @ residual
    for _ in range(steps):
        if size < 1e-8:
            break
        bent = inputs.T @ (inputs @ direction) + penalty * direction
        length = size / (direction @ bent)
        weights += length * direction
        residual -= length * bent
        size, before = residual @ residual, size
        direction = residual + size / before * direction
    return weights


def svm(inputs: np.ndarray, signs: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    """The w that minimises sum max(0, 1 - sign inputs w)^2 + penalty |w|^2.

    Each Newton step is a ridge regression on the examples inside the margin.
    """
    weights, lengths = start, 0.5 ** np.arange(6, dtype=np.float32)[:, None]
    for _ in range(8):
        slack = 1 - signs * (inputs @ weights)
        step = ridge(inputs[slack > 0], signs[slack > 0], penalty, weights, 12) - weights
        losses = (np.maximum(slack - lengths * signs * (inputs @ step), 0) ** 2).sum(1)
        tried = weights + lengths * step
        weights = tried[np.argmin(losses + penalty * (tried**2).sum(1))]
    return weights
