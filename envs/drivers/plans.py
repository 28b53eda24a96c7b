"""Works out what a driver knows: the numbers of its car, and its line and lanes on a track."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from slipangle.envs.drivers.guide import FAR, Mark
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan, abilities, plan_along
from slipangle.envs.drivers.tracking import LEAN_LEAD, coarseness
from slipangle.physics.lines.envelope import Envelope, cornering_grip, envelope_of
from slipangle.physics.lines.path import Path, footprint, polygon, usable_widths
from slipangle.physics.lines.search import quickest_path
from slipangle.physics.lines.speeds import safe_squares
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.simd import pack_table
from slipangle.physics.tracks import Track
from slipangle.physics.tracks.track import filter_mode

Style = Literal["scripted", "expert"]

LEAST_PACE = 0.55
"""The share of its speeds that a driver of no skill keeps."""
BRAKING_SHARE = 0.92
UNLOADING_SHARE, MAX_UNLOADING = 0.75, 0.9
"""Braking is eased by this share of the load that a bend takes from the inner wheels, up to the second."""
DELAY_LOSS, SHORT_PERIOD = 0.8, 0.17
"""Grip that is kept in hand, per beat of the control period beyond the second."""
NEAR = 0.3
"""Wheelbases, for `Model.near`."""
BERTH, RIDER_BERTH = 0.5, 1.0
"""Beside another car: in widths, and in wheelbases for a motorcycle, which is slow to change its line."""
EDGE_GAP = 0.1
"""Widths of the car between a lane and its edge."""
LANE_RADIUS = 1.3
"""The least, over that at full lock."""
LANE_EASING = 7.0
"""Wheelbases, four times which a lane begins to move in before the road narrows."""
LANE_PACE = 0.97
"""The share of a lane's speeds that is used. The rest is for moving over."""
COARSE_LOSS = 0.35
"""The power of `coarseness` by which that falls."""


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
        "locking": envelope_of(fit).braking,
        "front_grip": front,
        "rear_grip": rear,
        "rear_arm": -arms[arms < 0].mean(),
        "steering_lead": leans * LEAN_LEAD * (chassis.wheelbase / chassis.gravity) ** 0.5,
        "near": FAR if leans else NEAR * chassis.wheelbase,
        "berth": RIDER_BERTH * chassis.wheelbase if leans else BERTH * footprint(fit.sheet)[1],
        "effort": pace_of(skill) ** 2,
    }


def marks(track: Track, fit: PackedCar, style: Style, skill: float, period: float) -> NDArray[np.float32]:
    """A `Mark` for each of the track's rows in the fleet's table of samples."""
    plans = [plan_along(track, fit, offset) for offset in _lanes(track, fit)]
    style = "scripted" if fit.trailer else style  # The quickest line is that of a car alone.
    line, left, right = _at_the_limit(track, fit, plans[1:], period) if style == "expert" else plans
    columns: dict[str, Any] = line._asdict() | {"bend": track.curvature, "spare": 0.0}
    columns["speed"] = pace_of(skill) * np.minimum(line.speed, fit.top_speed)
    # The expert's own speeds allow for a long control step already.
    lane_pace = LANE_PACE if style == "expert" else LANE_PACE / coarseness(fit, period) ** COARSE_LOSS
    for side, lane in (("left", left), ("right", right)):
        columns[f"{side}_offset"], columns[f"{side}_heading"] = lane.offset, lane.heading
        columns[f"{side}_turn"] = lane.curvature * (1 - track.curvature * lane.offset)
        columns[f"{side}_speed"] = pace_of(skill) * lane_pace * lane.speed
    table = pack_table(Mark, **columns)
    return table if track.closed else np.pad(table, ((1, 1), (0, 0)), "edge")


def _at_the_limit(track: Track, fit: PackedCar, lanes: list[SpeedPlan], period: float) -> list[SpeedPlan]:
    """The quickest line, and the lanes with the same grip and brakes."""
    car, path = _real_car(fit, period), quickest_path(track, fit)

    def speeds(way: Path) -> Floats:
        return np.resize(np.sqrt(safe_squares(car, way.road(), track.closed)), len(track.x))

    shape = (np.resize(column, len(track.x)) for column in (path.offset, path.heading, path.curvature))
    line = SpeedPlan._make([*shape, lanes[0].camber, speeds(path)])
    ways = (polygon(track, path.samples, lane.offset[path.samples]) for lane in lanes)
    return [line, *(lane._replace(speed=speeds(way)) for lane, way in zip(lanes, ways, strict=True))]


def _real_car(fit: PackedCar, period: float) -> Envelope:
    """The limits within which a real car, not a point mass, can still make every bend."""
    ideal, cornering = envelope_of(fit), abilities(fit).cornering
    beats = period * (ideal.gravity / ideal.wheelbase) ** 0.5
    share = 1 / (1 + DELAY_LOSS * max(beats - SHORT_PERIOD, 0.0))
    return ideal._replace(
        cornering=float(share * cornering),
        braking=share * BRAKING_SHARE * ideal.braking,
        pads=BRAKING_SHARE * ideal.pads,
        unloading=float(min(UNLOADING_SHARE * cornering / fit.tipping(), MAX_UNLOADING)),
    )


def _lanes(track: Track, fit: PackedCar) -> Floats:
    """The offsets of the middle and of each lane: smooth, on the road, and nowhere too tight to steer."""
    from scipy.ndimage import minimum_filter1d, uniform_filter1d

    car, width, count = envelope_of(fit), footprint(fit.sheet)[1], len(track.x) - track.closed
    half, sides = round(LANE_EASING * car.wheelbase / track.spacing), np.array([[1.0], [-1.0]])
    mode = filter_mode(track)

    def eased(values: Floats) -> Floats:
        return uniform_filter1d(uniform_filter1d(values, 2 * half + 1, mode=mode), 2 * half + 1, mode=mode)

    edges = usable_widths(track, width)[:, :count] - (0.5 + EDGE_GAP) * width
    middle, leeway = (edges[0] - edges[1]) / 2, np.maximum(edges.sum(axis=0), 0.0) / 4
    middle = np.clip(eased(middle), middle - leeway, middle + leeway)
    to_centre = 1 / np.maximum(sides * track.curvature[:count], 1 / FAR) - LANE_RADIUS / car.tightest
    room = np.maximum(np.minimum(edges, to_centre) - sides * middle, 0.0)
    offsets = np.vstack([middle, middle + sides * eased(minimum_filter1d(room, 4 * half + 1, mode=mode))])
    return np.hstack([offsets, offsets[:, : int(track.closed)]])
