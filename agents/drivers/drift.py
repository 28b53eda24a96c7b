"""A driver without learning that slides through each bend, on countersteer and throttle.

The errors of line and of slip angle set a sideways acceleration and a yaw moment, and those set the force of
each axle. The steering finds the front's. The rear tyres are sliding, so the throttle turns their force from
sideways to forward by spinning them. The brake holds the speed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from slipangle.agents.drivers.base import Readings
from slipangle.agents.drivers.detours import Way
from slipangle.agents.drivers.scripted import ScriptedDriver
from slipangle.envs.drivers.speed_plan import Floats, SpeedPlan, plan_along
from slipangle.physics.packing.cars import PackedCar
from slipangle.physics.tracks import Track

ANGLE = 0.62
"""rad of slip to aim for in a bend. No loop integrates its error, so the car settles wider than this."""
FULL_CURVATURE = 0.02
"""1/m. A gentler bend gets less angle."""
BANKED_CAMBERS, BANKED_SHARE = (0.035, 0.135), 0.7
"""Between these cambers the angle falls to that share, since on a bank the tail swings wider than asked."""
SLIDING_USE = (0.4, 0.7)
"""Shares of the grip that a gentle bend must take for a slide to begin, and to be full."""
BEND_WINDOW = (-0.4, 0.0, 0.85)
"""s ahead. A bend is gentle if it is so at each of these, and at the next."""
NEXT_BEND_LEAD, NEXT_BEND_SPEED = 1.25, 0.75
"""s ahead, and the share of the present speed that the bend there must allow to be worth a slide now."""
ANGLE_PER_EXCESS = 0.039
"""rad more for each m/s too fast, since a wider slide sheds speed."""
EXCESS_RANGE = (-3.0, 5.0)
ANGLE_LEAD = 0.43
"""s by which the slide changes before the road does."""
SWING_TIME = 0.84
"""s over which it changes."""
SWING_FEED = 0.6
"""The share of that change that goes straight into the wanted yaw rate."""
ANGLE_GAIN = 0.85
"""1/s."""
YAW_GAIN = 5.2
"""1/s."""
LINE_LEAD = 0.3
"""s."""
LINE_GAIN = 1.2
"""1/s2."""
COURSE_GAIN = 0.94
"""1/s."""
BRAKING_EFFORT = 0.4
"""The share of the grip driver's braking that it plans on. A car that is turning sideways has no more."""
GENTLE_CURVATURES, GENTLE_EFFORT = (0.003, 0.018), 0.05
"""1/m, and the effort between them: a shallow slide takes so much throttle that the brake sheds no speed."""
ENTRY_LENGTH = 4.0
"""m. So near a tighter bend, the road counts as that bend."""
SPEED_LEAD = 0.61
"""s."""
BRAKE_GAIN = 0.099
"""Pedal for each m/s too fast."""
MOST_BRAKE = 0.47
FRONT_GRIP = 1.1
"""Of the nominal grip, the force at which the front tyres get their most slip."""
FRONT_SLIP = 1.4
"""That slip, as a share of the peak slip angle."""
MEASURED_SHARE = 0.4
"""How far the steering answers the rear's real force, in place of the planned one."""
LEAST_SIDE_SHARE = 0.05
MOST_SPIN = 5.2
"""Wheelspin over the tail's sideways speed."""
BREAKAWAY_SLIP = 0.1
"""The slip at which a tyre lets go."""
SPIN_GAIN = 0.12
"""Throttle for each m/s of missing wheelspin."""
SLIDE_SPEEDS = (7.0, 9.0)
"""m/s between which the wanted angle builds up."""
SLIDE_ANGLES = (0.1, 0.2)
"""rad between which control passes from the grip driver."""
USUAL_SPEED = 15.0
"""m/s, at which a car needs the steering lock to catch a slide."""
LEAST_COSINE = 0.3


class Slide(NamedTuple):
    angle: Floats
    """rad of body slip, negative in a left bend."""
    rate: Floats


class Demand(NamedTuple):
    """What the tyres should do to the body, in its own frame."""

    side_force: Floats
    moment: Floats


def _share_of_angle(plan: SpeedPlan) -> Floats:
    """-1 to 1, positive in a left bend."""
    banking = np.interp(plan.camber * np.sign(plan.curvature), BANKED_CAMBERS, (1, BANKED_SHARE))
    return np.asarray(np.clip(plan.curvature / FULL_CURVATURE, -1, 1) * banking)


class DriftDriver(ScriptedDriver):
    """Tuned for the drifter. Among obstacles it keeps its grip, as without rear drive, lock or a brake."""

    _signals = (*ScriptedDriver._signals, "vy", "ax", "wheel_speed")

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        ahead, loads = self._wheels["droop"][..., 0], self._wheels["static_load"]
        self._front, self._rear = ahead > 0, ahead <= 0
        self._to_front = np.average(ahead, axis=1, weights=loads * self._front)
        self._to_rear = -np.average(ahead, axis=1, weights=loads * self._rear)
        rear_driven = ~(self._wheels["drive"] * self._front).any(axis=1)
        has_lock = self._curve("lock", np.full(len(ahead), USUAL_SPEED)) >= ANGLE
        self._can_slide = rear_driven & has_lock & ~self._leans & ("brake" in self._batch.action_names)
        self._can_slide &= self._batch.settings.obstacles is None

    def _make_plan(self, track: Track, fit: PackedCar, way: Way) -> SpeedPlan:
        if not self._can_slide[self._models == self._batch.fleet.fits.index(fit)].any():
            return plan_along(track, fit, *way, effort=BRAKING_EFFORT)
        reach, (least, most) = round(ENTRY_LENGTH / track.spacing), GENTLE_CURVATURES
        bends = np.pad(abs(track.curvature), reach, "wrap" if track.closed else "edge")
        tightest = sliding_window_view(bends, 2 * reach + 1).max(axis=1)
        efforts = BRAKING_EFFORT, GENTLE_EFFORT, GENTLE_EFFORT, BRAKING_EFFORT
        return plan_along(
            track, fit, *way, effort=np.interp(tightest, (least / 2, least, most, FULL_CURVATURE), efforts)
        )

    def _channels(self, state: Readings, here: SpeedPlan) -> dict[str, Floats]:
        gripping = super()._channels(state, here)
        moving = state | {"speed": np.maximum(state["speed"], 1.0)}
        soon = self._plan_at(state, SPEED_LEAD * moving["speed"])
        excess = moving["speed"] - np.minimum(here.speed, soon.speed)
        slide = self._wanted_slide(moving, excess)
        sliding = self._slide_channels(moving, self._demand(moving, here, slide), slide, excess)
        angle = np.maximum(abs(slide.angle), abs(state["slip_angle"]) * (state["speed"] > SLIDE_SPEEDS[0]))
        share = np.interp(angle, SLIDE_ANGLES, (0, 1)) * self._can_slide
        return gripping | {name: (1 - share) * gripping[name] + share * sliding[name] for name in sliding}

    def _wanted_slide(self, state: Readings, excess: Floats) -> Slide:
        speed = state["speed"]
        size = (ANGLE + ANGLE_PER_EXCESS * np.clip(excess, *EXCESS_RANGE)) * np.interp(
            speed, SLIDE_SPEEDS, (0, 1)
        )
        size *= self._worth_sliding(state)
        first, last = (
            -size * _share_of_angle(self._plan_at(state, seconds * speed))
            for seconds in (ANGLE_LEAD - SWING_TIME / 2, ANGLE_LEAD + SWING_TIME / 2)
        )
        return Slide((first + last) / 2, (last - first) / SWING_TIME)

    def _worth_sliding(self, state: Readings) -> Floats:
        """0 to 1. A gentle bend that is taken slowly, for the sake of a tighter one, is taken with grip."""
        speed = state["speed"]
        bends = [self._plan_at(state, seconds * speed).curvature for seconds in BEND_WINDOW]
        later = self._plan_at(state, NEXT_BEND_LEAD * speed)
        tightest = np.abs([*bends, later.curvature * (later.speed > NEXT_BEND_SPEED * speed)]).max(axis=0)
        pull = self._plan_at(state, ANGLE_LEAD * speed).speed ** 2 * tightest
        used = pull / (self._spec["across.grip"] * self._spec["gravity"])
        gentle = np.interp(tightest, (GENTLE_CURVATURES[1], FULL_CURVATURE), (1, 0))
        return np.asarray(1 - gentle * np.interp(used, SLIDING_USE, (1, 0)))

    def _demand(self, state: Readings, here: SpeedPlan, slide: Slide) -> Demand:
        spec, speed, slip = self._spec, state["speed"], state["slip_angle"]
        drift_off = speed * np.sin(state["heading_error"] + slip - here.heading)
        correction = LINE_GAIN * (state["offset"] - here.offset) + COURSE_GAIN * drift_off
        # A banked road turns the car further than its grip alone could, and leaves the tyres less to do.
        grip, gravity, camber = spec["across.grip"], spec["gravity"], here.camber
        right, left = (
            gravity * (camber + way * grip) / np.maximum(1 - way * grip * camber, LEAST_COSINE)
            for way in (-1, 1)
        )
        turning = np.clip(
            speed**2 * self._plan_at(state, LINE_LEAD * speed).curvature - correction, right, left
        )
        by_tyres = (turning - gravity * camber) / np.hypot(1, camber)
        yaw_rate = turning / speed - SWING_FEED * slide.rate - ANGLE_GAIN * (slide.angle - slip)
        sideways = (by_tyres + state["ax"] * np.sin(slip)) / np.maximum(np.cos(slip), LEAST_COSINE)
        return Demand(
            spec["mass"] * sideways, spec["inertia"][:, 2] * YAW_GAIN * (yaw_rate - state["yaw_rate"])
        )

    def _slide_channels(
        self, state: Readings, demand: Demand, slide: Slide, excess: Floats
    ) -> dict[str, Floats]:
        """Where the front tyres cannot give both demands, the moment comes first: it stops a spin."""
        to_front, to_rear = self._to_front, self._to_rear
        flow = np.arctan2(state["vy"] + to_front * state["yaw_rate"], np.maximum(state["vx"], 1.0))
        most = FRONT_GRIP * self._grip(state, self._front) * np.cos(flow)
        front = np.clip((to_rear * demand.side_force + demand.moment) / (to_front + to_rear), -most, most)
        rear = (to_front * front - demand.moment) / to_rear
        front += (
            MEASURED_SHARE * ((state["wheel_force_y"] * self._rear).sum(axis=1) - rear) * to_rear / to_front
        )
        slip = (
            FRONT_SLIP / self._spec["across.per_peak"] * np.arcsin(np.clip(front / most, -1, 1)) / (np.pi / 2)
        )
        steer = np.clip((flow + slip) / np.maximum(self._curve("lock", state["speed"]), 1e-6), -1, 1)
        brake = np.clip(BRAKE_GAIN * excess, 0, MOST_BRAKE)
        throttle = self._spinning_throttle(state, rear, slide, brake)
        return {"steer": steer, "throttle": throttle, "brake": brake}

    def _spinning_throttle(self, state: Readings, side_force: Floats, slide: Slide, brake: Floats) -> Floats:
        """A sliding tyre pushes against its slip, so the wheelspin decides how its grip is shared out."""
        speed, wheels, grip = state["speed"], self._wheels, self._grip(state, self._rear)
        tail_speed = state["vy"] - self._to_rear * state["yaw_rate"]
        inward = -np.sign(np.where(abs(tail_speed) > BREAKAWAY_SLIP * speed, tail_speed, slide.angle))
        side_share = np.clip(inward * side_force / grip, LEAST_SIDE_SHARE, 1)
        forward_share = np.sqrt(1 - side_share**2)
        spin = abs(tail_speed) * np.minimum(forward_share / side_share, MOST_SPIN)
        wanted_tread = state["vx"] + spin + BREAKAWAY_SLIP * speed * forward_share
        tread = (state["wheel_speed"] * wheels["radius"] * wheels["drive"]).sum(axis=1)
        push = grip * forward_share + brake * (wheels["brake"] * self._rear).sum(axis=1)
        pull, drag = self._engine_forces(state)
        throttle = (push + drag) / np.maximum(pull + drag, 1e-9) + SPIN_GAIN * (wanted_tread - tread)
        return np.asarray(np.clip(throttle, 0, 1))

    def _grip(self, state: Readings, axle: NDArray[np.bool_]) -> Floats:
        """N that an axle's tyres can give sideways. Never zero, so that it can divide in the air too."""
        return np.asarray(self._spec["across.grip"] * (state["wheel_load"] * axle).sum(axis=1) + 1.0)
