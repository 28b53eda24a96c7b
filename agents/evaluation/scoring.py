"""Scoring a policy: one episode from a standing start on each of many circuits that it never saw."""

import collections
import functools
import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from slipangle.agents.evaluation.intervals import confidence_intervals
from slipangle.agents.evaluation.laps import FLYING_LAPS, against_line, by_track, flying_figures, line_figures
from slipangle.agents.policies.loading import check_unbound, load_policy, trained_settings
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Figures, Info, Policy, mean
from slipangle.envs.core.batch import Batch
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.starts import ROLLING_HEADING
from slipangle.envs.interfaces.vector import DrivingVectorEnv
from slipangle.envs.policies.finding import PolicySource
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.envs.registry import find_task
from slipangle.envs.rollouts.running import MAX_STEPS, rollout
from slipangle.physics.cars.car import Car
from slipangle.physics.common.errors import InputError, check_integer, shown
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.generators.pools import MAX_POOL
from slipangle.physics.tracks.track import check_flag

Summary = Callable[[list[Info]], Figures]
MAX_SEED = 2**32 - 1
MAX_EPISODES = 4096
"""An evaluation holds all of its circuits in memory at once."""
DEFAULT_EPISODES = 256
SLOWEST_SPEED = 5.0
"""m/s. A car that averages less runs out of time."""
SLOWEST_WHEELBASES, SLOWEST_SHARE = 6.0, 0.4
"""So many per second, or this share of the top commanded speed, will do if that is less."""
START_ALLOWANCE = 20.0
"""s on top of that, for pulling away."""
OPEN_START_SPREAD = 0.2
"""Share of the road's width over which the starts on one open track are spread."""
_ENDINGS = {
    "spin": "Spun",
    "fall": "Fell",
    "off_track": "Left the road",
    "crash": "Crashed",
    "out_of_field": "Left the field",
    "rollover": "Rolled over",
    "stall": "Stalled",
    "wrong_way": "Turned the wrong way",
    "finish": "Reached the finish",
    "parked": "Parked",
    "contact": "Touched something",
    "jackknife": "Jack-knifed",
    "flag": "The race was over",
    "diverged": "The simulation diverged",
    **dict.fromkeys(("time_limit", "window_closed", "stopped", "custom"), "Stopped"),
}


def evaluate(
    task: str,
    policy: PolicySource | Policy,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    on_progress: Callable[[int], None] | None = None,
    *,
    flying: bool = False,
    line: bool | None = None,
    **env_kwargs: Any,
) -> Figures:
    """Score a policy on generated circuits of the test split, or from varied starts on `track`.

    Args:
        task: A task's word or env id, such as "racing" or "Racing-v0".
        policy: "scripted", "expert", "pretrained", a run folder, a policy file, or a function of many
            observations.
        episodes: How many to run.
        seed: Picks the circuits and the starts, which are then the same for every policy.
        on_progress: Called with the number of finished episodes whenever it grows.
        flying: Racing only: whether to drive two laps and time the second.
        line: Racing only: whether to set each lap against `racing_line`, at the cost of solving each track.
            A car that tows has no line.
            By default it is, from version 1 on.
        **env_kwargs: Arguments of the env, such as `car` and `track`. They override a trained policy's own.

    Returns:
        JSON values: `success_rate`, `return_mean`, the task's own figures, `episodes`, the counts of
        `end_reasons`, the 95% confidence `intervals` of the figures, and each episode's record in `details`.
        If `track` is a list, `tracks` has the figures of each.
    """
    check_callback("on_progress", on_progress)
    check_flag("flying", flying)
    check_flag("line", line := recipe_for(task).against_line if line is None else line)
    if "num_envs" in env_kwargs:
        raise InputError("num_envs cannot be set: each episode has a car of its own, so give episodes")
    if env_kwargs.get("max_episode_steps") is not None:
        warnings.warn("max_episode_steps has no effect: the limit follows each track's length", stacklevel=2)
    check_unbound(policy)
    with closing(
        EpisodeSet(task, episodes, seed, trained_settings(policy, task, env_kwargs), flying)
    ) as trial:
        results = trial.run(policy if callable(policy) else load_policy(policy, trial.envs), on_progress)
    if (
        isinstance(tracks := env_kwargs.get("track"), list | tuple)
        and len(trial.envs.batch.tracks_in_use) > episodes
    ):
        warnings.warn(f"episodes = {episodes} leaves out some of the {len(tracks)} tracks", stacklevel=2)
    details = results["details"]
    figures: list[Summary] = [functools.partial(summarise, task), *([flying_figures] if flying else [])]
    tows = any(car.trailer for _, car in trial.places)
    if line and not tows and (best_time := recipe_for(task).best_time):
        details, figures = against_line(details, trial.places, best_time), [*figures, line_figures]
    return _report(details, figures, each_track=isinstance(env_kwargs.get("track"), list | tuple))


def _report(details: list[Info], parts: Sequence[Summary], each_track: bool) -> Figures:
    def figures(episodes: list[Info]) -> Figures:
        return {name: value for part in parts for name, value in part(episodes).items()}

    results = figures(details) | {"intervals": confidence_intervals(details, figures), "details": details}
    if each_track:
        results["tracks"] = [{"track": own[0]["track"]} | figures(own) for own in by_track(details)]
    return results


def check_callback(field: str, value: object) -> None:
    if value is not None and value is not False and not callable(value):
        raise InputError(f"{field} = {shown(value)} must be a function, or None")


def episode_arguments(task: str, episodes: int, seed: int, env_kwargs: dict[str, Any]) -> dict[str, Any]:
    """The env arguments for episodes on unseen circuits, or on the track that `env_kwargs` names."""
    check_integer("episodes", episodes, 1, MAX_EPISODES)
    check_integer("seed", seed, 0, MAX_SEED)
    has_track = env_kwargs.get("track") is not None
    start = {"start": "anywhere" if has_track else "line"} if recipe_for(task).standing_start else {}
    start |= recipe_for(task).trial
    if has_track:
        return start | env_kwargs
    share = EnvSettings(difficulty=env_kwargs.get("difficulty", 1.0)).difficulty
    pool = {
        "track_split": "test",
        "track_seed": seed,
        "num_tracks": math.ceil(min(episodes / share, MAX_POOL)),
    }
    return start | pool | env_kwargs


def start_seed(seed: int) -> int:
    """Row i is seeded with s + i, so neighbouring seeds would otherwise share nearly all their starts."""
    return seed * MAX_EPISODES


def steps_allowed(task: str, track: Track, batch: Batch) -> int:
    if not recipe_for(task).standing_start:
        return min(find_task(task).max_episode_steps, MAX_STEPS)
    small = SLOWEST_WHEELBASES * min(car.chassis.wheelbase for car in batch.fleet.models)
    top = (batch.settings.action_ranges or {}).get("speed", (0.0, math.inf))[1]
    slowest = min(SLOWEST_SPEED, small, SLOWEST_SHARE * top if top > 0 else math.inf)
    laps = getattr(batch.settings, "laps", 1) if track.closed else 1
    return round((laps * track.length / slowest + START_ALLOWANCE) * batch.settings.control_hz)


def end_reason(task: str, info: Info, laps: int = 1) -> str:
    """Why an evaluation episode ended, given its last info."""
    recipe = recipe_for(task)
    if recipe.reached_goal(info, laps):
        return str(recipe.goal or info["end_reason"] or "success")
    return str(info["end_reason"] or "time_limit")


def ending(reason: str) -> str:
    """An end reason as the start of a sentence."""
    return _ENDINGS.get(reason) or f"Ended with {reason!r}"


def timed(info: Info, control_hz: float) -> Info:
    return info | {"seconds": info["episode_steps"] / control_hz}


def summarise(task: str, episodes: list[Info]) -> Figures:
    """The results of some episodes, given the last info of each, `timed`."""
    return {
        "success_rate": mean([each["is_success"] for each in episodes]),
        "return_mean": mean([each["episode_return"] for each in episodes]),
        **recipe_for(task).figures(episodes),
        "episodes": len(episodes),
        "end_reasons": dict(collections.Counter(each["end_reason"] for each in episodes).most_common()),
    }


def _dealt(tracks: NDArray[Any], cars: int, episodes: int) -> NDArray[Any]:
    """Tracks take turns, as cars do, and skip one whenever the pairs would repeat before all have met."""
    rows, count = np.arange(episodes), len(tracks)
    return np.take(tracks, (rows + rows // math.lcm(count, cars) % math.gcd(count, cars)) % count)


class EpisodeSet:
    """A fixed set of episodes, one to a car, that any number of policies can be put through."""

    def __init__(
        self, task: str, episodes: int, seed: int, env_kwargs: dict[str, Any], flying: bool = False
    ) -> None:
        self._task, self._recipe, self._seed = task, recipe_for(task), seed
        self._laps = FLYING_LAPS if flying else 1
        if flying and self._recipe.goal_field != "laps":
            raise InputError(f"flying = True is for a task with laps, such as racing, and not for {task}")
        arguments = episode_arguments(task, episodes, seed, env_kwargs)
        arguments |= {"autoreset_mode": "SameStep", "max_episode_steps": -1}
        self.envs = cast(
            DrivingVectorEnv, gym.make_vec(gym.spec(find_task(task).env_id), episodes, **arguments)
        )
        batch, seating = self.envs.batch, self.envs.batch.fleet.seating
        models = len(batch.cars) if seating.grid == 1 else 1
        self._rows_together = len(seating.seats)
        self._track_indices = _dealt(batch.tracks_in_use, models, seating.races).repeat(self._rows_together)
        self._tracks: Sequence[Track] = [self.envs.tracks[index] for index in self._track_indices]
        if flying and (opened := [track.name for track in self._tracks if not track.closed]):
            raise InputError(f"flying = True needs circuits, and track {opened[0]!r} is open")
        self._limits = self._laps * np.array(
            [steps_allowed(task, each, self.envs.batch) for each in self._tracks]
        )

    @property
    def places(self) -> list[tuple[Track, Car]]:
        """The track and the car of each episode."""
        cars, models = self.envs.batch.cars, self.envs.batch.fleet.model_index
        return [(track, cars[model]) for track, model in zip(self._tracks, models, strict=True)]

    def run(self, policy: Policy, on_progress: Callable[[int], None] | None = None) -> Figures:
        observations, batch = self._start(), self.envs.batch
        if isinstance(policy, NetworkPolicy) and policy.header.sight:
            policy = policy.fitted(batch)
        if (
            not isinstance(policy, NetworkPolicy)
            or policy.header.sight
            or batch.hooks
            or self._laps > 1
            or batch.engine.calls_python
        ):
            return self._results(self._step_through(policy, observations, on_progress))
        rollout(batch, policy, self._limits, False, (), self._recipe.goal_field, on_progress)
        return self._results(batch.reports.row_infos(slice(None)))

    def compile(self, policy: NetworkPolicy) -> None:
        """Have the kernels ready, which training shares, so that compiling is not timed."""
        observations = self._start()
        if policy.header.sight:
            self._step(policy.fitted(self.envs.batch)(observations))
        else:
            rollout(self.envs.batch, policy, 1, False, ())

    def close(self) -> None:
        self.envs.close()

    def _start(self) -> Any:
        """An open track has one start. Further episodes on it stand a little askew, or all would be alike."""
        seed, options = start_seed(self._seed), dict[str, Any](track=self._track_indices)
        observations, _ = self.envs.reset(seed=seed, options=options)
        if self.envs.settings.start == "rolling" or not self._recipe.standing_start:
            return observations
        repeats = np.array([not track.closed for track in self._tracks])
        repeats[: len(self.envs.batch.tracks_in_use) * self._rows_together] = False
        if not repeats.any():
            return observations
        left, right = np.array([(track.width_left[0], track.width_right[0]) for track in self._tracks]).T
        side, turn = np.random.default_rng(seed).uniform(-1, 1, (len(left), 2)).T
        offset = repeats * 0.5 * (left - right + OPEN_START_SPREAD * (left + right) * side)
        options |= {"offset": offset, "heading": ROLLING_HEADING * turn, "reset_mask": repeats}
        return self.envs.reset(seed=seed, options=options)[0]

    def _step_through(
        self, policy: Policy, observations: NDArray[Any], on_progress: Callable[[int], None] | None
    ) -> list[Info]:
        running = np.ones(self.envs.num_envs, bool)
        last_infos: dict[int, Info] = {}
        while running.any():
            observations, ended = self._step(policy(observations))
            if len(rows := np.flatnonzero(ended & running)):
                last_infos.update(zip(rows.tolist(), self.envs.batch.reports.row_infos(rows), strict=True))
                running[rows] = False
                if on_progress:
                    on_progress(len(last_infos))
        return [last_infos[row] for row in sorted(last_infos)]

    def _step(self, actions: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        result = self.envs.batch.step(actions)
        report = self.envs.batch.reports.info()
        done = self._recipe.reached_goal(report, self._laps)
        if self._laps > 1 and len(early := np.flatnonzero(report["is_success"] & ~done)):
            # The timed lap must earn the success again.
            self.envs.batch.engine.episodes.write("is_success", False, early)
        stopped = done | (report["episode_steps"] >= self._limits)
        return result.observations, result.terminated | result.truncated | stopped

    def _results(self, infos: list[Info]) -> Figures:
        rate = self.envs.settings.control_hz
        details = [
            timed(info, rate) | {"track": track.name, "end_reason": end_reason(self._task, info, self._laps)}
            for info, track in zip(infos, self._tracks, strict=True)
        ]
        if self._laps > 1:  # Only the last lap is timed, even if the first was quicker.
            details = [each | {"best_lap_time": each["lap_time"]} for each in details]
        return summarise(self._task, details) | {"details": details}
