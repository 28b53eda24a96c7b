"""The road tests' figures in words, in the units of a magazine."""

from typing import NamedTuple

from slipangle.road_tests.rig import KMH, MPH


class Row(NamedTuple):
    label: str
    form: str
    scale: float = 1.0
    """The unit that `form` shows, in SI units."""

    def text(self, value: float | None) -> str:
        return "none" if value is None else self.form.format(value / self.scale, mph=value / MPH)


_SPEED = "{:.1f} km/h ({mph:.1f} mph)"
ROWS = {f"zero_to_{mph}_mph": Row(f"0-{mph} mph", "{:.2f} s") for mph in (30, 45, 60, 75)} | {
    "zero_to_100_kmh": Row("0-100 km/h", "{:.2f} s"),
    "quarter_mile_time": Row("Quarter mile", "{:.2f} s"),
    "quarter_mile_speed": Row("Trap speed", _SPEED, KMH),
    "top_speed": Row("Top speed", _SPEED, KMH),
    "braking_60_mph": Row("Braking, 60-0 mph", "{:.1f} m"),
    "braking_g": Row("Mean deceleration", "{:.2f} g"),
    "skidpad_g": Row("Skid pad", "{:.3f} g"),
    "skidpad_radius": Row("Skid pad radius", "{:.3g} m"),
    "step_steer_speed": Row("Step steer at", _SPEED, KMH),
    "step_steer_g": Row("Step steer to", "{:.2f} g"),
    "yaw_gain": Row("Yaw gain", "{:.2f} 1/s"),
    "yaw_response_time": Row("Yaw response time", "{:.3f} s"),
    "yaw_overshoot": Row("Yaw overshoot", "{:.1%}"),
    "drop_height": Row("Drop from", "{:.3g} m"),
    "drop_peak_g": Row("Landing peak", "{:.1f} g"),
    "drop_settling_time": Row("Settling time", "{:.2f} s"),
    "ride_frequency": Row("Ride frequency", "{:.2f} Hz"),
    "ride_damping_ratio": Row("Damping ratio", "{:.2f}"),
}
