"""How each task is trained and scored. A module here that defines a `Recipe` needs no entry in a list."""

import sys

from slipangle.agents.recipes.base import Recipe
from slipangle.envs.registry import defined_in, find_task

RECIPES = {recipe.env_id: recipe for recipe in defined_in(sys.modules[__name__], Recipe)}


def add_recipe(recipe: Recipe) -> None:
    RECIPES[recipe.env_id] = recipe


def recipe_for(task: str) -> Recipe:
    return RECIPES[find_task(task).env_id]
