"""How each task is trained and scored."""

from slipangle.agents.recipes.base import Recipe
from slipangle.agents.recipes.drift import DRIFT
from slipangle.agents.recipes.racing import RACING
from slipangle.agents.recipes.stunt import STUNT
from slipangle.physics.common.errors import check_choice

RECIPES = {"racing": RACING, "drift": DRIFT, "stunt": STUNT}


def recipe_for(task: str) -> Recipe:
    return RECIPES[check_choice("task", task, RECIPES)]
