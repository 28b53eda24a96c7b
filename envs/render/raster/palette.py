"""Every colour in the picture, and the light that falls on it."""

import numpy as np

from slipangle.physics.tracks import surfaces

Colour = tuple[int, int, int]

SUN = np.array([-0.38, 0.3, 0.875])
"""Unit vector towards the sun, in the world."""
SHADOW_PER_HEIGHT = -SUN[:2] / SUN[2]

WHITE = (255, 255, 255)
SHADOW = (8, 16, 34)
SKY = (104, 172, 236)
HAZE = (206, 226, 234)
MOUNTAINS = ((180, 206, 230), (186, 212, 220))

FIELD = (98, 152, 78)
CONIFER = (44, 112, 78)
BROADLEAF = (96, 158, 62)
AUTUMN = (204, 168, 62)
TRUNK = (112, 82, 58)
CONE = {"blue": (40, 100, 245), "yellow": (255, 220, 30), "unknown": (225, 225, 225)}
CONE |= dict.fromkeys(("orange", "big_orange"), (255, 120, 20))
PAINT = (240, 242, 240)
SURFACE: dict[int, Colour] = {
    surfaces.ASPHALT: (88, 93, 104),
    surfaces.KERB: (222, 56, 52),
    surfaces.GRASS: (120, 178, 84),
    surfaces.GRAVEL: (216, 194, 146),
    surfaces.ICE: (188, 222, 240),
}
WALL = (232, 236, 240)
WALL_STRIPE = (48, 110, 200)
HALL_FLOOR, HALL_ROOF, HALL_PILLAR = (138, 146, 156), (120, 130, 146), (150, 160, 174)
HALL_WALL = ((70, 96, 138), (222, 220, 212), (176, 216, 244), (204, 204, 200))
DUCTS = ((250, 206, 48), (72, 76, 86))
GOAL = (255, 64, 170)
RAMP = (44, 140, 176)
RAMP_SIDE = (255, 204, 40)
EARTH = (150, 106, 70)
PIT = (62, 46, 40)
RUBBER = (16, 16, 20)
RUT = (84, 64, 36)
SMOKE = (240, 242, 246)
DUST = (206, 186, 142)

BODY = (255, 136, 24)
BODY_STRIPE = (255, 248, 238)
DARK_STRIPE = (28, 30, 38)
LIVERIES = (
    (BODY, BODY_STRIPE),
    ((36, 104, 250), BODY_STRIPE),
    ((226, 28, 40), BODY_STRIPE),
    ((255, 228, 30), DARK_STRIPE),
    ((16, 170, 66), BODY_STRIPE),
    ((146, 62, 226), BODY_STRIPE),
    ((246, 246, 246), (226, 28, 40)),
    ((40, 220, 240), DARK_STRIPE),
    ((250, 50, 190), BODY_STRIPE),
    ((26, 26, 30), (255, 204, 60)),
    ((176, 246, 70), (146, 62, 226)),
    ((255, 178, 186), DARK_STRIPE),
    ((0, 124, 128), (255, 136, 24)),
    ((134, 78, 36), (255, 232, 180)),
    ((28, 34, 136), (40, 220, 240)),
    ((176, 170, 255), (28, 34, 136)),
)
"""The paint and the stripe of the car in each seat of a race."""
TRIM = (46, 48, 56)
CARGO = (236, 238, 242)
GLASS = (34, 56, 84)
TYRE = (30, 30, 34)
RIM = (214, 218, 226)
HEADLIGHT = (255, 252, 224)
TAIL_LIGHT = (122, 20, 22)
BRAKE_LIGHT = (255, 36, 30)
PROPS = {
    "loose": ((206, 158, 96), (142, 100, 56)),
    "drum": ((30, 96, 196), PAINT),
    "fixed": ((170, 172, 170), (122, 124, 126)),
    "joined": (PAINT, (222, 56, 52)),
    "deck": (RAMP, (36, 116, 148)),
    "rider": (TRIM, BODY_STRIPE),
    "helmet": (BODY, BODY_STRIPE),
}
"""By what a prop is for: its colour, and that of its markings."""
GHOST = (150, 226, 255)

PANEL = (12, 18, 28)
TEXT = (244, 246, 248)
LABEL = (168, 178, 192)
GAUGE = (76, 86, 102)
THROTTLE = (84, 214, 120)
BRAKE = (248, 80, 70)
BEST = (204, 164, 255)
GOLD = (255, 214, 72)

PROBE = (255, 96, 220)
FORCE = (255, 232, 60)
LOAD = (110, 255, 150)
SENSOR = (70, 230, 255)


def is_dark(colour: Colour, limit: float = 60.0) -> bool:
    """Whether its luma is under the limit."""
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2] < limit
