"""How each task is trained and scored."""

from slipangle.agents.recipes.base import Recipe
from slipangle.agents.recipes.drift import DRIFT
from slipangle.agents.recipes.racing import RACING
from slipangle.agents.recipes.stunt import STUNT
from slipangle.envs.registry import find_task

RECIPES = {"slipangle/Racing-v0": RACING, "slipangle/Drift-v0": DRIFT, "slipangle/StuntJump-v0": STUNT}


def recipe_for(task: str) -> Recipe:
    return RECIPES[find_task(task).env_id]
