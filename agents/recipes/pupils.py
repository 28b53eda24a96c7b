"""What a run lays over its task's recipe if it sees an image, has a teacher, or both."""

from typing import Any

from slipangle.agents.recipes.base import Info, Recipe
from slipangle.envs.policies.sight import image_sensor
from slipangle.envs.registry import find_task
from slipangle.physics.common.settings import merge

SEEING_MINUTES = 30.0
SEEING: dict[str, Any] = {
    "env": {"num_tracks": 384},
    "validation_episodes": 96,
    "ppo": {
        "lean": True,
        "num_envs": 512,
        "n_steps": 16,
        "batch_size": 512,
        "learning_rate": 5e-3,
        "target_kl": 0.02,
        "validation_interval": 1_000_000,
    },
    "sac": {"batch_size": 128, "buffer_size": 40_000, "learning_rate": 5e-4, "learning_starts": 2000},
}
ROBOT: dict[str, Any] = {
    "env": {"sensors": ["motion"]},
    "blind_to": ["motion.vy", "motion.vz", "motion.steer"],
}
"""An odometer and an inertial unit, in place of the task's sensors, which would make a camera needless."""
TAUGHT: dict[str, Any] = {"ppo": {"lean": True, "teacher_share": 0.35, "log_std_init": -1.8}}


def for_pupil(recipe: Recipe, env: Info, is_taught: bool) -> Info:
    """The recipe's config, for a run that states these arguments of its env."""
    values, task = recipe.config, find_task(recipe.env_id)
    own = values.get("env", {})
    sees = image_sensor(task.settings(**merge(own, env)))
    if sees and image_sensor(task.settings(**own)):
        values = merge(SEEING, values)
    elif sees:
        values = merge(merge(values, SEEING), {**recipe.seeing})
        values = merge(values, {} if "sensors" in env else ROBOT)
    if is_taught and not recipe.config.get("ppo", {}).get("teacher_share"):
        values = merge(values, TAUGHT)
    if is_taught and sees:
        usual = (find_task(each).settings().sensors for each in (recipe.env_id, *recipe.guests))
        values = merge(values, {"ppo": {"critic_sensors": max(usual, key=len)}})
    return values
