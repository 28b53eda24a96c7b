"""Runs that differ only in their seed form a group, which is named by what sets it apart."""

import collections
import itertools
import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from slipangle.agents.comparison.stored import StoredRun
from slipangle.agents.training.config import differences
from slipangle.physics.common.errors import legible

IGNORED = ("task", "seed", "checkpoint_seconds")
"""A task may go by several names, so runs are told apart by their env id."""
MAX_VALUE = 48
"""Letters of a setting's value in a label."""


@dataclass(eq=False)
class Group:
    runs: list[StoredRun]
    settings: dict[str, Any] = field(default_factory=dict)
    """Those in which it differs from another group on the same env, by dotted name."""
    label: str = ""

    @property
    def first(self) -> StoredRun:
        return self.runs[0]

    def suits(self, run: StoredRun) -> bool:
        """Unfinished runs stay apart, since they would pull down the results of the finished ones."""
        alike = (run.env_id, run.status.finished) == (self.first.env_id, self.first.status.finished)
        return alike and not any(_differences(self.first, run))

    def add(self, run: StoredRun) -> None:
        if twin := next((each for each in self.runs if each.config.seed == run.config.seed), None):
            warnings.warn(
                f"{run.path}: is left out, as it has the settings and seed of {twin.path}", stacklevel=1
            )
        else:
            self.runs = sorted([*self.runs, run], key=lambda each: each.config.seed)


def grouped(runs: Sequence[StoredRun]) -> list[Group]:
    """Env by env, and otherwise in the order of the runs."""
    by_env: dict[str, list[Group]] = collections.defaultdict(list)
    for run in runs:
        if group := next((each for each in by_env[run.env_id] if each.suits(run)), None):
            group.add(run)
        else:
            by_env[run.env_id].append(Group([run]))
    for groups in by_env.values():
        _name(groups)
    return [group for groups in by_env.values() for group in groups]


def _differences(one: StoredRun, other: StoredRun) -> Iterator[tuple[str, Any, Any]]:
    """A learner's settings count only if both runs use that learner."""
    unused = {"ppo", "sac"} - ({one.config.algo} & {other.config.algo})
    for name, *values in differences(one.config, other.config):
        if name not in IGNORED and name.partition(".")[0] not in unused:
            yield name, values[0], values[1]


def _name(groups: list[Group]) -> None:
    for one, other in itertools.combinations(groups, 2):
        for name, own, others in _differences(one.first, other.first):
            one.settings[name], other.settings[name] = own, others
    labels = [_label(group) for group in groups]
    for group, label in zip(groups, labels, strict=True):
        group.label = legible(label if labels.count(label) == 1 else f"{label} ({group.first.path})")


def _label(group: Group) -> str:
    algo = group.first.config.algo
    stated = [
        f"{name.removeprefix('env.').removeprefix(f'{algo}.')}={_brief(value)}"
        for name, value in sorted(group.settings.items())
        if name != "algo" and value is not None
    ]
    return ", ".join([algo, *stated, *["unfinished"] * (not group.first.status.finished)])


def _brief(value: Any) -> str:
    """A car goes by its name. A long path keeps its end, which names the file."""
    if isinstance(value, dict) and value.get("name"):
        value = value["name"]
    if isinstance(value, str):
        return value if len(value) <= MAX_VALUE else f"...{value[3 - MAX_VALUE :]}"
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_VALUE else f"{text[: MAX_VALUE - 3]}..."
