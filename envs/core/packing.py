"""From an env's settings to the blocks that its kernels read."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.core.actions import columns_of
from slipangle.envs.core.commands import command_stage
from slipangle.envs.core.disturbances import push
from slipangle.envs.core.episode import MAX_TERMS
from slipangle.envs.core.judging import task_stages
from slipangle.envs.core.rig import Rig
from slipangle.envs.core.rules import Rank, Rules, StartRequest, Stores
from slipangle.envs.core.scattering import link_scatter
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.physics.fleet import Fleet
from slipangle.physics.parts.state import CarState
from slipangle.physics.simd import Blocks, Code, Stream, pack_table
from slipangle.physics.tracks import Track


def rank_tracks(task: Task, settings: EnvSettings, tracks: Sequence[Track]) -> NDArray[np.intp]:
    """Easiest first. The user's own tracks are taken to be in that order."""
    if settings.track is not None:
        return np.arange(len(tracks))
    return np.argsort([task.hardness(track) for track in tracks], kind="stable")


def count_in_use(settings: EnvSettings, track_count: int) -> int:
    return math.ceil(round(settings.difficulty * track_count, 6)) or 1


def pack_rules(rig: Rig, settings: EnvSettings, fleet: Fleet, ranks: NDArray[np.intp]) -> Blocks[Rules]:
    """All but the sensors, and what the engine chooses: the start, the limit and the autoreset."""
    rules = Blocks(Rules)
    values: dict[str, Any] = {
        **{f"no_request.{path}": np.nan for path in Blocks(StartRequest).paths()},
        "pedal_aid": settings.pedal_aid,
        "jump_aid": settings.jump_aid,
        "start_anywhere": settings.start != "line",
        "start_rolling": settings.start == "rolling",
        "crash_speed": settings.crash_speed,
        "stall_time": settings.stall_time,
        "end_on_hit": settings.end_on_hit,
        "variant_count": fleet.variant_count,
        "least_delay": settings.delays[0],
        "most_delay": settings.delays[1],
        "least_lag": settings.lags[0],
        "most_lag": settings.lags[1],
        "pushed": settings.pushes is not None,
    }
    for path, value in values.items():
        rules.write(path, value)
    for name, code in task_stages(rig).items():
        rules.link(name, code)
    if settings.pushes is not None:
        rules.link("push", Code(push, (CarState, Stream), (settings.pushes, settings.control_hz)))
    pack_actions(rules, settings)
    link_scatter(rules, fleet, settings.obstacles)
    rules.link("ranks", pack_table(Rank, track=ranks))
    pack_changes(rules, settings, len(ranks))
    return rules


def pack_actions(rules: Blocks[Rules], settings: EnvSettings) -> None:
    for name, column in columns_of(settings.actions).items():
        rules.write(f"wiring.{name}", column)
    rules.write("action_count", len(settings.actions))
    if settings.action_ranges:
        rules.write("has_commands", True)
        rules.link("command", command_stage(settings.actions, settings.action_ranges))


def pack_changes(rules: Blocks[Rules], settings: EnvSettings, track_count: int) -> None:
    """The settings that may change while an env runs."""
    weights = list(settings.rewards.model_dump().values())
    rules.write("weights", np.pad(weights, (0, MAX_TERMS - len(weights))))
    rules.write("track_count", count_in_use(settings, track_count))


def pack_stores(**links: Blocks[Any]) -> Blocks[Stores]:
    stores = Blocks(Stores)
    for name, blocks in links.items():
        stores.link(name, blocks)
    return stores
