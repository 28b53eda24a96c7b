"""What a window lays over the picture: a line of text, the help, and a replay's progress."""

from collections.abc import Mapping

from slipangle.envs.render import palette
from slipangle.envs.render.canvas import Canvas
from slipangle.envs.render.panel import BOTTOM, CENTRE, MIDDLE, PADDING, RIGHT, TOP, Panel, text_width

BANNER, KEY, MEANING = (20, palette.TEXT), (17, palette.GOLD), (17, palette.TEXT)
HELP_ROW, HELP_GUTTER = 16, 14
TIMELINE_SIZE, TIMELINE_BAR = (240, 14), (7, 5, 226, 4)


def draw_banner(canvas: Canvas, text: str) -> None:
    width = text_width(text, BANNER) + 3 * PADDING
    Panel(canvas, TOP, (width, 28)).write(text, (width / 2, 19), BANNER, CENTRE)


def draw_help(canvas: Canvas, keys: Mapping[str, str]) -> None:
    split = max(text_width(key, KEY) for key in keys) + 2 * PADDING
    width = split + HELP_GUTTER + max(text_width(meaning, MEANING) for meaning in keys.values()) + 2 * PADDING
    panel = Panel(canvas, MIDDLE, (width, HELP_ROW * len(keys) + 2 * PADDING))
    for row, (key, meaning) in enumerate(keys.items(), start=1):
        panel.write(key, (split, HELP_ROW * row + 6), KEY, RIGHT)
        panel.write(meaning, (split + HELP_GUTTER, HELP_ROW * row + 6), MEANING)


def draw_timeline(canvas: Canvas, share: float) -> None:
    left, top, width, height = TIMELINE_BAR
    panel = Panel(canvas, BOTTOM, TIMELINE_SIZE, radius=TIMELINE_SIZE[1] / 2)
    panel.bar(TIMELINE_BAR, palette.GAUGE)
    panel.bar((left, top, width * share, height), palette.BODY)
