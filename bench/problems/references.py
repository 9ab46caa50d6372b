"""What can be had with no network."""

import numpy as np

from bench.problems.problem import Coding, Rows
from bench.records import Reference


def references(coding: Coding, training: Rows, heldout: Rows) -> tuple[Reference, Reference]:
    """The errors of the training rows' mean, and of least squares. For classes, the mean picks the commonest."""
    x_mean, y_mean = training.x.mean(axis=0), training.y.mean(axis=0)
    # One-hot inputs are collinear, but only up to rounding, which the default cut-off can mistake for signal.
    slopes = np.linalg.lstsq(training.x - x_mean, training.y - y_mean, rcond=1e-10)[0]
    mean = (coding.score(rows, np.broadcast_to(y_mean, rows.y.shape)) for rows in (training, heldout))
    linear = (coding.score(rows, (rows.x - x_mean) @ slopes + y_mean) for rows in (training, heldout))
    return Reference(*mean), Reference(*linear)
