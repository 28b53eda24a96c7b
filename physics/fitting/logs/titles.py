"""What the title of a log's column means: which channel it is, and in which unit."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from slipangle.physics.common.errors import InputError, shown

DEGREE, G = math.pi / 180, 9.80665
Units = dict[str, tuple[float, str]]
"""By symbol, with the usual ones first: the size in SI units, and its spellings in letters and digits."""

_PER_SECOND = "(p|per)?(s|sec|second)"
_SHARES: Units = {"%": (0.01, "%|pct|perc|percent"), "1": (1.0, "0?1|fraction|norm|normali[sz]ed")}
TIMES: Units = {
    "s": (1.0, "s|secs?|seconds?|(hh?)?mm?ss?s*|hms|utc|unix(time)?"),
    "ms": (1e-3, "ms|msecs?|millis(econds?)?"),
    "us": (1e-6, "[uµμ](s|secs?)|micros(econds?)?"),
    "ns": (1e-9, "ns|nsecs?|nanos(ecs?|econds?)?"),
}
ANGLES: Units = {"rad": (1.0, "rad(ians?)?"), "deg": (DEGREE, "deg(rees?)?")}
SPEEDS: Units = {
    "m/s": (1.0, f"(m|met(re|er)s){_PER_SECOND}1?"),
    "km/h": (1 / 3.6, "km(p|per)?(h|hr|hour)1?|kph"),
    "mph": (0.44704, "mph|mih"),
    "ft/s": (0.3048, f"ft?{_PER_SECOND}"),
    "kn": (0.514444, "kn|kts?|knots"),
    "cm/s": (0.01, f"cm{_PER_SECOND}"),
    "mm/s": (0.001, f"mm{_PER_SECOND}"),
}
RATES: Units = {
    "rad/s": (1.0, f"rad(ians?)?{_PER_SECOND}1?|1s"),
    "deg/s": (DEGREE, f"deg(rees?)?{_PER_SECOND}1?|dps"),
}
ACCELERATIONS: Units = {
    "m/s2": (1.0, f"m{_PER_SECOND}[2s]"),
    "g": (G, "gs?"),
    "mg": (G / 1000, "mg"),
    "ft/s2": (0.3048, f"ft{_PER_SECOND}[2s]"),
}
OF_ITS_MOST = math.inf
"""Stands for a unit of pressure or force, in which the hardest push of a log counts as full pedal."""
PEDALS: Units = _SHARES | {"bar": (OF_ITS_MOST, "bar|psi|[km]?pa|n")}

_VELOCITY, _ACCELERATION = (
    "(speed|vel|velocity)",
    "(linear)?(a|acc|accel|acceleration|accelerometer|g|gforce)",
)
_ALONG, _ACROSS = "(x|lon|long|longitudinal|forward|inline)", "(y|lat|lateral|sideways|transverse)"


def _either_way(first: str, second: str) -> str:
    return f"{first}{second}|{second}{first}"


class Kind(NamedTuple):
    units: Units
    patterns: tuple[str, ...]
    """For a title's words, joined, less its unit and `FILLERS`. An earlier pattern makes a better claim."""


CHANNELS = {
    "time": Kind(
        TIMES,
        (
            "t|ts|(elapsed|ros|unix|epoch|utc)?(time)?(stamp)?|(session|log|date)(time|stamp|timestamp)",
            "laptime|interval",
        ),
    ),
    "steer_angle": Kind(
        ANGLES,
        (
            "(front)?(road|front)wheels?(steer(ing)?)?(angle)?|(steering)?t[iy]re(steer)?angle|rwa",
            "(front|wheel)?(steer|steering|steered|str)(angle|ang)|(wheel)angle|delta(f|front)",
            "steer(ing)?(pos|position)?",
            "delta",
        ),
    ),
    "steering_wheel": Kind(ANGLES, ("(steer(ing)?wheel|handwheel|sw)(angle|ang|pos|position)?|[sh]wa",)),
    "speed": Kind(
        SPEEDS,
        (
            f"vx|ux|linear(velocity)?x|{_either_way(_VELOCITY, _ALONG)}|vlon(g)?",
            f"v|(ground)?{_VELOCITY}",
            "wheelspeed",
        ),
    ),
    "yaw_rate": Kind(
        RATES,
        (
            f"(gyro)?yaw(rate|dot|{_VELOCITY})|rateyaw|zraterotation|psidot|dpsi|"
            + _either_way(
                "(gyr|gyro|gyroscope|omega|w|rate|(angular|ang|rot|rotation)(rate|vel|velocity)?)", "z"
            ),
            "r|gz|omega|gyro|gyroyaw|yawgyro|angular(rate|vel|velocity)",
        ),
    ),
    "slip_angle": Kind(ANGLES, ("(side)?slip(angle|ang)|sideslip|beta|driftangle", "slip")),
    "vy": Kind(SPEEDS, (f"vy|uy|vlat|linear(velocity)?y|{_either_way(_VELOCITY, _ACROSS)}",)),
    "ax": Kind(ACCELERATIONS, (f"(?!gx|long$)({_either_way(_ACCELERATION, _ALONG)})",)),
    "ay": Kind(ACCELERATIONS, (f"(?!gy){_either_way(_ACCELERATION, _ACROSS)}",)),
    "throttle": Kind(
        _SHARES, ("(throttle|accelerator|gas)(pedal)?(pos|position)?|accelpedal(pos|position)?", "[ta]ps")
    ),
    "brake": Kind(
        PEDALS, ("brakes?(pedal)?(pos|position)?", "(front)?brake(press|pressure|force)(f|front)?")
    ),
    "gear": Kind({}, ("(current)?gear",)),
}
COMMANDED = {"cmd", "command", "commanded", "commands", "drive", "ackermann", "target", "desired", "setpoint"}
COMMANDED |= {"ref", "request", "input"}
ODOMETRY = {"odom", "odometry", "twist"}
"""Its yaw rate is often worked out from the steering, so a gyro's is taken first."""
FILLERS = {"field", "header", "msg", "data", "twist", "vehicle", "veh", "car", "ego", "chassis", "body", "in"}
FILLERS |= {
    "gps",
    "gnss",
    "can",
    "obd",
    "imu",
    "ins",
    "raw",
    "filtered",
    "filt",
    "measured",
    "meas",
    "actual",
}
FILLERS |= {"cg", "cog", "com", "corr", "est", "sensor", "of", *COMMANDED, *ODOMETRY}
OTHER_THINGS = {"engine", "motor", "wind", "fan", "servo", "pose", "orientation", "covariance", "action"}
"""A path with one of these words does not lead to a channel of ours."""
MAX_UNIT_WORDS = 4
_BRACKETS = re.compile(r"(.*?)\s*[\[({]([^\[({]*)[\])}]\s*", re.DOTALL)
_SUPERSCRIPTS = str.maketrans({"²": "2", "¹": "1", "°": " deg ", "º": " deg "})


class Meaning(NamedTuple):
    channel: str
    unit: str
    """As it is written, or empty."""
    rank: tuple[bool, int, bool]
    """Of several columns for one channel, the least counts."""


def read_title(title: str) -> Meaning | None:
    """The channel that a title such as `Speed (km/h)` or `/imu/angular_velocity/z` names, if any."""
    name, unit = split_unit(title)
    words = {*_words(name)}
    for tail in _tails(name):
        for channel, kind in CHANNELS.items():
            if found := _match(_words(tail), kind):
                if _size(_words(unit), TIMES) and not _size(_words(unit), kind.units):
                    return None  # A lap timer's `Delta (s)`. But `m/s` too is spelled as a time is.
                is_derived = channel == "yaw_rate" and bool(words & ODOMETRY)
                return Meaning(channel, unit or found[1], (bool(words & COMMANDED), found[0], is_derived))
    return None


def split_unit(title: str) -> tuple[str, str]:
    """A title's name, and what its last brackets hold, unless that is a source, as in `Speed (GPS)`."""
    found = _BRACKETS.fullmatch(title)
    if not found or FILLERS & {*_words(found[2])} - {"in"}:
        return title, ""
    return found[1], found[2].strip(" -")


def unit_size(channel: str, unit: str) -> float | None:
    """What turns the channel's values into SI units, or None if no unit is written."""
    units = CHANNELS[channel].units
    if not unit or not units:
        return None
    if (size := _size(_words(unit), units)) is None:
        raise InputError(f"{shown(unit)} is not a unit of {channel}; known are {', '.join(units)}")
    return size


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"^[%#]+(?=.)", "", text).translate(_SUPERSCRIPTS))
    return re.findall(r"[^\W_]+|%", spaced.lower())


def _size(words: list[str], units: Units) -> float | None:
    squashed = "".join(words)
    return next((size for size, pattern in reversed(units.values()) if re.fullmatch(pattern, squashed)), None)


def _tails(name: str) -> Iterator[str]:
    """The name, and then what is left of a path as its leading parts, such as a ROS topic, are cut off."""
    yield name
    if not OTHER_THINGS & {*_words(name)}:
        yield from (name[cut.end() :] for cut in re.finditer(r"(?<=\w\w)[./:](?=[^./:]{3}|.+[./:])", name))


def _match(words: list[str], kind: Kind) -> tuple[int, str] | None:
    """Which of the patterns fits, and the unit that the last words spell."""
    for count in range(min(MAX_UNIT_WORDS, len(words)) + 1):
        name, unit = words[: len(words) - count], words[len(words) - count :]
        joined = "".join(word for word in name if word not in FILLERS)
        # A title such as "millis" is all unit. One letter, such as "s", more often means a distance.
        if (joined or len("".join(unit)) > 1) and (not unit or _size(unit, kind.units) is not None):
            for place, pattern in enumerate(kind.patterns):
                if re.fullmatch(pattern, joined):
                    return place, " ".join(unit)
    return None
