"""All that sets one task apart. Stepping, resets and the interfaces are shared."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from slipangle.envs.core.episode import MAX_TERMS, Episode
from slipangle.envs.core.settings import EnvSettings
from slipangle.physics.common.errors import InputError

NUMBERED_ENDS = (
    *("", "diverged", "rollover", "crash", "fall", "off_track", "spin"),
    *("wrong_way", "stall", "finish", "custom", "time_limit"),
)
"""Snapshots store these numbers, so they are the same in every task. A task's other reasons follow."""
DIVERGED, CUSTOM, TIME_LIMIT = map(NUMBERED_ENDS.index, ("diverged", "custom", "time_limit"))
MAX_STATISTICS = 32
REPORTED = {
    "reward": float,
    "terminated": bool,
    "truncated": bool,
    "end": int,
    "episode_steps": int,
    "track_index": int,
    "is_success": bool,
    "episode_return": float,
}
"""The first entries of every task's report. Its statistics follow, then the total of each reward term."""


@dataclass(frozen=True)
class Task:
    """A built-in one gives its id, limit, word and threshold as literals, which `import slipangle` reads."""

    env_id: str
    max_episode_steps: int
    settings: type[EnvSettings]
    """With a `rewards` group that holds one weight per term."""
    episode: type[Episode]
    courses: Callable[..., tuple[Any, ...]]
    """Generates the default pool from a count, a seed, a split and the `pool_arguments` of its settings."""
    hardness: Callable[[Any], float]
    """Ranks the generated pool for `difficulty`."""
    failures: tuple[str, ...] = ()
    """Its own end reasons that cost the `crash` term. Of several that apply, the first is given."""
    finishes: tuple[str, ...] = ()
    """Those that do not."""
    statistics: Mapping[str, type] = field(default_factory=dict)
    """Fields of `episode` for `info` and telemetry, with their Python types."""
    signals: Mapping[str, type] = field(default_factory=dict)
    """Further fields of `episode`, for telemetry alone. They may be vectors."""
    observed: tuple[str, ...] = ()
    """The entries of the `task` sensor."""
    reset_options: Mapping[str, Callable[[Any], Mapping[str, Any]]] = field(default_factory=dict)
    """Its own options of `reset`. Each checks a value, and gives some `lasting` fields of the episode."""
    engine: Any = None
    """A subclass of `Engine`, if its rows are not simply its cars."""
    word: str = ""
    """The first three tasks also go by a word, which always means version 0."""
    reward_threshold: float | None = None
    """The mean return at which Gymnasium counts it as solved."""

    def __post_init__(self) -> None:
        if len(self.terms) > MAX_TERMS:
            raise InputError(
                f"rewards has {len(self.terms)} terms ({', '.join(self.terms)}), and at most {MAX_TERMS} are "
                "allowed; add some together in `judge`, under one name"
            )
        if len(self.all_statistics) > MAX_STATISTICS:
            raise InputError(f"info lists over {MAX_STATISTICS} fields; read the others with telemetry()")

    def __hash__(self) -> int:
        return hash(self.env_id)

    @property
    def name(self) -> str:
        return self.word or self.env_id

    @functools.cached_property
    def terms(self) -> tuple[str, ...]:
        rewards: Any = self.settings.model_fields["rewards"].annotation
        return tuple(rewards.model_fields)

    @property
    def own_arguments(self) -> tuple[str, ...]:
        """Those that it adds to the arguments of every env."""
        return tuple(name for name in self.settings.model_fields if name not in EnvSettings.model_fields)

    @property
    def all_statistics(self) -> dict[str, type]:
        return {**self.episode.common_statistics, **self.statistics}

    @property
    def reasons(self) -> tuple[str, ...]:
        """Those that terminate an episode, in the order in which they win."""
        ranked = "rollover", "crash", *self.failures, *self.episode.common_failures, *self.finishes
        return tuple(dict.fromkeys(ranked))

    @property
    def end_names(self) -> tuple[str, ...]:
        """By number."""
        return tuple(dict.fromkeys((*NUMBERED_ENDS, *self.reasons)))
