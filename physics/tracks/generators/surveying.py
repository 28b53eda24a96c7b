"""The unevenness of a real road as a survey gives it, for a drawn line and its widths."""

import numpy as np

from slipangle.physics.tracks.bends import ahead, blur, close_line
from slipangle.physics.tracks.finishing import Line
from slipangle.physics.tracks.generators.pools import Draft
from slipangle.physics.tracks.track import Floats

EASING, EASING_BLURS = (-0.2, 0.6), (4.0, 56.0)
"""The share of curvature that is spread over the greater of those m. Below zero, an apex sharpens."""
RIPPLE_BLUR, STRAIGHT_RIPPLE, BEND_RIPPLE = (12.0, 50.0), 0.0006, 0.2
"""m; and the most that curvature ripples, as a standard deviation: in 1/m, and as a share of itself."""
RIPPLE_CURVATURE = 0.002
"""1/m under which a rippled line counts as straight."""
STILL_SAMPLES = 28
"""To each side of the start line, where `close_line` needs a straight. More than the blur reaches."""
MOST_GAP = 0.2
"""m by which the ends of the lap may miss each other before it is closed a second time."""
WANDER, WANDER_BLUR = 0.1, (16.0, 80.0)
"""The most that an edge strays, as a share of its distance from the line, and over how many m."""
FLARE, FLARE_RADIUS, FLARE_BLUR = 0.9, 25.0, 70.0
"""The most that a bend under that radius widens the road, as a share, and over how many m."""


def survey_line(draft: Draft, line: Line) -> Line:
    """Bends run into each other, and curvature ripples."""
    easing = EASING[0] + (EASING[1] - EASING[0]) * np.square(draft.rng.random())
    sharp, eased = (blur(line, line.curvature, metres, draft.maths) for metres in EASING_BLURS)
    curvature = sharp + easing * (eased - sharp) + _draw_ripple(draft, line)
    start, end = line.heading[[0, -1]]
    return close_line(curvature, line.spacing, start, end - start, draft.maths, MOST_GAP)


def _draw_ripple(draft: Draft, line: Line) -> Floats:
    """The curvature that small steps from side to side add. Those leave the rest of the lap where it is."""
    rng, maths = draft.rng, draft.maths
    metres = rng.uniform(*RIPPLE_BLUR)
    noise = blur(line, rng.uniform(-1.0, 1.0, len(line.heading)), metres, maths)[:-1]
    size = rng.random() * (rng.uniform(0.0, STRAIGHT_RIPPLE) + BEND_RIPPLE * np.abs(line.curvature))
    size[:STILL_SAMPLES] = size[-STILL_SAMPLES:] = 0.0
    spread = np.sqrt(maths.total(_second_difference(noise) ** 2) / len(noise))
    ripple = _second_difference(noise * blur(line, size, metres, maths)[:-1]) / spread
    return np.append(ripple, ripple[0])


def _second_difference(loop: Floats) -> Floats:
    return ahead(loop) - 2.0 * loop + ahead(loop, -1)


def survey_sides(draft: Draft, line: Line, half_width: Floats) -> Floats:
    """Left and right rows of m to the edges, which wander, and flare at slow bends."""
    rng, maths = draft.rng, draft.maths
    metres = rng.uniform(*WANDER_BLUR)
    stretch = np.arange(len(half_width)) // round(metres / line.spacing)
    strays = rng.uniform(0.0, WANDER) * rng.uniform(-1.0, 1.0, (2, stretch[-1] + 1))
    wander = np.array([blur(line, side[stretch], metres, maths) for side in strays])
    slow = blur(line, np.where(np.abs(line.curvature) > 1.0 / FLARE_RADIUS, 1.0, 0.0), FLARE_BLUR, maths)
    flare = FLARE * np.square(rng.random()) * np.minimum(2.0 * slow, 1.0)
    return np.asarray(half_width * (1.0 + wander + flare))
