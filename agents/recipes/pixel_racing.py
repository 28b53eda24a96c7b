"""How racing from pixels is trained and scored."""

from dataclasses import replace

from slipangle.agents.recipes.racing import RACING

PIXEL_RACING = replace(
    RACING,
    env_id="slipangle/PixelRacing-v0",
    config={"initial_actions": {"throttle": 0.5}},
    goal="finish",
    goal_field="lap_finished",
    carried=("pedal_aid",),
    against_line=True,
)
