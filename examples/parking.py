"""A task and a sensor of your own: stop in a bay that lies somewhere ahead. From this folder:

slipangle train parking:BayParking-v0 --out parked
slipangle eval parking:BayParking-v0 --policy parked
"""

from slipangle.extend import (
    Episode,
    Lanes,
    Now,
    Sensor,
    Verdict,
    register_sensor,
    register_task,
    sin_cos,
    sqrt,
)


class Parking(Episode):
    bay_x: Lanes
    bay_y: Lanes
    to_go: Lanes

    def begin(self, now: Now) -> None:
        ahead, left, (sin, cos) = now.random(10.0, 20.0), now.random(-5.0, 5.0), sin_cos(now.yaw)
        self.bay_x, self.bay_y = now.x + ahead * cos - left * sin, now.y + ahead * sin + left * cos
        self.to_go = self.distance_to_bay(now)

    def judge(self, now: Now) -> Verdict:
        before, self.to_go = self.to_go, self.distance_to_bay(now)
        parked = (self.to_go < now.settings.tolerance) & (now.speed < 0.5)
        return Verdict(
            terms={"closer": before - self.to_go, "parked": parked, "time": now.dt},
            ends={"parked": parked, "lost": self.to_go > 30.0},
        )

    def distance_to_bay(self, now: Now) -> Lanes:
        return sqrt((self.bay_x - now.x) ** 2 + (self.bay_y - now.y) ** 2)


@register_sensor
class Bay(Sensor):
    """Where the bay is, in the car's frame."""

    name = "bay"
    entries = ("ahead", "left")
    scale: float = 5.0

    def read(self, now: Now) -> list[Lanes]:
        sin, cos = sin_cos(now.yaw)
        x, y = (now.episode.bay_x - now.x) / self.scale, (now.episode.bay_y - now.y) / self.scale
        return [x * cos + y * sin, y * cos - x * sin]


register_task(
    "BayParking-v0",
    Parking,
    rewards={"closer": 0.5, "parked": 10.0, "time": -0.1},
    failures=["lost"],
    finishes=["parked"],
    info=["to_go"],
    arguments={"tolerance": 1.0},
    defaults={
        "track": "proving-ground",
        "sensors": ["motion", "bay"],
        "actions": ["throttle", "brake", "steer"],
    },
    max_episode_steps=300,
    training={"minutes": 2.0, "initial_actions": {"throttle": 0.3, "brake": -0.3}},
)
