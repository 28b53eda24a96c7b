"""The cones of a track."""

import numpy as np

from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.faces import Label, Mesh, chunked, lit
from slipangle.envs.render.world.scenery import turned
from slipangle.envs.render.world.sections import DrawnTrack
from slipangle.physics.tracks.sections import places_on
from slipangle.physics.tracks.track import CONE_COLOURS, cone_heights

SHAPE = turned([(0.35, 0.0), (0.06, 1.0), (0.0, 1.0)], 6)


def cone_mesh(ribbon: DrawnTrack) -> Mesh:
    track = ribbon.track
    places, kinds = track.cones[:, :2], track.cones[:, 2].astype(np.intp)
    feet = np.column_stack([places, track.ground_height(*places_on(track, places))])
    heights = np.maximum(cone_heights(track), 2 * ribbon.finest)
    corners = feet[:, None, None] + heights[:, None, None, None] * SHAPE
    colours = np.array([palette.CONE[name] for name in CONE_COLOURS])[kinds].repeat(len(SHAPE), axis=0)
    return chunked(
        lit(corners.reshape(-1, 4, 3), colours, Label.CONE), np.arange(len(kinds)).repeat(len(SHAPE))
    )
