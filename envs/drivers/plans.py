"""Works out what a driver knows: the numbers of its car, and its line and lanes on a track."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.drivers.guide import FAR, Mark
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan, abilities, make_plan, plan_along
from slipangle.envs.drivers.tracking import LEAN_LEAD
from slipangle.physics.lines.envelope import cornering_grip, envelope_of
from slipangle.physics.lines.path import footprint, usable_widths
from slipangle.physics.lines.search import quickest_path
from slipangle.physics.lines.speeds import safe_squares
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.simd import pack_table
from slipangle.physics.tracks import Track

Style = Literal["scripted", "expert"]

LEAST_PACE = 0.6
"""The share of its speeds that a driver of no skill keeps."""
BRAKING_SHARE = 0.92
UNLOADING_SHARE, MAX_UNLOADING = 0.75, 0.9
"""Braking is eased by this share of the load that a bend takes from the inner wheels, up to the second."""
DELAY_LOSS, SHORT_PERIOD = 0.8, 0.17
"""Grip that is kept in hand, per beat of the control period beyond the second."""
NEAR = 0.3
"""Wheelbases, for `Model.near`."""
EDGE_GAP = 0.2
"""Widths of the car between a lane and its edge."""
LANE_RADIUS = 1.3
"""The least, over that at full lock."""
LANE_EASING = 4.0
"""Wheelbases, twice which a lane begins to move in before the road narrows."""
LANE_PACE = 0.95
"""The share of a lane's speeds that is used. The rest is for moving over."""


def pace_of(skill: float) -> float:
    return LEAST_PACE + (1 - LEAST_PACE) * skill


def model_numbers(fit: PackedCar, skill: float) -> dict[str, float]:
    """The columns of a `Model`."""
    chassis, leans = fit.sheet.car.chassis, fit.sheet.car.lean is not None
    grip, arms = fit.wheels["grip"], fit.wheels["droop"][:, 0]
    front, rear = (1.0 if leans else grip[side * arms > 0].mean() / grip.min() for side in (1, -1))
    return {
        "cornering": cornering_grip(fit),
        "braking": abilities(fit).braking,
        "front_grip": front,
        "rear_grip": rear,
        "rear_arm": -arms[arms < 0].mean(),
        "steering_lead": leans * LEAN_LEAD * (chassis.wheelbase / chassis.gravity) ** 0.5,
        "near": FAR if leans else NEAR * chassis.wheelbase,
        "effort": pace_of(skill) ** 2,
    }


def marks(track: Track, fit: PackedCar, style: Style, skill: float, period: float) -> NDArray[np.float32]:
    """A `Mark` for each of the track's rows in the fleet's table of samples."""
    middle, in_hand = make_plan(track, fit), _grip_share(fit, period)
    line = _quickest_plan(track, fit, in_hand) if style == "expert" else middle
    columns: dict[str, Any] = line._asdict() | {"bend": track.curvature, "spare": 0.0}
    columns["speed"] = pace_of(skill) * np.minimum(line.speed, fit.top_speed)
    for side, offset in zip(("left", "right"), _lanes(track, fit, middle), strict=True):
        lane = plan_along(track, fit, offset)
        columns[f"{side}_offset"], columns[f"{side}_heading"] = offset, lane.heading
        columns[f"{side}_turn"] = lane.curvature * (1 - track.curvature * offset)
        columns[f"{side}_speed"] = pace_of(skill) * LANE_PACE * in_hand**0.5 * lane.speed
    table = pack_table(Mark, **columns)
    return table if track.closed else np.pad(table, ((1, 1), (0, 0)), "edge")


def _grip_share(fit: PackedCar, period: float) -> float:
    chassis = fit.sheet.car.chassis
    beats = period * (chassis.gravity / chassis.wheelbase) ** 0.5
    return float(1 / (1 + DELAY_LOSS * max(beats - SHORT_PERIOD, 0.0)))


def _quickest_plan(track: Track, fit: PackedCar, share: float) -> SpeedPlan:
    """The line, with the speeds from which a real car, not a point mass, can still make every bend."""
    path, ideal, cornering = quickest_path(track, fit), envelope_of(fit), abilities(fit).cornering
    car = ideal._replace(
        cornering=float(share * cornering),
        braking=share * BRAKING_SHARE * ideal.braking,
        pads=BRAKING_SHARE * ideal.pads,
        unloading=float(min(UNLOADING_SHARE * cornering / fit.tipping(), MAX_UNLOADING)),
    )
    speed = np.sqrt(safe_squares(car, path.road(), track.closed))
    columns = path.offset, path.heading, path.curvature, -np.tan(track.bank), speed
    return SpeedPlan(*(np.resize(column, len(track.x)) for column in columns))


def _lanes(track: Track, fit: PackedCar, middle: SpeedPlan) -> Floats:
    """The offsets of the left and the right lane: smooth, on the road, and nowhere too tight to steer."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d

    car, width, sides = envelope_of(fit), footprint(fit.sheet)[1], np.array([[1.0], [-1.0]])
    to_edge = usable_widths(track, width) - sides * middle.offset - (0.5 + EDGE_GAP) * width
    to_centre = 1 / np.maximum(sides * middle.curvature, 1 / FAR) - LANE_RADIUS / car.tightest
    room = np.maximum(np.minimum(to_edge, to_centre), 0.0)[:, : len(track.x) - track.closed]
    half = round(LANE_EASING * car.wheelbase / track.spacing / 2)
    mode: Literal["wrap", "nearest"] = "wrap" if track.closed else "nearest"
    room = minimum_filter1d(room, 4 * half + 1, mode=mode)
    for _ in range(2):
        room = uniform_filter1d(room, 2 * half + 1, mode=mode)
    return np.asarray(middle.offset + sides * np.hstack([room, room[:, : int(track.closed)]]))
