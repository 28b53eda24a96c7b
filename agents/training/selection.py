"""Which policy a run keeps: the one that does best on the validation episodes."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from slipangle.agents.evaluation.scoring import MAX_SEED, EpisodeSet
from slipangle.agents.policies.carrying import CONDITIONS, driver_settings
from slipangle.agents.recipes import recipe_for
from slipangle.agents.recipes.base import Figures
from slipangle.agents.training.checkpoints import Checkpoint
from slipangle.agents.training.config import TrainConfig
from slipangle.agents.training.run_folder import existing
from slipangle.envs.policies.trained import NetworkPolicy
from slipangle.physics.common.errors import InputError, blaming

VALIDATION_SEED = MAX_SEED
"""On a run's own tracks, this keeps the starts apart from those that `eval` uses by default."""
VALIDATED_AS_TRAINED = ("loose_cones", "track", "track_seed", "difficulty", "num_variants", *CONDITIONS)


class Choice(NamedTuple):
    """The policy that a resumed run goes on with."""

    policy: NetworkPolicy
    results: Figures
    as_before: bool
    """Whether it is the one that the run kept at its checkpoint."""
    fault: str | None
    """Unless it is the one in policy.npz, what to tell the user."""


class Selection:
    """Episodes as `eval` runs them, but on the validation split, or on the run's own tracks."""

    def __init__(self, config: TrainConfig) -> None:
        arguments = {name: config.env[name] for name in VALIDATED_AS_TRAINED}
        arguments |= driver_settings(config.task, config.env)
        arguments |= {"track_split": "validation", "threads": config.threads}
        self._recipe = recipe_for(config.task)
        arguments |= self._recipe.validation(config.env)
        self._episodes = EpisodeSet(config.task, config.validation_episodes, VALIDATION_SEED, arguments)

    @property
    def observation_names(self) -> tuple[str, ...]:
        """Those of the run's sensors. The learner's env may carry further sensors."""
        return self._episodes.envs.observation_names

    def compile(self, policy: NetworkPolicy) -> None:
        self._episodes.compile(policy)

    def close(self) -> None:
        self._episodes.close()

    def validate(self, policy: NetworkPolicy) -> Figures:
        results = self._episodes.run(policy)
        del results["details"]
        return results | {"steps": policy.header.steps}

    def rank(self, results: Figures) -> tuple[float, float]:
        """The return decides between policies that have no success yet."""
        return self._recipe.score(results), results["return_mean"]

    def recover(self, path: Path, checkpoint: Checkpoint, latest: NetworkPolicy) -> Choice:
        """The better of the policy on disk and the checkpoint's copy. Failing both, the `latest` network.

        Stored results are not trusted, since they may be those of another policy, config or release.
        """
        copy, status = checkpoint.copies.policy if checkpoint.copies else None, checkpoint.status
        kept_at = status.best["steps"] if status.best else status.steps
        try:
            found = self._read(path, latest, kept_at)
        except InputError as error:
            if copy:
                return Choice(copy, self.validate(copy), True, f"{error}; it is restored from the checkpoint")
            remedy = f"the checkpoint has no copy, so its network of step {status.steps:,} stands in"
            return Choice(latest, self.validate(latest), kept_at == status.steps, f"{error}; {remedy}")
        results = self.validate(found)
        if copy is None or found.has_weights_of(copy):
            return Choice(found, results, True, None)
        if self.rank(results) > self.rank(best := self.validate(copy)):
            return Choice(found, results, False, None)
        return Choice(copy, best, True, f"{path}: is no better than the checkpoint's copy, which is restored")

    def _read(self, path: Path, own: NetworkPolicy, steps: int) -> NetworkPolicy:
        """A policy of the same make as `own`. `steps` stand in for those of a file that records none."""
        found = NetworkPolicy.load(existing(path))
        with blaming(path):
            if _make(found) != _make(own):
                raise InputError("is the policy of another run")
            found.check_fits(self._episodes.envs.batch)
        steps = steps if found.header.steps is None else found.header.steps
        return replace(found, header=found.header.model_copy(update={"steps": steps}))


def _make(policy: NetworkPolicy) -> tuple[object, ...]:
    header = policy.header
    shapes = [weights.shape for weights, _ in policy.layers]
    return header.env_id, header.activation, header.output, header.sight, shapes
