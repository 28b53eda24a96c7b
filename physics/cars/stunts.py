"""The settings of a car that jumps, turns in the air and scores its flights."""

from pydantic import Field

from slipangle.physics.common.settings import Settings

LEAST_THRESHOLD = 1e-32
"""A stunt's score divides by its thresholds, and must fit in float32."""


class AirControl(Settings):
    """Acts only while nothing touches the ground."""

    roll: float = Field(0.0, ge=0, le=1e7, description="N m at full input")
    pitch: float = Field(0.0, ge=0, le=1e7, description="N m at full input")
    yaw: float = Field(0.0, ge=0, le=1e7, description="N m at full input")
    roll_damping: float = Field(0.0, ge=0, le=20, description="1/s, with or without control")
    pitch_damping: float = Field(0.0, ge=0, le=20, description="1/s, with or without control")
    min_damping: float = Field(0.3, ge=0, le=1, description="share of the damping left at full input")


class Jump(Settings):
    speed: float = Field(ge=0, le=30, description="m/s upward at full charge")
    charge_time: float = Field(1.0, ge=0.01, le=60, description="s to full charge at full input")
    min_charge: float = Field(0.25, ge=0, le=1, description="with less, a release does nothing")
    spin: float = Field(0.0, ge=0, le=1440, description="degrees/s of yaw from full steer over a full charge")


class Stunts(Settings):
    """Turns stunt tracking on. Each measure that reaches its threshold scores its multiple of it."""

    air_time: float = Field(0.5, ge=LEAST_THRESHOLD, le=1e4, description="s")
    distance: float = Field(10.0, ge=LEAST_THRESHOLD, le=1e4, description="m over the ground")
    height: float = Field(1.0, ge=LEAST_THRESHOLD, le=1e4, description="m above the take-off")
    spin: float = Field(150.0, ge=LEAST_THRESHOLD, le=1e4, description="degrees of net yaw")
    pitch: float = Field(300.0, ge=LEAST_THRESHOLD, le=1e4, description="degrees of net pitch")
    roll: float = Field(300.0, ge=LEAST_THRESHOLD, le=1e4, description="degrees of net roll")
