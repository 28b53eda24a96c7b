"""Grand prix: race other cars over some laps, and finish ahead of them."""

from typing import Literal

from pydantic import Field

from slipangle.envs.core.entries import Entry
from slipangle.envs.core.rewards import weight
from slipangle.envs.core.settings import EnvSettings
from slipangle.envs.core.task import Task
from slipangle.envs.core.version_1 import SENSORS_1
from slipangle.envs.races.engine import RaceEngine
from slipangle.envs.races.episode import FINISHES, RaceEpisode
from slipangle.envs.races.settings import RaceSettings
from slipangle.envs.tasks.racing import LAP_STATISTICS, RACING_1, RacingEpisode1, RacingRewards1
from slipangle.physics.common.settings import restated

SENSORS = (*SENSORS_1, "wheels", "rivals", "traffic", "contact", "slipstream", "task")


class GrandPrixRewards(RacingRewards1):
    progress: float = weight(0.02, "per m gained with a wheel on the road; going back loses as much")
    crash: float = weight(-20.0, "for each wreck")
    passing: float = weight(1.0, "per place gained, paid from four lengths behind a rival to four ahead")
    contact: float = weight(-1.0, "for each contact with a car, and per s that it lasts")
    fault: float = weight(-4.0, "likewise for a contact at fault, and for each 3 m/s of its impact")


class GrandPrixSettings(RaceSettings):
    off_track: Literal["end", "penalty"] = Field(
        "end", description="whether leaving the road wrecks the car, or only costs reward"
    )
    sensors: tuple[str, ...] = restated(EnvSettings, "sensors", SENSORS)
    rewards: GrandPrixRewards = restated(EnvSettings, "rewards", GrandPrixRewards())


class GrandPrixEpisode(RaceEpisode, RacingEpisode1):
    """Laps are timed and driving is judged as in racing alone."""

    results = (*RaceEpisode.results, *LAP_STATISTICS)


GRAND_PRIX = Task(
    env_id="slipangle/GrandPrix-v0",
    max_episode_steps=36_000,
    settings=GrandPrixSettings,
    episode=GrandPrixEpisode,
    engine=RaceEngine,
    failures=RACING_1.failures,
    finishes=FINISHES,
    courses=RACING_1.courses,
    statistics=LAP_STATISTICS,
    hardness=RACING_1.hardness,
    observed=(
        Entry("position", "from -1 in the lead to 1 in last place", span=(-1, 1)),
        Entry("wrecked", "1 while the car waits to return to the road", span=(0, 1)),
    ),
)
