"""What the options of `reset` ask of each car of a race, when they are given by row."""

import numpy as np

from slipangle.envs.core.start_options import REQUEST_COLUMNS
from slipangle.physics.common.errors import InputError
from slipangle.physics.races.seating import Seating
from slipangle.physics.simd import Matrix

_SHARED = np.concatenate([REQUEST_COLUMNS[name].ravel() for name in ("track", "stay", "velocity")])
"""They apply to the opponents too."""
_PLACE = np.array([REQUEST_COLUMNS[name] for name in ("distance", "offset")])


def requests_by_lane(requests: Matrix, seating: Seating) -> Matrix:
    """One place for all rows of a race is that of its first car, with the others around it."""
    if np.isnan(requests).all():
        return requests
    races = requests.reshape(seating.races, -1, requests.shape[1])
    if np.ptp(races[..., REQUEST_COLUMNS["track"]], axis=1).max() > 0:
        raise InputError("options['track'] must be the same for all cars of a race")
    places = np.nan_to_num(races[..., _PLACE], nan=np.inf)
    is_one_place = (places == places[:, :1]).all(axis=(1, 2)) & (places[:, 0, 0] < np.inf)
    by_lane, is_row = np.array(seating.by_lane(requests)), np.isin(seating.seat_in, seating.seats)
    by_lane[np.ix_(is_one_place[seating.race_in] & (seating.seat_in > 0), _PLACE)] = np.nan
    by_lane[np.ix_(~is_row, np.setdiff1d(range(requests.shape[1]), _SHARED))] = np.nan
    return by_lane
