"""The cones of a track."""

import numpy as np
from scipy.spatial import KDTree

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Label, Mesh, chunked, lit
from slipangle.envs.render.world.scenery import turned
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks.track import CONE_COLOURS, Floats, Track, cone_heights

SHAPE = turned([(0.35, 0.0), (0.06, 1.0), (0.0, 1.0)], 6)


def cone_mesh(ribbon: DrawnTrack) -> Mesh:
    track = ribbon.track
    places, kinds = track.cones[:, :2], track.cones[:, 2].astype(np.intp)
    feet = np.column_stack([places, _ground_under(places, track)])
    heights = np.maximum(cone_heights(track), 2 * ribbon.finest)
    corners = feet[:, None, None] + heights[:, None, None, None] * SHAPE
    colours = np.array([palette.CONE[name] for name in CONE_COLOURS])[kinds].repeat(len(SHAPE), axis=0)
    return chunked(
        lit(corners.reshape(-1, 4, 3), colours, Label.CONE), np.arange(len(kinds)).repeat(len(SHAPE))
    )


def _ground_under(places: Floats, track: Track) -> Floats:
    line = np.column_stack([track.x, track.y])
    nearest = KDTree(line).query(places)[1]
    way = (places - line[nearest]) @ [1, 1j] * np.exp(-1j * track.heading[nearest])
    return track.ground_height(track.distance[nearest] + way.real, way.imag)
