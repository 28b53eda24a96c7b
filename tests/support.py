"""Cars and measurements that the physics tests share."""

import signal
import threading
import time

import numpy as np
import pytest

from slipangle.physics import Simulation, Terrain, load_car

G = 9.81
ROADSTER = load_car("roadster")
MASS, WHEELBASE, COM_HEIGHT = 1058, 2.31, 0.46
TRACK_WIDTH, RADIUS = 1.5, 0.308
FRONT, REAR, LEFT, RIGHT = [0, 1], [2, 3], [0, 2], [1, 3]
RPM = np.pi / 30

LOSSLESS = {
    "chassis.drag_area": 0,
    "tyres.rolling_resistance": 0,
    "tyres.load_sensitivity": 0,
    "tyres.rear_grip": 1,
    "engine.braking": 0,
}
"""Takes out the small effects that closed forms ignore."""
ENGINE_OFF = {"engine.torque_curve": [[0, 0]], "engine.braking": 0}

STARTS = {
    "rest": {},
    "crawl": {"speed": 0.05},
    "reverse": {"speed": -15},
    "sideways": {"velocity": (1, 20, 0)},
    "flat out": {"speed": 50},
    "airborne": {"height": 5, "speed": 20, "angular_velocity": (3, -2, 4)},
    "upside down": {"roll": np.pi, "speed": 10},
}


def car(*changes):
    """The roadster with settings changed by dotted name."""
    return ROADSTER.replace({name: value for change in changes for name, value in change.items()})


def simulate(*changes, track="proving-ground", control_hz=120, physics_hz=120, **placement):
    sim = Simulation(car(*changes), track, control_hz=control_hz, physics_hz=physics_hz)
    sim.place(**placement)
    return sim


def shaped(height, size=20, spacing=0.05, surface="asphalt"):
    """A terrain about the origin, from a function of x and y."""
    axis = np.linspace(-size / 2, size / 2, round(size / spacing) + 1)
    return Terrain(height(*np.meshgrid(axis, axis)), spacing, surface, (-size / 2, -size / 2))


def now(sim):
    """The first car's signals."""
    return {name: values[0] for name, values in sim.telemetry().items()}


def run(sim, seconds, **controls):
    sim.step(steps=round(seconds / sim.dt), **controls)
    return now(sim)


def record(sim, seconds, *names, row=0, **controls):
    """Signals after every step, by time."""
    rows = []
    for _ in range(round(seconds / sim.dt)):
        sim.step(**controls)
        rows.append(sim.telemetry(*names))
    return {name: np.array([each[name][row] for each in rows]) for name in rows[0]}


def seconds_to_hear_ctrl_c(work):
    """Interrupt this process soon after `work` begins, and time how long it goes on."""
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    start = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        work()
    return time.monotonic() - start - timer.interval
