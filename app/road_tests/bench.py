"""The engine's and the tyres' curves, measured on the running kernel as on a test bench."""

import numpy as np

from slipangle.physics import Car, Simulation
from slipangle.physics.cars.derive import complete
from slipangle.physics.cars.sheet import RPM, driven_radius
from slipangle.physics.fleet import MAX_PHYSICS_HZ
from slipangle.road_tests.rig import Array, Result

POINTS = 96
DYNO_HZ = 120
DYNO_TIME = 1.0
DYNO_SPEED = 200.0
"""m/s at the limiter. In so tall a gear, no engine spins its wheels."""
MIN_RATIO = 0.05
CLUTCH_IN, LOWEST_REVS = 1.1, 1.25
"""Multiples of the idle speed: where the clutch is fully in on the rolling road, and its first point."""
HIGHEST_REVS = 0.96
"""Share of the limiter's speed. Tyre slip takes the engine most of the rest of the way."""
ON_ROLLERS = {
    "chassis.drag_area": 0,
    "chassis.downforce_area": 0,
    "tyres.rolling_resistance": 0,
    "engine.throttle_time": 0,
}

TYRE_SPEED = 100.0
"""m/s. The faster the wheel, the less its slip changes within the one step that is measured."""
SLIP_RATIOS = np.linspace(0.0, 1.0, POINTS) ** 2
SLIP_ANGLES = np.radians(45.0) * SLIP_RATIOS


def rolling_road(car: Car) -> Result:
    """Full-throttle power at the wheels in one tall gear, with each car held at its own speed."""
    if car.direct_drive:
        return Result()
    sheet = complete(car)
    engine, radius = sheet.engine, driven_radius(sheet.wheels)
    ratio = max(engine.max_rpm * RPM * radius / DYNO_SPEED, MIN_RATIO)
    gearbox = {"ratios": [ratio], "final_drive": 1, "launch_rpm": CLUTCH_IN * engine.idle_rpm}
    sim = Simulation(car.replace(ON_ROLLERS | {"gearbox": gearbox}), num_cars=POINTS, control_hz=DYNO_HZ)
    revs = np.linspace(LOWEST_REVS * engine.idle_rpm, HIGHEST_REVS * engine.max_rpm, POINTS) * RPM
    _hold_flat_out(sim, revs * radius / ratio)
    now = sim.telemetry("engine_speed", "wheel_speed", "wheel_force_x")
    power = (now["wheel_force_x"] * now["wheel_speed"]) @ [wheel.radius for wheel in sheet.wheels]
    curve = {"engine_speed": now["engine_speed"], "power": power, "torque": power / now["engine_speed"]}
    return Result(curves={"engine": curve})


def tyre_bench(car: Car) -> Result:
    """Force over load against slip, for the foremost and the rearmost tyre at their static loads."""
    places = [wheel.x for wheel in complete(car).wheels]
    ends = [np.argmax(places), np.argmin(places)]
    slower = TYRE_SPEED * (1 / (1 + SLIP_RATIOS) - 1)
    along = _shoved(car, np.outer(slower, [1, 0, 0]), "wheel_slip_ratio", "wheel_force_x")
    rightward = -TYRE_SPEED * np.tan(SLIP_ANGLES)
    across = _shoved(car, np.outer(rightward, [0, 1, 0]), "wheel_slip_angle", "wheel_force_y")
    ways = {"lengthwise": along, "sideways": across}
    return Result(curves={w: {"slip": s[:, ends], "grip": g[:, ends]} for w, (s, g) in ways.items()})


def _hold_flat_out(sim: Simulation, speeds: Array) -> None:
    sim.place(speed=speeds)
    for _ in range(round(DYNO_TIME * DYNO_HZ)):
        lacking = speeds - sim.telemetry("vx")["vx"]
        sim.apply_impulse(np.outer(sim.cars[0].chassis.mass * lacking, [1, 0, 0]))
        sim.step(throttle=1.0)


def _shoved(car: Car, change: Array, slip: str, force: str) -> tuple[Array, Array]:
    """Change the body's velocity over its rolling wheels, and read the tyres before anything can follow."""
    sim = Simulation(car, num_cars=POINTS, control_hz=MAX_PHYSICS_HZ, physics_hz=MAX_PHYSICS_HZ)
    sim.place(speed=TYRE_SPEED)
    sim.apply_impulse(car.chassis.mass * change)
    sim.step()
    now = sim.telemetry(slip, force, "wheel_load")
    return abs(now[slip]), now[force] / now["wheel_load"]
