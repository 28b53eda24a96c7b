"""The window and the video writer."""

import errno
import os
import subprocess
import sys
import time

import imageio_ffmpeg
import numpy as np
import pygame
import pytest
from scenes import SIZE, STRAIGHT, scene_on

from slipangle.envs.render.output.video import OPTIONS, VideoWriter
from slipangle.envs.render.output.window import Window
from slipangle.envs.render.renderer import Renderer
from slipangle.physics.common.errors import InputError


def grey(level=0, size=(64, 48)):
    return np.full((size[1], size[0], 3), level, np.uint8)


def test_a_window_shows_its_frames_at_its_pace():
    window, start = Window((64, 48), fps=50), time.perf_counter()
    for level in range(6):
        window.show(grey(level, (32, 24)))
    assert time.perf_counter() - start >= 5 / 50
    assert window._window.get_surface().get_at((60, 40))[:3] == pytest.approx((5, 5, 5), abs=2)
    window.close()
    window.close()
    assert window.closed


@pytest.mark.parametrize("kind", [pygame.WINDOWCLOSE, pygame.KEYDOWN])
def test_the_user_closes_one_window_and_the_other_goes_on(kind):
    first, second = Window((64, 48), 1000), Window((64, 48), 1000)
    first.show(grey())
    pygame.event.post(pygame.event.Event(kind, window=first._window, key=pygame.K_ESCAPE))
    for window in (second, first, second):
        window.show(grey())
    assert (first.closed, second.closed, first._window) == (True, False, None)
    second.close()


def test_drawing_survives_another_library_quitting_pygame():
    window, painter = Window(SIZE, 1000), Renderer()
    window.show(before := painter.frame(scene_on(STRAIGHT)))
    pygame.quit()
    assert np.array_equal(painter.frame(scene_on(STRAIGHT)), before)
    window.show(painter.frame(scene_on(STRAIGHT, gear=9)))
    assert not window.closed
    window.close()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_a_window_without_a_display_points_to_frames():
    hidden = ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    code = "import numpy, slipangle.envs.render.output.window as w\n"
    code += "w.Window((64, 64), 20).show(numpy.zeros((64, 64, 3), 'uint8'))"
    result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert "NoDisplayError" in result.stderr
    assert "rgb_array" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "size", "stored"),
    [("a.mp4", (64, 48), (64, 48)), ("new/b.MP4", (65, 47), (66, 48)), ("c%d.gif", (65, 47), (65, 47))],
)
def test_a_video_reads_back_frame_for_frame(tmp_path, name, size, stored):
    levels = range(20, 240, 20)
    with VideoWriter(tmp_path / name, fps=20) as video:
        for level in levels:
            video.add(grey(level, size))
        assert not video.path.exists()
    assert list(video.path.parent.iterdir()) == [tmp_path / name]
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", video.path, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    result = subprocess.run(command, capture_output=True, check=True)
    frames = np.frombuffer(result.stdout, np.uint8).reshape(-1, stored[1], stored[0], 3)
    assert frames[:, 20, 20, 0] == pytest.approx(levels, abs=4)
    assert b" 20 fps" in result.stderr
    assert name.endswith("gif") or (b"h264" in result.stderr and b"yuv420p" in result.stderr)


@pytest.mark.parametrize(("name", "cause"), [("a.avi", ".mp4"), ("file/a.mp4", "file"), ("d.gif", "folder")])
def test_a_wrong_video_path_is_refused_at_once(tmp_path, name, cause):
    (tmp_path / "file").touch()
    (tmp_path / "d.gif").mkdir()
    with pytest.raises(InputError, match=cause):
        VideoWriter(tmp_path / name, 20)


@pytest.mark.parametrize("frames", [[], [grey(), grey(size=(32, 32))], [grey(), grey() / 255]])
def test_a_failed_video_leaves_the_old_file_alone(tmp_path, frames):
    path = tmp_path / "lap.mp4"
    path.write_text("old")
    with pytest.raises(InputError, match="frame"), VideoWriter(path, 20) as video:
        list(map(video.add, frames))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_encoder_that_dies_is_reported(tmp_path):
    video = VideoWriter(tmp_path / "lap.mp4", 20)
    video.add(grey())
    video._encoder.kill()
    with pytest.raises(OSError, match="ffmpeg could not write"), video:
        video.add(grey())
    assert not list(tmp_path.iterdir())


def test_ffmpegs_own_words_are_shown_when_its_pipe_fails_as_on_windows(tmp_path, monkeypatch):
    def invalid(data):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setitem(OPTIONS, ".mp4", "-c:v no-such-codec -f mp4")
    video = VideoWriter(tmp_path / "lap.mp4", 20)
    video.add(grey())
    monkeypatch.setattr(video._encoder.stdin, "write", invalid)
    with pytest.raises(OSError, match=r"ffmpeg could not write .*lap\.mp4: .*no-such-codec"), video:
        video.add(grey())
    assert not list(tmp_path.iterdir())
