"""How racing from pixels is trained and scored."""

from dataclasses import replace

from slipangle.agents.recipes.pupils import SEEING_MINUTES
from slipangle.agents.recipes.racing import RACING, RACING_1

PIXEL_RACING = replace(
    RACING,
    env_id="slipangle/PixelRacing-v0",
    minutes=SEEING_MINUTES,
    config={
        # CarRacing's score says nothing of a mistake until long after it, and lets a stuck car stand.
        "env": {
            "start": "rolling",
            "off_track": "end",
            "disabled_ends": [],
            "rewards": {
                "visit": 0.0,
                "frame": 0.0,
                "progress": 0.04,
                "crash": -4.0,
                "edge": -2.0,
                "slide": -4.0,
                "steering": -0.01,
            },
        },
        "threads": 2,
        "initial_actions": {"throttle": 0.5},
        "ppo": {
            "net_arch": [128, 128],
            "gamma": 0.985,
            "gae_lambda": 0.92,
            "bounds_coef": 0.02,
            "log_std_final": -2.4,
        },
    },
    goal="finish",
    goal_field="lap_finished",
    carried=("pedal_aid",),
    against_line=True,
    guests=(RACING_1.env_id,),
)
