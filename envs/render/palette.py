"""Every colour in the picture, and the light that falls on it."""

import numpy as np

from slipangle.physics.tracks import surfaces

Colour = tuple[int, int, int]

SUN = np.array([-0.45, 0.35, 0.82])
"""Unit vector towards the sun, in the world."""
SHADOW_PER_HEIGHT = -SUN[:2] / SUN[2]

WHITE = (255, 255, 255)
SHADOW = (6, 12, 20)
SUNLIGHT = (255, 248, 220)

FIELD = (62, 108, 60)
TREE = (36, 82, 48)
TREE_TOP = (58, 112, 56)
PAINT = (236, 238, 236)
SURFACE: dict[int, Colour] = {
    surfaces.ASPHALT: (86, 90, 98),
    surfaces.KERB: (208, 58, 50),
    surfaces.GRASS: (94, 146, 74),
    surfaces.GRAVEL: (200, 180, 138),
    surfaces.ICE: (184, 216, 232),
}
WALL = (206, 211, 218)
WALL_STRIPE = (52, 96, 164)
RUBBER = (16, 16, 18)
RUT = (66, 52, 32)

BODY = (255, 150, 28)
BODY_STRIPE = (255, 246, 232)
OUTLINE = (58, 36, 14)
UNDERSIDE = (150, 152, 160)
GLASS = (36, 58, 82)
TYRE = (18, 18, 20)
RIM = (168, 172, 180)
HEADLIGHT = (255, 252, 224)
TAIL_LIGHT = (112, 22, 20)
BRAKE_LIGHT = (255, 32, 28)

PANEL = (12, 16, 22)
TEXT = (244, 246, 248)
LABEL = (158, 168, 180)
GAUGE = (70, 78, 90)
THROTTLE = (84, 214, 120)
BRAKE = (244, 76, 66)
BEST = (200, 156, 255)
