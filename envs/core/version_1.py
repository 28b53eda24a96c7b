"""What the tasks of version 1 share: their defaults, a cost for safe RL, and a higher price for giving up."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from slipangle.envs.core.episode import over_edge
from slipangle.envs.core.now import Now
from slipangle.envs.core.route import RouteEpisode
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import NUMBERED_ENDS
from slipangle.physics.common.settings import restated
from slipangle.physics.simd import Lanes, Mask, lanes

SENSORS_1 = ("motion", "position", "road", "pace", "walls", "patches", "drivetrain", "last_action")
CRASH_TERM = "once, for any terminating end but the finish; twice for a stall on the open road"
HIT_TERM = "for each cone, obstacle or other prop, when it is first touched"
HALF_OVER = 0.25
"""`over_edge` with the middle of the car on the edge of the road."""
_STALL = NUMBERED_ENDS.index("stall")


class Settings1(EnvSettings):
    start: Literal["anywhere", "line", "rolling"] = restated(EnvSettings, "start", "rolling")
    loose_cones: bool = restated(EnvSettings, "loose_cones", True)
    pedal_aid: bool = restated(EnvSettings, "pedal_aid", True)
    jump_aid: bool = restated(EnvSettings, "jump_aid", True)
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", SENSORS_1)
    control_hz: int = restated(EnvSettings, "control_hz", 10)


class Episode1(RouteEpisode):
    common_statistics: ClassVar[Mapping[str, type]] = {
        **RouteEpisode.common_statistics,
        "cost": float,
        "episode_cost": float,
    }

    cost: Lanes
    episode_cost: Lanes

    def close_step(self, now: Now, failed: Mask) -> Lanes:
        """To stall with nothing in the way costs more than any mishap, so that trying always pays."""
        astray, stalled = now.wall_contact | (over_edge(now.car) > HALF_OVER), self.end == _STALL
        astray |= now.prop_contact
        self.cost = lanes(astray | (failed & ~stalled))
        self.episode_cost += self.cost
        return lanes(failed) + lanes(stalled & ~astray)
