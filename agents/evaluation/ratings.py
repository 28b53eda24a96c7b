"""Ratings from the orders in which races finish, by the model of Bradley and Terry (1952)."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

POINTS = 400 / math.log(10)
"""Elo's scale: a lead of 400 points means odds of ten to one."""
PRIOR_WINS = 0.5
"""Each entrant is granted so many wins and losses against an average one, so that no rating is infinite."""


def duels(entrants: NDArray[np.intp], positions: NDArray[np.intp], count: int) -> Floats:
    """How often each of `count` entrants finished ahead of each other. The arrays are by race and car."""
    race, ahead, behind = np.nonzero(positions[:, :, None] < positions[:, None, :])
    wins = np.zeros((count, count))
    np.add.at(wins, (entrants[race, ahead], entrants[race, behind]), 1.0)
    np.fill_diagonal(wins, 0.0)
    return wins


def ratings(wins: Floats) -> Floats:
    """The likeliest, given those `duels`. Their mean is zero."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    wins = np.pad(wins, (0, 1), constant_values=PRIOR_WINS)

    def surprise(strengths: Floats) -> tuple[float, Floats]:
        leads = strengths[:, None] - strengths
        upsets = wins * expit(-leads)
        return -(wins * log_expit(leads)).sum(), upsets.sum(0) - upsets.sum(1)

    found = minimize(surprise, np.zeros(len(wins)), jac=True, method="L-BFGS-B", tol=1e-12).x[:-1]
    return np.asarray(POINTS * (found - found.mean()))
