"""Every task's recipe, and the training settings that come from it."""

from typing import Any

from slipangle.agents.config import TrainConfig
from slipangle.agents.drift import DRIFT
from slipangle.agents.racing import RACING
from slipangle.agents.recipe import Recipe
from slipangle.agents.stunt import STUNT
from slipangle.envs import TASKS
from slipangle.envs.actions import CHANNELS
from slipangle.physics.errors import check_choice
from slipangle.physics.settings import merge

RECIPES = {"racing": RACING, "drift": DRIFT, "stunt": STUNT}


def recipe_for(task: str) -> Recipe:
    return RECIPES[check_choice("task", task, RECIPES)]


def completed(config: TrainConfig) -> TrainConfig:
    """`config` over its task's recipe, checked and with every value stated, as a run stores it."""
    recipe = recipe_for(config.task)
    values = merge(recipe.config, config.stated())
    if config.minutes is None and config.steps is None:
        values["minutes"] = recipe.minutes
    values["env"] = env_values(config.task, values.get("env", {}))
    full = TrainConfig(**TrainConfig(**values).model_dump(mode="json"))
    for term in full.reward_ramp:
        check_choice("reward_ramp", term, full.env["rewards"])
    for channel in full.initial_actions:
        check_choice("initial_actions", channel, CHANNELS)
    return full


def env_values(task: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """All of an env's arguments as JSON values, with a car file read in."""
    values: dict[str, Any] = TASKS[task].settings(**arguments).model_dump(mode="json")
    return values
