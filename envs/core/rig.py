"""What is fixed when an env is made, and so is compiled into the formulas of its task and its sensors."""

import zlib
from collections.abc import Callable, Hashable
from types import SimpleNamespace
from typing import Any, NamedTuple

from slipangle.envs.core.now import Now
from slipangle.envs.core.settings import EnvSettings, Lineup, is_built_in
from slipangle.envs.core.task import Task
from slipangle.physics.packing.grounds import GroundKind
from slipangle.physics.parts.state import CarState, World
from slipangle.physics.simd import Code


class Rig(NamedTuple):
    task: Task
    wheels: int
    actions: tuple[str, ...]
    disabled_ends: tuple[str, ...]
    own_settings: tuple[tuple[str, Any], ...]
    car: type[CarState]
    lineup: Lineup
    ground: GroundKind
    tows: bool

    @classmethod
    def of(cls, task: Task, settings: EnvSettings, wheels: int, car: type[CarState] | None = None) -> "Rig":
        values = tuple(
            (name, getattr(settings, name))
            for name in task.own_arguments
            if name not in settings.not_compiled
        )
        ground, shared = settings.ground, (settings.actions, settings.disabled_ends)
        return cls(task, wheels, *shared, values, car or ground.car, settings.lineup, ground, settings.tows)

    def now(self, car: CarState, world: World, episode: Any, reader: str = "", **more: Any) -> Now:
        """Each `reader` draws random numbers of its own."""
        settings, salt = SimpleNamespace(**dict(self.own_settings), **more), zlib.crc32(reader.encode()) >> 2
        return Now(car, world, episode, (self.wheels, len(self.actions), self.lineup), settings, salt)

    def code(self, function: Callable[..., None], last: tuple[Any, ...], *constants: Hashable) -> Code:
        """The formula `function(rig, *constants, car, world, episode, *last)`."""
        is_ours = all(map(is_built_in, (self.task.episode, *map(type, constants))))
        return Code(
            function, (self.car, self.ground.world, self.task.episode, *last), (self, *constants), is_ours
        )
