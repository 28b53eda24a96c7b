"""Finds the unknowns that best explain a log, how well it pins each down, and which it has no need of.

A point holds each unknown as its distance from the spec sheet, in units of the doubt about the sheet. The
cost is chi-squared: the point's length squared, plus the errors, weighed by the evidence that they hold.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.fitting.pieces import SECONDS, Samples
from slipangle.physics.fitting.replay import Candidate, Replay
from slipangle.physics.fitting.unknowns import CORRECTIONS, Unknown, candidate
from slipangle.physics.tracks.track import Floats

Flags = NDArray[np.bool_]
SCATTERED, SCATTER = 48, 0.8
"""How many points are tried before the first descent, and how widely."""
NUDGES, NUDGE_DEVIATIONS = (0.02, 0.4), 3.0
DAMPINGS = (0.0, 0.003, 0.03, 0.3, 3.0)
RETREATS = (1.0, 0.98, 0.95, 0.9, 0.8, 0.5)
FIRST_ROUNDS, MOST_ROUNDS, LEAST_GAIN = 7, 6, 0.003
"""A descent ends with a round that gains less than this share of the cost."""
OUTLIER, USUAL = 5.0, 0.75
"""A piece counts half, as after a knock, if its squared error is so many times that quantile of them all."""
LEAST_NOISE = 0.005
"""Of a signal's spread. No replay follows a log more closely."""
TRUST = {"ay": 0.25, "ax": 0.25}
"""Accelerometers also feel slopes, and are often filtered."""
SIGNIFICANT, NOTICEABLE = 9.0, 2.0
"""The least chi-squared that an unknown with a `worth` must explain; and any other that is undetermined."""
MOST_PRUNED = 6
MOST_EVIDENCE = 3000.0
"""An unknown's `worth` is a share of the cost up to this, so that a long, clean log shows fine things."""
LOOSE = 0.4
"""An unknown is undetermined if the log leaves more than this share of the doubt about it."""


class _Weighing:
    """One signal's share of the cost, with its noise as it is at one point."""

    def __init__(self, logged: Samples, errors: Floats, trust: float) -> None:
        self.pieces, self._piece, self._counts = np.unique(
            logged.piece, return_inverse=True, return_counts=True
        )
        floor = (LEAST_NOISE * np.std(logged.values)) ** 2 + 1e-12
        self._usual = float(np.quantile(self._squares(errors), USUAL)) + floor
        self._shares = 1 / (1 + self._squares(errors) / (OUTLIER * self._usual))
        kept = errors * self._shares[self._piece]
        quarters = 4 * self._piece + np.minimum(4 * logged.time // SECONDS, 3).astype(int)
        # Errors that keep their sign for a while are one piece of evidence, and not many.
        noise = max(np.sum(np.bincount(block, kept) ** 2) / len(kept) for block in (self._piece, quarters))
        self._weight = trust / (max(noise, np.mean(kept**2)) + floor * self._counts.mean())

    def _squares(self, errors: Floats) -> Floats:
        return np.bincount(self._piece, errors**2) / self._counts

    def costs(self, errors: Floats) -> Floats:
        """Of each of `pieces`."""
        most = OUTLIER * self._usual
        return np.asarray(self._weight * most * self._counts * np.log1p(self._squares(errors) / most))

    def weights(self) -> Floats:
        return np.asarray(self._weight * self._shares[self._piece])


class _Bowl(NamedTuple):
    """The cost near a point, as a quadratic."""

    centre: Floats
    slope: Floats
    curvature: Floats
    weighings: dict[str, _Weighing]
    cost: float

    def at(self, point: Floats) -> float:
        step = point - self.centre
        return float(self.cost + 2 * self.slope @ step + step @ self.curvature @ step)

    def deviations(self, is_free: Flags) -> Floats:
        found = np.zeros(len(is_free))
        found[is_free] = np.sqrt(np.diag(np.linalg.inv(self.curvature[np.ix_(is_free, is_free)])))
        return found


class Search:
    def __init__(
        self, replay: Replay, base: Candidate, unknowns: Sequence[Unknown], on_round: Callable[[], None]
    ) -> None:
        self._replay, self._base, self.unknowns, self._on_round = replay, base, unknowns, on_round
        self._low, self._high = np.array([each.bounds() for each in unknowns]).T
        self._all = np.ones(len(unknowns), bool)

    def run(self) -> tuple[Floats, Floats]:
        """Fit all the unknowns, put back those that explain too little, and fit the rest again.

        Returns the point, and its deviations with every unknown in doubt, even those that were put back.
        """
        bowl = whole = self._descend(self._scatter(), self._all, rounds=FIRST_ROUNDS)
        is_fault = np.array([each.name in CORRECTIONS for each in self.unknowns])
        is_free = self._needed(whole, self._all) | ~is_fault
        # Faults that are not believed may have led the settings astray, so these are judged without them.
        if whole.at(point := self._lowest(whole, is_free)) > whole.cost + SIGNIFICANT:
            bowl = self._descend(point, is_free, whole)
        is_free = self._needed(bowl, is_free)
        point = self._lowest(bowl, is_free)
        if is_free.any():
            point = self._pruned(self._descend(point, is_free, bowl), is_free)
        bowl = self._bowl(point, self._all, whole)
        return bowl.centre, bowl.deviations(self._all)

    def moved(self, point: Floats) -> dict[Unknown, float]:
        return {each: each.value(at) for each, at in zip(self.unknowns, point.tolist(), strict=True) if at}

    def candidate(self, point: Floats) -> Candidate:
        return candidate(self._base, self.moved(point))

    def _errors(self, points: Sequence[Floats]) -> dict[str, Floats]:
        """A point whose settings make no car drives as the first does, and so gains nothing."""
        first = self.candidate(points[0])
        return self._replay.errors([first, *(self._valid(point) or first for point in points[1:])])

    def _valid(self, point: Floats) -> Candidate | None:
        try:
            return self.candidate(point)
        except InputError:
            return None

    def _within_reach(self, point: Floats) -> Floats:
        """Drawn toward the sheet until it makes a car. Settings that are each in bounds may not, together."""
        return next((share * point for share in RETREATS if self._valid(share * point)), 0 * point)

    def _scatter(self) -> Floats:
        """The best of many, since a sheet may be so far off that its car spins where the real one grips."""
        is_main = [not each.worth for each in self.unknowns]
        drawn = np.random.default_rng(0).normal(0, SCATTER, (SCATTERED, len(is_main))) * is_main
        points = np.clip([0 * drawn[0], *drawn], self._low, self._high)
        sizes = [np.log(abs(each).mean(axis=1) + 1e-12) for each in self._errors([*points]).values()]
        return np.asarray(points[np.argmin(np.sum(sizes, axis=0))])

    def _descend(
        self, point: Floats, is_free: Flags, last: _Bowl | None = None, rounds: int = MOST_ROUNDS
    ) -> _Bowl:
        """Levenberg-Marquardt, with every nudge and every damping tried side by side."""
        bowl = self._bowl(point, is_free, last)
        for _ in range(rounds):
            trials = [bowl.centre, *(self._lowest(bowl, is_free, damping) for damping in DAMPINGS)]
            trials += [(bowl.centre + trial) / 2 for trial in trials[1:]]
            costs = self._costs(bowl, trials).sum(axis=1)
            bowl = self._bowl(trials[np.argmin(costs)], is_free, bowl)
            self._on_round()
            if costs[0] - min(costs) < LEAST_GAIN * costs[0]:
                break
        return bowl

    def _costs(self, bowl: _Bowl, points: Sequence[Floats]) -> Floats:
        """By point, and then by piece, with the point's own cost last."""
        points = [*map(self._within_reach, points)]
        errors, costs = self._errors(points), np.zeros((len(points), len(self._replay.pieces.starts) + 1))
        for name, weighing in bowl.weighings.items():
            costs[:, weighing.pieces] += [*map(weighing.costs, errors[name])]
        costs[:, -1] = np.sum(np.square(points), axis=1)
        return costs

    def _bowl(self, point: Floats, is_free: Flags, last: _Bowl | None) -> _Bowl:
        point, nudges = self._within_reach(point), _nudges(is_free, last)
        ups, downs = (np.clip(point + each, self._low, self._high) for each in (nudges, -nudges))
        errors, logged = self._errors([point, *ups, *downs]), self._replay.logged
        weighings = {
            name: _Weighing(logged[name], each[0], TRUST.get(name, 1.0)) for name, each in errors.items()
        }
        slope, curvature, unmix = point.copy(), np.eye(len(point)), np.linalg.pinv(ups - downs)
        for name, each in errors.items():
            rises = unmix @ (each[1 : 1 + len(ups)] - each[1 + len(ups) :])
            weighed = rises * weighings[name].weights()
            slope, curvature = slope + weighed @ each[0], curvature + weighed @ rises.T
        cost = point @ point + sum(each.costs(errors[name][0]).sum() for name, each in weighings.items())
        return _Bowl(point, slope, curvature, weighings, float(cost))

    def _lowest(self, bowl: _Bowl, is_free: Flags, damping: float = 0.0) -> Floats:
        """Within the bounds, and with the unknowns that are not free as the sheet has them."""
        from scipy.optimize import lsq_linear

        point = np.zeros(len(is_free))
        if is_free.any():
            curvature = (
                bowl.curvature + damping * np.mean(np.diag(bowl.curvature)[is_free]) * np.eye(len(point)) / 10
            )
            root = np.linalg.cholesky(curvature[np.ix_(is_free, is_free)])
            target = np.linalg.solve(root, (curvature @ bowl.centre - bowl.slope)[is_free])
            point[is_free] = lsq_linear(root.T, target, (self._low[is_free], self._high[is_free]), "bvls").x
        return point

    def _spare(self, bowl: _Bowl, is_free: Flags) -> tuple[list[Flags], Floats]:
        """What stays free without each unknown that might go, and the cost that it must save to stay."""
        worths = np.array([each.worth for each in self.unknowns])
        needs = np.where(
            worths > 0, np.maximum(SIGNIFICANT, worths * min(bowl.cost, MOST_EVIDENCE)), NOTICEABLE
        )
        spare = np.flatnonzero(is_free & ((worths > 0) | (bowl.deviations(is_free) > LOOSE)))
        return [is_free & (np.arange(len(is_free)) != at) for at in spare], needs[spare]

    def _needed(self, bowl: _Bowl, is_free: Flags) -> Flags:
        """Drops unknowns one at a time, always the one that the bowl would miss the least."""
        while True:
            rests, needs = self._spare(bowl, is_free)
            least, *costs = (bowl.at(self._lowest(bowl, each)) for each in (is_free, *rests))
            if min(missed := (np.array(costs) - least) / needs, default=1) >= 1:
                return is_free
            is_free = rests[np.argmin(missed)]

    def _pruned(self, bowl: _Bowl, is_free: Flags) -> Floats:
        """The same by driving, since a limit that is barely reached looks vital to the bowl.

        What an unknown does for its best piece does not count, as some setting explains any one mishap.
        """
        for _ in range(MOST_PRUNED):
            rests, needs = self._spare(bowl, is_free)
            points = [bowl.centre * rest for rest in rests] + [self._lowest(bowl, rest) for rest in rests]
            costs = self._costs(bowl, [bowl.centre, *points])
            rises = costs[1:] - costs[0]
            missed = (rises.sum(axis=1) - rises[:, :-1].max(axis=1)) / np.tile(needs, 2)
            if min(missed, default=1) >= 1:
                break
            is_free, point = rests[np.argmin(missed) % len(rests)], points[np.argmin(missed)]
            if not is_free.any():
                return point
            bowl = self._descend(point, is_free, bowl, rounds=2)
        return bowl.centre


def _nudges(is_free: Flags, last: _Bowl | None) -> Floats:
    """Along the axes of the last bowl, and the further the flatter it is.

    Gear changes and slides make the errors rough. Short nudges would take that for a slope, and so find
    settings pinned down that are not.
    """
    axes = np.eye(len(is_free))[is_free]
    if last is None:
        return np.asarray(axes * np.sqrt(np.prod(NUDGES)))
    curvatures, turned = np.linalg.eigh(last.curvature[np.ix_(is_free, is_free)])
    return np.asarray((turned * np.clip(NUDGE_DEVIATIONS / np.sqrt(curvatures), *NUDGES)).T @ axes)
