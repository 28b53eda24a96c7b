"""The settings of the tyres and their grip curves."""

from typing import Literal, Self

from pydantic import Field, model_validator

from slipangle.physics.common.settings import Settings, restated


class _GripCurve(Settings):
    stiffness: float
    peak_slip: float
    peak_grip: float
    sliding_slip: float
    sliding_grip: float | None

    @model_validator(mode="after")
    def _rises_then_falls(self) -> Self:
        if self.sliding_slip <= self.peak_slip:
            raise ValueError(
                f"sliding_slip = {self.sliding_slip:g} must be above peak_slip, {self.peak_slip:g}"
            )
        if self.sliding_grip is not None and self.sliding_grip > self.peak_grip:
            raise ValueError(
                f"sliding_grip = {self.sliding_grip:g} must be at most peak_grip, {self.peak_grip:g}"
            )
        least = self.peak_grip / self.peak_slip
        if self.stiffness < least:
            raise ValueError(
                f"stiffness = {self.stiffness:g} must be at least peak_grip / peak_slip, {least:.3g}"
            )
        return self


class Lengthwise(_GripCurve):
    stiffness: float = Field(
        22.0, gt=0, le=200, description="force over load, per unit slip ratio, at no slip"
    )
    peak_slip: float = Field(0.12, ge=0.01, le=1, description="slip ratio of the greatest force")
    peak_grip: float = Field(1.22, ge=0.05, le=4, description="greatest force over load")
    sliding_slip: float = Field(0.8, gt=0, le=5, description="slip ratio from which the tyre slides fully")
    sliding_grip: float | None = Field(None, ge=0.02, le=4, description="force over load when sliding")


class Sideways(_GripCurve):
    stiffness: float = Field(0.35, gt=0, le=4, description="force over load, per degree, at no slip")
    peak_slip: float = Field(8.0, ge=0.5, le=40, description="degrees of slip angle at the greatest force")
    peak_grip: float = Field(1.02, ge=0.05, le=4, description="greatest force over load")
    sliding_slip: float = Field(40.0, gt=0, le=80, description="degrees from which the tyre slides fully")
    sliding_grip: float | None = Field(None, ge=0.02, le=4, description="force over load when sliding")


class RearLengthwise(Settings):
    stiffness: float | None = restated(Lengthwise, "stiffness", None)
    peak_slip: float | None = restated(Lengthwise, "peak_slip", None)
    peak_grip: float | None = restated(Lengthwise, "peak_grip", None)
    sliding_slip: float | None = restated(Lengthwise, "sliding_slip", None)
    sliding_grip: float | None = restated(Lengthwise, "sliding_grip", None)


class RearSideways(Settings):
    stiffness: float | None = restated(Sideways, "stiffness", None)
    peak_slip: float | None = restated(Sideways, "peak_slip", None)
    peak_grip: float | None = restated(Sideways, "peak_grip", None)
    sliding_slip: float | None = restated(Sideways, "sliding_slip", None)
    sliding_grip: float | None = restated(Sideways, "sliding_grip", None)


class RearTyres(Settings):
    """What differs at the rear. All else is as in `[tyres]`, whose `rear_grip` still scales the forces."""

    radius: float | None = Field(None, ge=0.01, le=2, description="m, rolling radius")
    width: float | None = Field(None, ge=0.005, le=1.5, description="m")
    relaxation_length: float | None = Field(None, ge=0, le=5, description="m")
    lengthwise: RearLengthwise | None = None
    sideways: RearSideways | None = None


class Tyres(Settings):
    radius: float = Field(ge=0.01, le=2, description="m, rolling radius")
    width: float | None = Field(None, ge=0.005, le=1.5, description="m")
    inertia: float | None = Field(None, ge=1e-7, le=2000, description="kg m2, of each wheel about its axle")
    lengthwise: Lengthwise = Field(default_factory=Lengthwise)
    sideways: Sideways = Field(default_factory=Sideways)
    rear_grip: float = Field(
        1.06, ge=0.1, le=3, description="scale on the rear tyres' forces; more understeers"
    )
    load_sensitivity: float = Field(
        0.1, ge=0, le=0.5, description="share of grip lost at twice the mean load"
    )
    rolling_resistance: float = Field(0.012, ge=0, le=0.5, description="drag as a share of the load")
    relaxation_length: float = Field(
        0.0, ge=0, le=5, description="m of rolling by which the side force trails the slip angle"
    )
    rear: RearTyres | None = None
    probe: Literal["round", "ray"] = Field(
        "round", description="how a wheel feels steps: by its shape, or one ray"
    )
