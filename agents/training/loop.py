"""The training loop: learn a round, follow the schedules, validate, checkpoint."""

import collections
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, Self

import numpy as np

from slipangle.agents.evaluation.scoring import MAX_SEED, EpisodeSet, summarise, timed
from slipangle.agents.learners.sb3 import LEARNERS
from slipangle.agents.learners.sb3_env import DrivingVecEnv
from slipangle.agents.policies.trained import DRIVER_SETTINGS
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Figures, Info
from slipangle.agents.training.config import TrainConfig
from slipangle.agents.training.history import History
from slipangle.agents.training.run_folder import RunFolder, Status
from slipangle.agents.training.schedules import averaging_rate, difficulty, reward_weights
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError
from slipangle.physics.snapshots import tracks_digest

RECENT_EPISODES = 200
"""How many training episodes the logged means cover."""
VALIDATION_SEED = MAX_SEED
"""On a run's own tracks, this keeps the starts apart from those that `eval` uses by default."""
VALIDATED_AS_TRAINED = (
    "track",
    "track_seed",
    "difficulty",
    "randomize",
    "num_variants",
    "action_delay",
    "observation_noise",
)


class Trainer:
    """One sitting of a run. Use it in a `with` block, which closes its envs."""

    def __init__(self, config: TrainConfig, folder: RunFolder) -> None:
        self._config, self._folder, self._recipe = config, folder, recipe_for(config.task)
        self._episodes: collections.deque[Info] = collections.deque(maxlen=RECENT_EPISODES)
        self._status, self._history = Status(), History(folder.history_file)
        with ExitStack() as stack:
            self._env = stack.enter_context(closing(_training_env(config)))
            self._trial = stack.enter_context(closing(_validation_trial(config)))
            self._learner = LEARNERS[config.algo](config, self._env, _spread_seed(config.seed, 0))
            self._resources = stack.pop_all()
        self._own_tracks = None if config.env["track"] is None else tracks_digest(self._env.tracks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def run(self, stopped: Callable[[], bool], on_progress: Callable[[Status], None]) -> Status:
        """Learn from the folder's checkpoint, if it has one. The caller holds the folder's lock."""
        stored = self._read_checkpoint()
        self._folder.write_config(self._config)
        with self._learner.learning(self._folder.log_folder):
            if stored:
                self._restore(stored)
            self._trial.compile(self._learner.policy())
            self._origin = time.monotonic() - self._status.seconds
            self._save_checkpoint()
            on_progress(self._status)
            while not (self._status.finished or stopped()):
                self._learn_round(stopped)
                on_progress(self._status)
            self._conclude()
        return self._status

    def _learn_round(self, stopped: Callable[[], bool]) -> None:
        config, used = self._config, self._status.budget_used
        self._follow_curriculum()
        ended = self._learner.learn_round(used, stopped)
        self._episodes.extend(timed(info, config.env["control_hz"]) for info in ended)
        self._count()
        self._learner.update_average(averaging_rate(config, self._status.budget_used - used))
        self._log_training()
        if self._steps_since_validation() >= config.learner.validation_interval:
            self._validate()
        elif self._status.seconds - self._saved_at >= config.checkpoint_seconds:
            self._save_checkpoint()

    def _follow_curriculum(self) -> None:
        self._env.set_reward_weights(reward_weights(self._config, self._status.budget_used))
        self._env.set_difficulty(difficulty(self._config, self._status.budget_used))

    def _conclude(self) -> None:
        if self._steps_since_validation():
            # First, because whoever sent SIGTERM may not wait for the validation.
            self._save_checkpoint()
            self._validate()

    def _count(self) -> None:
        steps, seconds = self._learner.model.num_timesteps, time.monotonic() - self._origin
        self._update(steps=steps, seconds=seconds, budget_used=self._config.budget_used(steps, seconds))

    def _update(self, **changes: Any) -> None:
        self._status = self._status.model_copy(update=changes)

    def _steps_since_validation(self) -> int:
        return self._status.steps - int(self._status.latest["steps"] if self._status.latest else 0)

    def _log_training(self) -> None:
        figures = {"time/fps": self._status.steps / self._status.seconds}
        if episodes := list(self._episodes):
            self._update(recent=summarise(self._config.task, episodes))
            figures |= _scalars("rollout", self._status.recent or {}) | _episode_scalars(episodes)
        self._log(figures)

    def _log(self, figures: dict[str, float]) -> None:
        self._history.add(self._status.steps, self._status.seconds, self._learner.log(figures))

    def _validate(self) -> None:
        results = self._trial.run(self._learner.policy())
        del results["details"]
        self._log(_scalars("validation", results))
        results["steps"] = self._status.steps
        self._update(latest=results)
        if self._status.best is None or self._rank(results) >= self._rank(self._status.best):
            self._update(best=results)
            self._save_policy()
        self._count()
        self._save_checkpoint()

    def _rank(self, results: Figures) -> tuple[float, float]:
        """The return decides between policies that have no success yet."""
        return self._recipe.score(results), results["return_mean"]

    def _save_policy(self) -> None:
        self._learner.save_model(self._folder.model_file)
        self._learner.policy().save(self._folder.policy_file)

    def _save_checkpoint(self) -> None:
        if self._status.best is None:
            self._save_policy()
        self._history.save()
        header = self._status.model_dump(mode="json") | {"tracks": self._own_tracks}
        archives.write_arrays(self._folder.checkpoint_file, "checkpoint", header, self._learner.state())
        self._saved_at = self._status.seconds

    def _read_checkpoint(self) -> archives.Arrays | None:
        if not (path := self._folder.checkpoint_file).exists():
            return None
        header, arrays = archives.read_arrays(path, "checkpoint")
        with archives.reading(path, "checkpoint"):
            if header.pop("tracks") != self._own_tracks:
                raise InputError("was trained on other tracks; a track file of the run has changed since")
            self._status = status = Status(**header)
        self._update(budget_used=self._config.budget_used(status.steps, status.seconds))
        if self._status.finished and self._config != self._folder.read_config():
            raise InputError(
                f"the run has already used {status.seconds / 60:.2f} minutes and {status.steps:,} steps; "
                "minutes and steps are totals, so give more than that"
            )
        self._history.resume(status.steps)
        return arrays

    def _restore(self, arrays: archives.Arrays) -> None:
        # A fresh seed, or every sitting would begin with the same starts and the same noise.
        self._learner.model.set_random_seed(_spread_seed(self._config.seed, self._status.steps))
        self._follow_curriculum()
        with archives.reading(self._folder.checkpoint_file, "checkpoint"):
            self._learner.restore(arrays, self._status.steps)


def _spread_seed(seed: int, steps: int) -> int:
    """Row i is seeded with s + i, so runs seeded 0 and 1 would otherwise share all but one stream."""
    return int(np.random.SeedSequence([seed, steps]).generate_state(1)[0])


def _training_env(config: TrainConfig) -> DrivingVecEnv:
    arguments = config.env | {"threads": config.threads, "max_episode_steps": config.max_episode_steps}
    return DrivingVecEnv(config.task, config.learner.num_envs, **arguments)


def _validation_trial(config: TrainConfig) -> EpisodeSet:
    """Episodes as `eval` runs them, but on the validation split, or on the run's own tracks."""
    arguments = {name: config.env[name] for name in (*DRIVER_SETTINGS, *VALIDATED_AS_TRAINED)}
    arguments |= {"track_split": "validation", "threads": config.threads}
    return EpisodeSet(config.task, config.validation_episodes, VALIDATION_SEED, arguments)


def _scalars(group: str, results: Figures) -> dict[str, float]:
    figures = {f"{group}/{name}": value for name, value in results.items() if isinstance(value, float)}
    reasons = results["end_reasons"].items()
    return figures | {f"{group}_ends/{reason}": count / results["episodes"] for reason, count in reasons}


def _episode_scalars(episodes: list[Info]) -> dict[str, float]:
    figures = {"rollout/ep_len_mean": float(np.mean([each["episode_steps"] for each in episodes]))}
    for term in episodes[0]["reward_terms"]:
        figures[f"reward_terms/{term}"] = float(np.mean([each["reward_terms"][term] for each in episodes]))
    return figures
