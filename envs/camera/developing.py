"""From a painted sheet to a picture in the user's layout."""

from typing import Any

from slipangle.envs.camera.filling import Sheet, strip_at
from slipangle.envs.camera.words import DEPTH, LABELS, RGB, channels, depth_in
from slipangle.physics.simd import WIDTH, Ints, Lanes, as_bits, formula, inlined, routine
from slipangle.physics.simd.addresses import store_bytes

LUMA = (77, 150, 29)
"""Of red, green and blue, in 256ths, as in ITU-R BT.601."""


@formula
def _store_rgb(address: int, colours: Ints) -> None:
    store_bytes(address, colours, (0, 1, 2))


@formula
def _store_byte(address: int, values: Ints) -> None:
    store_bytes(address, values, (0,))


@formula
def _luma(colours: Ints) -> Ints:
    red, green, blue = ((colours >> 8 * place & 255) * weight for place, weight in enumerate(LUMA))
    return (red + green + blue + 128) >> 8


@formula
def _depth_bits(words: Ints, reach: Lanes) -> Ints:
    return as_bits(depth_in(words, reach))


@routine
def add_sample(sheet: Sheet, sums: int, height: int, is_first: bool) -> None:
    """One of the four of a smooth picture."""
    for offset in range(0, height * sheet.pitch, 4 * WIDTH):
        total, own = strip_at(sums + offset), channels(strip_at(sheet.address + offset).words) >> 2
        total.words = own if is_first else total.words + own


@inlined
def _develop(sheet: Sheet, film: Any, picture: int, reach: Lanes, mode: int, is_usual: bool) -> None:
    """A row's last strip may overlap the one before it."""
    width, height = film.width, film.height
    is_smooth, has_planes = film.is_smooth and not is_usual, film.has_planes and not is_usual
    for row in range(height):
        for strip in range(-(-width // WIDTH)):
            column = min(strip * WIDTH, width - WIDTH)
            words, pixel = (
                strip_at(sheet.address + row * sheet.pitch + 4 * column).words,
                row * width + column,
            )
            colours = words if is_smooth else channels(words)
            if mode == DEPTH:
                strip_at(picture + 4 * pixel).words = _depth_bits(words, reach)
            elif mode != RGB:
                _store_byte(picture + pixel, words if mode == LABELS else _luma(colours))
            elif has_planes:
                for plane in range(3):
                    _store_byte(picture + plane * width * height + pixel, colours >> 8 * plane)
            else:
                _store_rgb(picture + 3 * pixel, colours)


@routine
def develop(sheet: Sheet, film: Any, picture: int, reach: Lanes) -> None:
    """The sheet of a smooth picture holds the sums of its samples. The usual layout has its own loop."""
    if sheet.mode == RGB and not (film.is_smooth or film.has_planes):
        _develop(sheet, film, picture, reach, RGB, True)
    else:
        _develop(sheet, film, picture, reach, sheet.mode, False)
