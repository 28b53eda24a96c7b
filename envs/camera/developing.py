"""From a painted sheet to a picture in the user's layout."""

from typing import Any

from slipangle.envs.camera.filling import Sheet, strip_at
from slipangle.envs.camera.words import DEPTH, GREY, LABELS, channels, depth_in
from slipangle.physics.simd import WIDTH, Ints, Lanes, formula, inlined, routine
from slipangle.physics.simd.addresses import as_bits, store_bytes

LUMA = (77, 150, 29)
"""Of red, green and blue, in 256ths, as in ITU-R BT.601."""
TOP_BITS = 0x030303


@formula
def _full(sums: Ints) -> Ints:
    """Channels that run to 252, as four samples of six bits do, stretched to 255."""
    return sums + (sums >> 6 & TOP_BITS)


@formula
def _one_sample(words: Ints) -> Ints:
    return _full(channels(words) << 2)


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
    for offset in range(0, height * sheet.pitch, 4 * WIDTH):
        total, own = strip_at(sums + offset), channels(strip_at(sheet.address + offset).words)
        total.words = own if is_first else total.words + own


@inlined
def _store_colours(sheet: Sheet, film: Any, colours: Ints, picture: int, pixel: int) -> None:
    if sheet.mode == GREY:
        _store_byte(picture + pixel, _luma(colours))
    elif film.has_planes:
        for plane in range(3):
            _store_byte(picture + plane * film.width * film.height + pixel, colours >> 8 * plane)
    else:
        _store_rgb(picture + 3 * pixel, colours)


@routine
def develop(sheet: Sheet, film: Any, picture: int, reach: Lanes) -> None:
    """The sheet of a smooth picture holds the sums of its samples. A row's last strip may overlap another."""
    for row in range(film.height):
        for start in range(0, film.width, WIDTH):
            column = min(start, film.width - WIDTH)
            words, pixel = (
                strip_at(sheet.address + row * sheet.pitch + 4 * column).words,
                row * film.width + column,
            )
            if sheet.mode == DEPTH:
                strip_at(picture + 4 * pixel).words = _depth_bits(words, reach)
            elif sheet.mode == LABELS:
                _store_byte(picture + pixel, words)
            else:
                _store_colours(
                    sheet, film, _full(words) if film.is_smooth else _one_sample(words), picture, pixel
                )
