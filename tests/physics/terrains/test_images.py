"""Grey images in the forms that people save them in."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from slipangle.physics import InputError, Simulation, load_terrain

SHADES = np.linspace(0, 0.7, 24)[:, None] + np.linspace(0, 0.3, 32)
"""Black at the top left, and white at the bottom right."""
GREY8, GREY16 = (np.rint(SHADES * np.iinfo(kind).max).astype(kind) for kind in (np.uint8, np.uint16))
EXIF_ORIENTATION, TURNED = 274, 6


def deep_png(colour_type, colours, alphas):
    """With 16 bits in each of several channels, as Blender saves it and Pillow cannot."""
    pixels = np.dstack([GREY16] * colours + [np.full_like(GREY16, 65535)] * alphas).astype(">u2")
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 32, 24, 16, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)),
        b"IEND",
    ]
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def check(path, error):
    heights = load_terrain(path, spacing=1, height=20).heights
    np.testing.assert_allclose(heights, 20 * SHADES[::-1], atol=20 * error)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *((mode, "png") for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *(("L", suffix) for suffix in ("pgm", "tif", "bmp", "gif", "jpg")),
        ("RGB", "webp"),
    ],
)
def test_8_bits(mode, suffix, tmp_path):
    Image.fromarray(GREY8).convert(mode).save(path := tmp_path / f"map.{suffix}")
    check(path, 0.03 if suffix in ("jpg", "webp") else 0.5 / 255)


@pytest.mark.parametrize(("order", "suffix"), [("<", "png"), ("<", "tif"), (">", "tif")])
def test_16_bits(order, suffix, tmp_path):
    Image.fromarray(GREY16.astype(f"{order}u2")).save(path := tmp_path / f"map.{suffix}")
    check(path, 1e-5)


@pytest.mark.parametrize("layout", [(2, 3, 0), (6, 3, 1), (4, 1, 1)])
def test_16_bits_in_several_channels_keep_their_low_bytes(layout, tmp_path):
    (path := tmp_path / "map.png").write_bytes(deep_png(*layout))
    check(path, 1e-5)


@pytest.mark.parametrize("white", [100, 1023, 65535])
def test_a_pgm_states_its_own_white(white, tmp_path):
    values = np.rint(SHADES * white).astype(">u2" if white > 255 else "u1")
    (path := tmp_path / "map.pgm").write_bytes(b"P5\n# a map\n32 24\n%d\n" % white + values.tobytes())
    check(path, 1 / white)
    path.write_text(f"P2 32 24 {white}\n{' '.join(map(str, values.ravel()))}\n")
    check(path, 1 / white)


def test_an_image_is_read_the_way_up_that_it_is_shown(tmp_path):
    (exif := Image.Exif())[EXIF_ORIENTATION] = TURNED
    Image.fromarray(np.rot90(GREY8)).save(path := tmp_path / "map.png", exif=exif)
    check(path, 0.5 / 255)


@pytest.mark.parametrize("kind", [np.float32, np.int32])
def test_a_survey_tiff_holds_metres(kind, tmp_path):
    Image.fromarray(metres := (SHADES * 900 - 100).astype(kind)).save(path := tmp_path / "dem.tif")
    np.testing.assert_array_equal(load_terrain(path, spacing=30).heights, metres[::-1])


def test_smoothing_takes_out_terraces(tmp_path):
    Image.fromarray(np.tile(np.arange(64, dtype=np.uint8) // 4, (8, 1))).save(path := tmp_path / "map.png")
    heights = load_terrain(path, spacing=0.5, height=25.5, smoothing=1.5).heights
    np.testing.assert_allclose(np.diff(heights)[:, 12:-12], 0.025, rtol=0.01)


def test_mistakes_are_named(tmp_path):
    grey, path = Image.fromarray(GREY8), tmp_path / "map.png"
    cases = {
        "is in colour": ImageOps.colorize(grey, "blue", "yellow"),
        "has transparent pixels": Image.merge("LA", [grey, grey]),
        "2 to 4,097 of each": Image.new("1", (5000, 2)),
        "height is missing": grey,
    }
    for message, image in cases.items():
        image.save(path)
        with pytest.raises(InputError, match=f"map.png: .*{message}"):
            load_terrain(path, spacing=1)
    with pytest.raises(InputError, match="is an image; for its heights give load_terrain"):
        Simulation(track=path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(InputError, match="or a whole PNG"):
        load_terrain(path, spacing=1, height=1)
