"""The training loop: learn a round, follow the schedules, validate, checkpoint."""

import collections
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, Self

import numpy as np

from slipangle.agents.evaluation.scoring import summarise, timed
from slipangle.agents.learners.protocol import MakeLearner, Setup
from slipangle.agents.policies.carrying import CONDITIONS, driver_settings
from slipangle.agents.recipes.base import Figures, Info
from slipangle.agents.training.checkpoints import Checkpoint, Status
from slipangle.agents.training.config import TrainConfig, sight_of
from slipangle.agents.training.league import League, with_past
from slipangle.agents.training.run_folder import RunFolder
from slipangle.agents.training.saving import Saver
from slipangle.agents.training.schedules import averaging_rate, difficulty, reward_weights
from slipangle.agents.training.selection import Selection
from slipangle.envs.policies.trained import NetworkPolicy, PolicyHeader
from slipangle.envs.registry import find_task
from slipangle.physics.common import archives
from slipangle.physics.common.errors import InputError
from slipangle.physics.packing.grounds import kind_of
from slipangle.physics.tracks.identity import Match

RECENT_EPISODES = 200
"""How many training episodes the logged means cover."""


class Trainer:
    """One sitting of a run. Use it in a `with` block, which closes its envs."""

    def __init__(self, config: TrainConfig, folder: RunFolder, make_learner: MakeLearner) -> None:
        self._config, self._folder, self._saver = config, folder, Saver(folder, config)
        self._episodes: collections.deque[Info] = collections.deque(maxlen=RECENT_EPISODES)
        self._status = Status()
        self._sight = (setup := learner_setup(config)).sight
        with ExitStack() as stack:
            self._learner = stack.enter_context(closing(make_learner(setup)))
            self._selection = stack.enter_context(closing(Selection(config)))
            self._resources = stack.pop_all()
        self._league = League(config, self._learner.env)
        pool = self._learner.env.tracks
        self._own_tracks = None if config.env["track"] is None else kind_of(pool).key(pool)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def run(
        self,
        checkpoint: Checkpoint | None,
        stopped: Callable[[], bool],
        on_progress: Callable[[Status], None],
    ) -> Status:
        """Learn from the start, or on from a checkpoint. The caller holds the folder's lock."""
        if checkpoint:
            self._restore(checkpoint)
            choice = self._selection.recover(self._folder.policy_file, checkpoint, self._policy())
            self._update(best=choice.results)
            self._saver.take_up(checkpoint, choice, self._learner.export(choice.policy.layers))
        self._saver.save_config()
        self._selection.compile(self._policy())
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
        if self._league.is_due(used):
            self._league.admit(self._policy())
        self._league.seat(self._status.steps)
        done = self._learner.learn_round(used, (config.steps or sys.maxsize) - self._status.steps, stopped)
        self._episodes.extend(timed(info, config.env["control_hz"]) for info in done.episodes)
        self._count(done.steps)
        self._learner.update_average(averaging_rate(config, self._status.budget_used - used))
        self._log_training(done.figures)
        if self._steps_since_validation() >= config.learner.validation_interval:
            self._validate()
        elif self._status.seconds - self._saved_at >= config.checkpoint_seconds:
            self._save_checkpoint()

    def _follow_curriculum(self) -> None:
        self._learner.env.set_reward_weights(reward_weights(self._config, self._status.budget_used))
        self._learner.env.set_difficulty(difficulty(self._config, self._status.budget_used))

    def _conclude(self) -> None:
        if self._steps_since_validation():
            # First, because whoever sent SIGTERM may not wait for the validation.
            self._save_checkpoint()
            self._validate()
        self._saver.finish()

    def _count(self, more_steps: int = 0) -> None:
        steps, seconds = self._status.steps + more_steps, time.monotonic() - self._origin
        self._update(steps=steps, seconds=seconds, budget_used=self._config.budget_used(steps, seconds))

    def _update(self, **changes: Any) -> None:
        self._status = self._status.model_copy(update=changes)

    def _steps_since_validation(self) -> int:
        return self._status.steps - int(self._status.latest["steps"] if self._status.latest else 0)

    def _log_training(self, learners_own: dict[str, float]) -> None:
        figures = learners_own | {"time/fps": self._status.steps / self._status.seconds}
        if episodes := list(self._episodes):
            self._update(recent=summarise(self._config.task, episodes))
            figures |= _scalars("rollout", self._status.recent or {}) | _episode_scalars(episodes)
        self._saver.log(self._status, figures)

    def _validate(self) -> None:
        results = self._selection.validate(policy := self._policy())
        self._saver.log(self._status, _scalars("validation", results))
        self._update(latest=results)
        best, rank = self._status.best, self._selection.rank
        if best is None or rank(results) >= rank(best):
            self._update(best=results)
            self._keep(policy)
        self._count()
        self._save_checkpoint()

    def _policy(self) -> NetworkPolicy:
        config, env = self._config, self._learner.env
        header = PolicyHeader(
            task=config.task,
            env_id=find_task(config.task).env_id,
            env=driver_settings(config.task, config.env),
            observation_names=[
                name for name in self._selection.observation_names if name not in config.blind_to
            ],
            action_names=env.action_names,
            control_hz=config.env["control_hz"],
            activation=config.learner.activation,
            output=self._learner.output,
            steps=self._status.steps,
            conditions={name: config.env[name] for name in CONDITIONS},
            one_way=env.settings.one_way if self._sight else (),
            sight=self._sight,
        )
        return NetworkPolicy(header, self._learner.layers())

    def _keep(self, policy: NetworkPolicy) -> None:
        self._saver.keep(policy, self._learner.export(policy.layers))

    def _save_checkpoint(self) -> None:
        if self._status.best is None:
            self._keep(self._policy())
        tracks = self._own_tracks.text if self._own_tracks else None
        self._saver.save(self._status, tracks, self._learner.state() | self._league.state())
        self._saved_at = self._status.seconds

    def _restore(self, checkpoint: Checkpoint) -> None:
        config, status, path = self._config, checkpoint.status, self._folder.checkpoint_file
        if self._own_tracks and self._own_tracks.compare(str(checkpoint.tracks)) is Match.OTHER:
            raise InputError(
                f"{path}: was trained on other tracks; a track file of the run has changed since"
            )
        self._status = status
        self._update(budget_used=config.budget_used(status.steps, status.seconds))
        self._follow_curriculum()
        with archives.reading(path, "checkpoint"):
            # A fresh seed, or every sitting would begin with the same starts and the same noise.
            self._learner.restore(checkpoint.learner, status.steps, _spread_seed(config.seed, status.steps))
            self._league.restore(checkpoint.learner, self._policy())


def learner_setup(config: TrainConfig) -> Setup:
    return Setup(
        env_id=find_task(config.task).env_id,
        env_arguments=with_past(config.env)
        | {"threads": config.threads, "max_episode_steps": config.max_episode_steps},
        settings=config.learner,
        initial_actions=config.initial_actions,
        seed=_spread_seed(config.seed, 0),
        threads=config.threads,
        sight=sight_of(config),
        blind_to=config.blind_to,
    )


def _spread_seed(seed: int, steps: int) -> int:
    """Row i is seeded with s + i, so runs seeded 0 and 1 would otherwise share all but one stream."""
    return int(np.random.SeedSequence([seed, steps]).generate_state(1)[0])


def _scalars(group: str, results: Figures) -> dict[str, float]:
    figures = {f"{group}/{name}": value for name, value in results.items() if isinstance(value, float)}
    reasons = results["end_reasons"].items()
    return figures | {f"{group}_ends/{reason}": count / results["episodes"] for reason, count in reasons}


def _episode_scalars(episodes: list[Info]) -> dict[str, float]:
    figures = {"rollout/ep_len_mean": float(np.mean([each["episode_steps"] for each in episodes]))}
    for term in episodes[0]["reward_terms"]:
        figures[f"reward_terms/{term}"] = float(np.mean([each["reward_terms"][term] for each in episodes]))
    return figures
