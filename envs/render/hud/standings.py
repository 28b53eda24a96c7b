"""A race's order and gaps, and what has become of the car that is looked at. Sizes are in a panel's units."""

import functools
from pathlib import PurePath

from slipangle.envs.render.hud.panel import (
    CENTRE,
    RIGHT,
    TOP_LEFT,
    Area,
    Panel,
    Style,
    clock,
    draw_call_out,
    text_width,
)
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas
from slipangle.envs.render.scene import Entrant, Race

RACE_WIDTH, BORDER, ROW = 146, 5, 14
PLACE_RIGHT, CHIP_LEFT, CHIP_WIDTH, NAME_LEFT, NAME_WIDTH = 18, 22, 16, 42, 56
PLAIN, OWN, QUIET, ALARM = ((15, each) for each in (palette.TEXT, palette.GOLD, palette.LABEL, palette.BRAKE))
LIGHT_PAINT = 135
"""The luma from which a car's number is written in black."""
SMALL_GAP = 10.0
"""m. A smaller one is given to a tenth."""


def ordinal(number: int) -> str:
    """Up to 20."""
    return f"{number}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(number, 'th') }"


def draw_race(canvas: Canvas, race: Race, seat: int, inset: float) -> None:
    standings = race.standings
    panel = Panel(canvas, TOP_LEFT, (RACE_WIDTH, ROW * len(standings) + 2 * BORDER), inset)
    for index, car in enumerate(standings):
        top, style = BORDER + ROW * index, OWN if car.seat == seat else PLAIN
        if car.seat == seat:
            panel.bar((0, top, RACE_WIDTH, ROW), palette.GAUGE)
        baseline, (gap, gap_style) = top + ROW - 3.3, gap_of(race, car, standings[0])
        panel.write(str(index + 1), (PLACE_RIGHT, baseline), style, RIGHT)
        _draw_chip(panel, car.seat, top)
        panel.write(short_name(car.driver), (NAME_LEFT, baseline), style)
        panel.write(gap, (RACE_WIDTH - BORDER - 1, baseline), gap_style, RIGHT)
    if news := news_of(race, race.cars[seat]):
        draw_call_out(canvas, *news)


def gap_of(race: Race, car: Entrant, leader: Entrant) -> tuple[str, Style]:
    """In metres while it races, and then in seconds."""
    signals = car.signals
    if signals["has_finished"]:
        late = float(signals["finish_time"] - leader.signals["finish_time"])
        return clock(float(signals["finish_time"])) if car is leader else f"+{late:.2f} s", OWN
    if signals["is_wrecked"]:
        return "Out" if race.is_out(car) else "Wreck", ALARM
    if signals["passes_through"]:
        return "Rejoins", QUIET
    gap = float(signals["gap_to_leader"])
    return "Leader" if car is leader else f"+{gap:.{int(gap < SMALL_GAP)}f} m", QUIET


def news_of(race: Race, car: Entrant) -> tuple[str, str] | None:
    """A headline and its detail."""
    signals, place = car.signals, int(car.signals["position"])
    if signals["has_finished"]:
        headline = "Winner" if place == 1 else f"Finished {ordinal(place)} of {len(race.cars)}"
        return headline, f"{race.laps} lap{'s' * (race.laps > 1)} in {clock(float(signals['finish_time']))}"
    if race.is_out(car):
        return "Out of the race", "Too many wrecks"
    return ("Wrecked", "Back on the road in a moment") if signals["is_wrecked"] else None


@functools.lru_cache(maxsize=64)
def short_name(driver: str) -> str:
    """As much as fits, of a path's last part."""
    name = "".join(each if each.isprintable() else "?" for each in PurePath(driver).name[:NAME_WIDTH])
    fitting = (name[:end] for end in range(len(name), 0, -1) if text_width(name[:end], PLAIN) <= NAME_WIDTH)
    return next(fitting, "")


def _draw_chip(card: Area, seat: int, top: float) -> None:
    """The car's paint, with its seat."""
    paint = palette.LIVERIES[seat][0]
    if palette.is_dark(paint):
        card.bar((CHIP_LEFT - 0.7, top + 0.8, CHIP_WIDTH + 1.4, ROW - 1.6), palette.LABEL)
    card.bar((CHIP_LEFT, top + 1.5, CHIP_WIDTH, ROW - 3), paint)
    ink = palette.WHITE if palette.is_dark(paint, LIGHT_PAINT) else palette.PANEL
    card.write(str(seat), (CHIP_LEFT + CHIP_WIDTH / 2, top + ROW - 3.6), (14, ink), CENTRE)
