"""The lap time of an ideal point mass: the yardstick for the scripted driver. It shares no code with it."""

import numpy as np

GRAVITY, AIR_DENSITY = 9.81, 1.2


def point_mass_lap(track, car, start=0.0):
    """Seconds for one lap from rest along the middle of the road.

    The mass has the tyres' peak grip on a friction ellipse, with all of its weight driven, and the engine's
    peak power at the wheels at every speed. It feels drag, rolling resistance, slope and banking.
    """
    count, mass, tyres = len(track.x) - 1, car.chassis.mass, car.tyres
    order = (round(start / track.spacing) + np.arange(2 * count)) % count
    line = track.points((track.width_left - track.width_right) / 2)[order]
    chords = np.diff(line, axis=0)
    steps = np.linalg.norm(chords, axis=1)
    curvature = np.gradient(np.unwrap(np.arctan2(chords[:, 1], chords[:, 0]))) / steps
    inward, grip = -np.sign(curvature) * np.tan(track.bank[order[:-1]]), tyres.sideways.peak_grip
    limit = GRAVITY * (grip + inward) / (1 - grip * inward) / np.maximum(np.abs(curvature), 1e-9)
    rpm = np.linspace(0, car.engine.max_rpm, 500)
    power = (np.interp(rpm, *np.transpose(car.engine.torque_curve)) * rpm).max() * np.pi / 30
    power *= car.gearbox.efficiency / mass
    resistance = GRAVITY * (tyres.rolling_resistance + chords[:, 2] / steps)
    drag = AIR_DENSITY / 2 * car.chassis.drag_area / mass

    def traction(index, square):
        return tyres.lengthwise.peak_grip * GRAVITY * max(1 - (square / limit[index]) ** 2, 0) ** 0.5

    squares = [0.0, *limit[1:].tolist()]
    for i in range(len(squares) - 1, 0, -1):
        slowing = max(traction(i, squares[i]) + resistance[i] + drag * squares[i], 0)
        squares[i - 1] = min(squares[i - 1], squares[i] + 2 * slowing * steps[i - 1])
    for i in range(count):
        drive = min(traction(i, squares[i]), power / max(squares[i], 1e-9) ** 0.5)
        gain = drive - resistance[i] - drag * squares[i]
        squares[i + 1] = min(squares[i + 1], squares[i] + 2 * gain * steps[i])
    speeds = np.sqrt(squares[: count + 1])
    return float((2 * steps[:count] / (speeds[:-1] + speeds[1:])).sum())
