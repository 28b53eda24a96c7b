"""Makes docs/images/agents.gif: the liveliest seconds of the shipped drivers in a race, a drift and a stunt.

python docs/tools/make_gif.py [--policy P] [--out FILE]
"""

import argparse
import io
import itertools
import math
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.vq import kmeans2
from scipy.spatial import KDTree

from slipangle.agents.evaluation.scoring import episode_arguments
from slipangle.agents.policies.loading import trained_settings
from slipangle.envs.render.hud.dials import KMH_PER_MS
from slipangle.envs.render.hud.instruments import stunt_name
from slipangle.envs.render.hud.panel import LEFT, RIGHT, TOP_LEFT, TOP_RIGHT, Panel, text_width
from slipangle.envs.render.hud.standings import ordinal
from slipangle.envs.render.raster import palette
from slipangle.envs.render.raster.canvas import Canvas
from slipangle.envs.render.raster.faces import CHANNEL_PLACES
from slipangle.envs.render.renderer import Renderer
from slipangle.envs.render.scene import CarSignals, RenderOptions, Scene
from slipangle.viewer.viewing import leading_to, make_env
from slipangle.viewer.watching import Drive

PANEL, GUTTER, SUPERSAMPLING = (296, 248), 3, 2
FPS, FRAMES, RUN_UP = 20, 120, 50
TRACKS = 3
"""Unseen tracks in which to look for the clip."""
COLOURS, TOLERANCE, MOST_BYTES = 144, 5, 3_000_000
"""A changing pixel stays as it was until a channel is out by more than the tolerance, which packs better."""
TITLE, FIGURE, CARD_HEIGHT, CARD_PADDING = (38, palette.TEXT), (38, palette.GOLD), 44, 14

ENV_IDS = {"race": "GrandPrix-v0", "drift": "Drift-v1", "stunt": "StuntJump-v1"}
RACE = {"grid": 12, "laps": 1, "start_position": "last", "opponents": "scripted"}
RACE_SECONDS = 60
"""In which the field is still close."""
IN_VIEW = -4.0, 25.0
"""m ahead of the car, between which a rival shows well."""
Frame = NDArray[np.uint8]


def liveliness(task: str, scene: Scene) -> float:
    car = scene.signals
    if task == "drift":
        return abs(car["slip_angle"]) * car["speed"] * car["drifting"]
    if task == "stunt":
        return min(np.abs(car["air_turned"]).sum(), 2.0) + 0.3 * car["airborne"]
    gaps = [car["gap_to_leader"] - rival.signals["gap_to_leader"] for rival in scene.rivals]
    company = sum((IN_VIEW[0] < gap < IN_VIEW[1]) + (abs(gap) < -IN_VIEW[0]) for gap in gaps)
    return company * abs(car["steer"]) * car["speed"] ** 2 * (not car["passes_through"])


def figure(task: str, car: CarSignals) -> str:
    if task == "race":
        return ordinal(int(car["position"]))
    if task == "drift":
        return f"{abs(math.degrees(car['slip_angle'])):.0f}°"
    if task == "stunt" and (name := stunt_name(tuple(car["air_turned"]))) != "Jump":
        return name
    return f"{car['speed'] * KMH_PER_MS:.0f} km/h"


def best_clip(task: str, policy: str) -> list[Scene]:
    """The scenes of the clip, after those of a run-up that lays its skid marks."""
    env_id = ENV_IDS[task]
    settings = trained_settings(policy, env_id) | (RACE if task == "race" else {})
    env = make_env(env_id, episode_arguments(env_id, TRACKS, 0, settings))
    drive, parts, clips = Drive(env_id, policy, env), FPS // env.settings.control_hz, []
    for track in range(TRACKS):
        steps = itertools.pairwise(
            drive.scenes(0, RenderOptions, track, RACE_SECONDS if task == "race" else None)
        )
        scenes = [scene for step in steps for scene in leading_to(*step, parts)]
        scores = [liveliness(task, scene) for scene in scenes[RUN_UP:]]
        if len(scores) >= FRAMES:
            totals = np.convolve(scores, np.hanning(FRAMES) ** 0.3, "valid")
            if task == "race":
                places = np.array([scene.signals["position"] for scene in scenes[RUN_UP:]])
                totals *= np.maximum(places[: len(totals)] - places[FRAMES - 1 :], 0)
            clips.append((totals.max(), scenes[totals.argmax() :][: RUN_UP + FRAMES]))
    return max(clips, key=lambda clip: clip[0])[1]


def film(task: str, policy: str) -> list[Frame]:
    renderer = Renderer((PANEL[0] * SUPERSAMPLING, PANEL[1] * SUPERSAMPLING), RenderOptions(hud=False))
    scenes = best_clip(task, policy)
    for scene in scenes[:RUN_UP]:
        renderer.follow(scene)

    def frame(scene: Scene) -> Frame:
        def caption(canvas: Canvas) -> None:
            for corner, text, style in (
                (TOP_LEFT, task.title(), TITLE),
                (TOP_RIGHT, figure(task, scene.signals), FIGURE),
            ):
                width = text_width(text, style) + 2 * CARD_PADDING
                x, align = (CARD_PADDING, LEFT) if corner == TOP_LEFT else (width - CARD_PADDING, RIGHT)
                Panel(canvas, corner, (width, CARD_HEIGHT)).write(text, (x, 31), style, align)

        return np.asarray(Image.fromarray(renderer.frame(scene, on_top=caption)).reduce(SUPERSAMPLING))

    return [frame(scene) for scene in scenes[RUN_UP:]]


def shared_palette(frames: list[Frame]) -> Frame:
    """A colour counts by the root of its pixels, which serves both the wide fields and the small lights."""
    colours, counts = np.unique(np.array(frames[::5]).dot(CHANNEL_PLACES), return_counts=True)
    sample = np.random.default_rng(0).choice(colours, 30_000, p=counts**0.6 / (counts**0.6).sum())
    return np.round(kmeans2(channels(sample), COLOURS, minit="++", seed=0)[0]).astype(np.uint8)


def channels(codes: NDArray[np.int64]) -> NDArray[np.float64]:
    return (codes[..., None] // CHANNEL_PLACES % 256).astype(np.float64)


def encode(frames: list[Frame]) -> bytes:
    """With one palette for the whole film, and no dithering."""
    colours, pictures = shared_palette(frames), []
    nearest, held = KDTree(colours), np.zeros(frames[0].shape[:2], np.uint8)
    for frame, before in zip(frames, [frames[0], *frames], strict=False):
        stale = np.abs(frame.astype(np.int16) - colours[held]).max(axis=2) > TOLERANCE
        stale |= (frame == before).all(axis=2)
        codes, places = np.unique(frame[stale].dot(CHANNEL_PLACES), return_inverse=True)
        held[stale] = nearest.query(channels(codes))[1][places]
        pictures.append(Image.fromarray(held.copy()))
        pictures[-1].putpalette(colours.tobytes())
    file = io.BytesIO()
    pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], duration=1000 // FPS, loop=0)
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--policy", default="pretrained", choices=["pretrained", "scripted"])
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "images" / "agents.gif")
    arguments = parser.parse_args()
    gutter = np.full((PANEL[1], GUTTER, 3), palette.PANEL, np.uint8)
    films = zip(*(film(task, arguments.policy) for task in ENV_IDS), strict=True)
    data = encode([np.hstack([race, gutter, drift, gutter, stunt]) for race, drift, stunt in films])
    if len(data) >= MOST_BYTES:
        sys.exit(f"the GIF would have {len(data):,} bytes; lower FRAMES or COLOURS")
    arguments.out.write_bytes(data)
    print(f"Wrote {arguments.out}, {len(data):,} bytes")


if __name__ == "__main__":
    main()
