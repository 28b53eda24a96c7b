"""The kinds of circuit that each version of the generator makes. A released version's never change."""

from typing import NamedTuple

import numpy as np

from slipangle.physics.tracks.generators.details import Chicane, Detail, bus_stop, esses, hook, kink, loop
from slipangle.physics.tracks.generators.layouts import Folded, Plan, speedway
from slipangle.physics.tracks.generators.pools import Range


class Style(NamedTuple):
    plan: Plan
    width: Range
    """m, over all circuits of the style, before any flare."""
    width_swing: float
    """The most that it varies on one."""
    length: Range = (2000.0, 7600.0)
    least_room: float = 9.0
    """m from the line to a wall."""
    hairpin_room: float = 4.5
    """The same, near a hairpin."""
    landscaped: bool = False
    """Whether it has hills, banking and gravel. If not, it is laid as an imported centre line is."""
    surveyed: bool = True
    """Whether its line ripples, and its edges wander and flare at slow bends."""


ESSES = Detail(0.45, 230.0, esses)
SHORT = Folded((1550.0, 2950.0), 880.0)
FLOWING = Style(
    Plan(SHORT, (ESSES, Detail(0.6, 210.0, Chicane((16.0, 32.0)))), np.radians(120.0), (12.0, 20.0)),
    width=(7.5, 15.0),
    width_swing=3.5,
    length=(1200.0, 2600.0),
    least_room=10.0,
    hairpin_room=10.0,
    landscaped=True,
    surveyed=False,
)
STOP_AND_GO = FLOWING._replace(
    plan=Plan(SHORT, (ESSES, Detail(0.6, 210.0, Chicane((9.0, 20.0)))), np.radians(80.0), (7.0, 13.0)),
    width=(7.5, 24.0),
    width_swing=10.0,
    least_room=4.5,
    hairpin_room=4.5,
)
"""Its hairpins can be tighter than the road is wide, as on real circuits, so the wall stands at the apex."""

SLOW_CHICANE = Detail(0.6, 330.0, Chicane((7.0, 18.0), (8.0, 18.0), (0.5, 0.85)))
QUICK_CHICANE = Detail(0.4, 300.0, Chicane((20.0, 60.0), (14.0, 30.0), (0.3, 0.75)))
BUS_STOP, KINK = Detail(0.25, 360.0, bus_stop), Detail(0.7, 300.0, kink)
HOOK, LOOP = Detail(0.6, 190.0, hook), Detail(0.4, 380.0, loop)

CLUB = Style(
    Plan(
        Folded((2500.0, 4500.0), 950.0, (0.3, 1.0)),
        (LOOP, QUICK_CHICANE, ESSES, KINK, HOOK),
        hairpin_turn=np.radians(100.0),
        hairpin_radius=(9.0, 24.0),
        hairpin_chance=(0.1, 0.8),
        transition=(0.08, 0.75),
        sweeper=(0.6, 2.4),
        tries=4,
    ),
    width=(7.5, 14.0),
    width_swing=3.0,
)
GRAND_PRIX = Style(
    CLUB.plan._replace(
        outline=Folded((3900.0, 6400.0), 1400.0, (0.25, 0.8)),
        details=(LOOP, SLOW_CHICANE._replace(chance=0.25), BUS_STOP, ESSES, LOOP, KINK, KINK, HOOK, HOOK),
        hairpin_turn=np.radians(70.0),
        hairpin_radius=(5.0, 18.0),
        hairpin_chance=(0.1, 1.0),
    ),
    width=(8.0, 18.5),
    width_swing=5.0,
)
FAST = Style(
    GRAND_PRIX.plan._replace(
        outline=Folded((4200.0, 8000.0), 2200.0, (0.2, 0.7)),
        details=(KINK, SLOW_CHICANE, SLOW_CHICANE, QUICK_CHICANE, BUS_STOP, KINK, KINK, HOOK, HOOK),
        hairpin_chance=(0.0, 0.7),
        sweeper=(0.7, 3.2),
    ),
    width=(7.5, 12.5),
    width_swing=3.5,
)
STREET = Style(
    GRAND_PRIX.plan._replace(
        outline=Folded((2300.0, 4800.0), 1400.0, (0.15, 0.6)),
        details=(SLOW_CHICANE, QUICK_CHICANE, BUS_STOP, KINK, HOOK, HOOK),
        hairpin_radius=(5.5, 15.0),
        hairpin_chance=(0.3, 1.0),
        sweeper=(0.3, 2.4),
    ),
    width=(7.5, 22.0),
    width_swing=7.0,
)
SPEEDWAY = Style(
    CLUB.plan._replace(outline=speedway, details=(), hairpin_turn=np.pi, sweeper=(1.0, 8.5)),
    width=(11.0, 19.0),
    width_swing=1.0,
)
FLAT = (GRAND_PRIX, CLUB, FAST, STREET)
HILLY = tuple(style._replace(landscaped=True) for style in FLAT)

STYLES = (
    (FLOWING, FLOWING, STOP_AND_GO),
    (*FLAT, GRAND_PRIX, *HILLY[1:3], STREET, *FLAT, HILLY[0], CLUB, SPEEDWAY, HILLY[3], CLUB),
)
"""For each version, those that the circuits of a pool take in turn."""
