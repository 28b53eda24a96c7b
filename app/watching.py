"""One episode, shown in a window or written to a video."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
from pydantic import Field

from slipangle.agents.evaluation import end_reason, start_seed, step_limit, timed, trial_arguments
from slipangle.agents.policies import load_policy, trained_settings
from slipangle.agents.recipe import Info, Policy
from slipangle.agents.recipes import recipe_for
from slipangle.envs import TASKS
from slipangle.envs.env import DrivingEnv
from slipangle.envs.render.video import VideoWriter
from slipangle.physics.settings import Settings

FRAME_SIZE = (1280, 720)
GIF_FRAME_SIZE = (640, 360)
"""A lap at full size would make a GIF of hundreds of megabytes."""


class Viewing(Settings):
    video: Path | None = Field(None, description="the file to write, in place of a window")
    seconds: float | None = Field(None, gt=0, description="s of driving after which to stop")
    seed: int = Field(0, description="picks the circuit and the start")


def watch(
    task: str, source: str, viewing: Viewing, on_progress: Callable[[float, str], None], **env_kwargs: Any
) -> Info:
    """Show the first episode that `evaluate` runs with this seed. Returns its last info, and more."""
    with ExitStack() as stack:
        env = stack.enter_context(_make_env(task, viewing, trained_settings(source, task) | env_kwargs))
        policy, track, rate = load_policy(source, env), env.tracks[0], env.settings.control_hz
        writer = stack.enter_context(VideoWriter(viewing.video, rate)) if viewing.video else None
        for info in _drive(task, env, policy, viewing):
            if writer:
                writer.add(cast(Any, env.render()))
            on_progress(info["progress"] / track.length, f"{info['progress']:,.0f} of {track.length:,.0f} m")
        return timed(info, rate) | {
            "end_reason": "window_closed" if env.window_closed else end_reason(task, info),
            "track": track.name,
            "track_length": track.length,
            "video": str(viewing.video) if viewing.video else None,
        }


def _make_env(task: str, viewing: Viewing, env_kwargs: dict[str, Any]) -> DrivingEnv:
    recipe_for(task)
    is_gif = viewing.video is not None and viewing.video.suffix.lower() == ".gif"
    arguments: dict[str, Any] = {
        "render_mode": "rgb_array" if viewing.video else "human",
        "render_size": GIF_FRAME_SIZE if is_gif else FRAME_SIZE,
    } | trial_arguments(1, viewing.seed, env_kwargs)
    if isinstance(cars := arguments.get("car"), list):
        arguments["car"] = cars[0]
    return cast(DrivingEnv, gym.make(TASKS[task].env_id, **arguments).unwrapped)


def _drive(task: str, env: DrivingEnv, policy: Policy, viewing: Viewing) -> Iterator[Info]:
    """The info after the reset and after each step."""
    rate = env.settings.control_hz
    limit = min(step_limit(env.tracks[0], rate), (viewing.seconds or float("inf")) * rate)
    observation, info = env.reset(seed=start_seed(viewing.seed), options={"track": 0})
    yield info
    while info["episode_steps"] < limit and not env.window_closed:
        observation, _, terminated, truncated, info = env.step(policy(observation))
        yield info
        if terminated or truncated or recipe_for(task).reached_goal(info):
            return
