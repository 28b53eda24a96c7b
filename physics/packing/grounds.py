"""The kinds of ground. The type of a pool's members chooses one, and with it what the physics compiles."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from slipangle.physics.ground import ribbon
from slipangle.physics.ground.fields import hull
from slipangle.physics.packing.terrains import pack_terrains
from slipangle.physics.packing.tracks import pack_tracks
from slipangle.physics.parts import state
from slipangle.physics.simd import Block, Blocks
from slipangle.physics.terrains.identity import TerrainsKey
from slipangle.physics.terrains.loading import Grounds
from slipangle.physics.terrains.terrain import Terrain
from slipangle.physics.tracks.identity import TracksKey
from slipangle.physics.tracks.samples import Floats
from slipangle.physics.tracks.track import Track


class Tables(Protocol):
    @property
    def origins(self) -> Floats:
        """By member of the pool, the point of its own coordinates from which the kernel measures."""

    def link(self, world: Blocks[Any]) -> None:
        """Fill the world's `land`, but for its origins."""


class GroundKind(NamedTuple):
    member: type
    """Of a pool."""
    car: type[state.CarState]
    world: type[state.World]
    memo: type[Block]
    pack: Callable[[Any], Tables]
    key: Callable[[Any], TracksKey | TerrainsKey]
    """How a snapshot knows a pool again."""
    has_route: bool


RIBBON = GroundKind(Track, state.CarState, state.World, ribbon.Memo, pack_tracks, TracksKey, has_route=True)
FIELD = GroundKind(
    Terrain, state.FieldCar, state.FieldWorld, hull.Memo, pack_terrains, TerrainsKey, has_route=False
)


def kind_of(pool: Grounds) -> GroundKind:
    return FIELD if isinstance(pool[0], Terrain) else RIBBON
