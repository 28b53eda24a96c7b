"""What a trained policy records of the env in which it learned."""

from typing import Any

from slipangle.agents.recipes import recipe_for
from slipangle.envs.core.aids import AIDS

DRIVER_SETTINGS = ("car", "sensors", "actions", "control_hz", "physics_hz")
CONDITIONS = ("action_delay", "observation_delay", "observation_noise", "pushes", "randomize")
"""What a policy learned to cope with. It records them, but does not take them to `eval`."""
_IF_SET = (*AIDS, "action_ranges", "track_generator", "camera", "trailer", "obstacles", "end_on_hit")


def driver_settings(task: str, env: dict[str, Any]) -> dict[str, Any]:
    """Those of an env's arguments that a policy takes with it to `eval` and `watch`."""
    names = *DRIVER_SETTINGS, *env["sensors"], *recipe_for(task).carried, *filter(env.get, _IF_SET)
    return {name: value for name, value in env.items() if name in names}
