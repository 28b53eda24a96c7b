"""From cones in any order, some of them stray, to the two edges of their track.

A gate is a cone and the nearest of the other colour. The track is the path from gate to gate, with blue on
the left, that takes the shortest steps through gates of the usual width.
"""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError
from slipangle.physics.tracks.building import fit_spline
from slipangle.physics.tracks.formats.columns import tally
from slipangle.physics.tracks.formats.matching import beside, evenly
from slipangle.physics.tracks.formats.polylines import in_plan, spaced
from slipangle.physics.tracks.track import CONE_COLOURS, MAX_CONES, Complexes, Floats

Indices = NDArray[np.intp]
BLUE, YELLOW, ORANGE, BIG_ORANGE, UNKNOWN = range(len(CONE_COLOURS))
CAR, NO_CONE = -2, -1
LABELS = {
    BIG_ORANGE: r"(big|large).?orange|orange.*(big|large)|time.?keeping",
    ORANGE: "orange",
    BLUE: "blue|left",
    YELLOW: "yellow|right",
    CAR: r"car.?start|start.*pose",
    UNKNOWN: "unknown|cone",
}
LEAST_CONES = 3
GATE_WIDTHS = 0.6, 2.0
"""Multiples of the usual one."""
REACH, FORWARD = 4.0, 0.3
"""A step spans at most so many widths or gaps between cones, and has this cosine with both of its gates."""
STEP_POWER, ODD_WIDTH = 4, 0.15
"""A step costs this power of its length, so that it skips no cone, and twice that at a gate whose width is
this far from those round it."""
NEIGHBOURS, TRIALS = 9, 16
LEAST_SHARE = 0.7
"""Of the blue and yellow cones, that the track must pass."""
SAME_CONE, STRAY = 0.25, 0.25
"""Road widths."""


class Gates(NamedTuple):
    blue: Indices
    yellow: Indices
    middle: Complexes
    across: Complexes
    """From the yellow cone to the blue one."""


def cone_colour(label: str) -> int:
    return next((code for code, words in LABELS.items() if re.search(words, label.lower())), NO_CONE)


def edges_of_cones(points: Floats, colours: Floats, notes: list[str]) -> tuple[Floats, Floats, Floats]:
    """The left and the right edge, and the rows of `Track.cones`."""
    blue, yellow = points[colours == BLUE], points[colours == YELLOW]
    if min(len(blue), len(yellow)) < LEAST_CONES or (colours >= 0).sum() > MAX_CONES:
        raise InputError(
            f"has {len(blue):,} blue and {len(yellow):,} yellow cones; a cone map needs {LEAST_CONES} of "
            f"each, and holds at most {MAX_CONES:,} in all"
        )
    gates, reach = _gates(blue, yellow)
    path, closed = _route(gates, reach)
    if closed:
        mark = next(each for each in (CAR, BIG_ORANGE, ORANGE, BLUE) if each in colours)
        start = in_plan(points[colours == mark])[: 1 if mark == BLUE else None].mean()
        path = np.roll(path, -abs(gates.middle[path] - start).argmin())
    width = float(np.median(abs(gates.across[path])))
    left, right = (
        _edge(cones[order[path]], closed, width)
        for cones, order in ((blue, gates.blue), (yellow, gates.yellow))
    )
    strays = _strays(blue, left, width) + _strays(yellow, right, width)
    if strays > (1 - LEAST_SHARE) * (len(blue) + len(yellow)):
        raise InputError(
            f"its cones make no one track: the longest leaves out {strays:,} blue and yellow ones"
        )
    notes.append("Laid the road between its blue and yellow cones")
    tally(notes, "Passed over", strays, "stray cone")
    return left, right, np.column_stack([points[:, :2], colours])[colours >= 0]


def _gates(blue: Floats, yellow: Floats) -> tuple[Gates, float]:
    """Also the longest step."""
    from scipy.spatial import KDTree

    to_yellow, to_blue = beside(blue, yellow), beside(yellow, blue)
    pairs = np.unique(np.vstack([[*enumerate(to_yellow)], np.fliplr([*enumerate(to_blue)])]), axis=0)
    left, right = in_plan(blue)[pairs[:, 0]], in_plan(yellow)[pairs[:, 1]]
    width = np.median(widths := abs(left - right))
    if not width:
        raise InputError("its blue and yellow cones stand in the same places")
    gap = np.median(KDTree(blue[:, :2]).query(blue[:, :2], [3])[0])
    usual = (widths >= GATE_WIDTHS[0] * width) & (widths <= GATE_WIDTHS[1] * width)
    columns = *pairs.T, (left + right) / 2, left - right
    return Gates(*(column[usual] for column in columns)), float(REACH * max(width, gap))


def _steps(gates: Gates, reach: float) -> tuple[Any, Any]:
    """Sparse matrices, from gate to gate, of the lengths and the costs of the steps that lead forward."""
    from scipy.sparse import csr_matrix
    from scipy.spatial import KDTree

    tree, widths = KDTree(places := gates.middle[:, None].view(float)), abs(gates.across)
    around = tree.query(places, [*range(1, min(NEIGHBOURS, len(places)) + 1)])[1]
    oddness = 1 + (np.log(widths / np.median(widths[around], axis=1)) / ODD_WIDTH) ** 4
    pairs = tree.query_pairs(reach, output_type="ndarray")
    first, second = np.vstack([pairs, np.fliplr(pairs)]).T
    step, ahead = gates.middle[second] - gates.middle[first], -1j * gates.across / widths
    forward = (ahead[first] / ahead[second]).real > 0
    for end in first, second:
        forward &= (step / ahead[end]).real > FORWARD * abs(step)
    cost = (abs(step) / reach) ** STEP_POWER * oddness[first] * oddness[second]
    where, shape = (first[forward], second[forward]), (len(places),) * 2
    return csr_matrix((abs(step)[forward], where), shape), csr_matrix((cost[forward], where), shape)


def _route(gates: Gates, reach: float) -> tuple[Indices, bool]:
    """The gates in driving order, and whether they make a loop."""
    lengths, costs = _steps(gates, reach)
    seeds = np.linspace(0, len(gates.middle) - 1, TRIALS).astype(np.intp).tolist()
    roads = [_furthest(lengths, costs, _furthest(lengths.T, costs.T, seed)[-1]) for seed in seeds]
    road = max(roads, key=len)
    loops = [loop for seed in seeds if (loop := _loop(costs, seed))[0] < np.inf]
    whole = [loop for loop in loops if len(loop[1]) >= LEAST_SHARE * len(road)]
    return (min(whole, key=lambda loop: loop[0])[1], True) if whole else (road, False)


def _furthest(lengths: Any, costs: Any, start: int) -> Indices:
    """The longest of the cheapest paths from a gate."""
    from scipy.sparse.csgraph import reconstruct_path

    before = _cheapest(costs, start)[1]
    away = _cheapest(reconstruct_path(lengths.tocsr(), before), start)[0]
    return _path(before, int(np.nan_to_num(away, posinf=-1.0).argmax()))


def _loop(costs: Any, start: int) -> tuple[float, Indices]:
    """The cost and the gates of the cheapest way round to a gate."""
    total, before = _cheapest(costs, start)
    home = costs[:, [start]].toarray()[:, 0]
    total = np.where(home > 0, total + home, np.inf)
    return float(total.min()), _path(before, int(total.argmin()))


def _cheapest(costs: Any, start: int) -> tuple[Floats, Any]:
    """To each gate, the cost and the gate before it."""
    from scipy.sparse.csgraph import dijkstra

    total, before = dijkstra(costs, True, [start], True)
    return total[0], before[0]


def _path(before: Indices, end: int) -> Indices:
    path = [end]
    while before[path[-1]] >= 0:
        path.append(before[path[-1]])
    return np.array(path[::-1])


def _edge(cones: Floats, closed: bool, width: float) -> Floats:
    """A curve through the cones of one side, of which several gates share each."""
    cones = cones[np.sort(np.unique(cones, axis=0, return_index=True)[1])]
    cones = cones[spaced(in_plan(cones), SAME_CONE * width)]
    if closed and abs(in_plan(cones[-1:] - cones[:1])[0]) <= SAME_CONE * width:
        cones = cones[:-1]
    if len(cones) < LEAST_CONES:
        raise InputError(
            "its cones make no track; it needs blue ones on the left and yellow ones on the right"
        )
    spline = fit_spline(np.vstack([cones, cones[:1]]) if closed else cones, closed)
    return np.asarray(spline(evenly(np.column_stack([spline.x, 0 * spline.x]), SAME_CONE * width / 4)[:, 0]))


def _strays(cones: Floats, edge: Floats, width: float) -> int:
    return int(np.sum(abs(in_plan(cones - edge[beside(cones, edge)])) > STRAY * width))
