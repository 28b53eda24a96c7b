"""Streams frames to an MP4 or GIF file through the ffmpeg that comes with imageio-ffmpeg."""

import contextlib
import os
import subprocess
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from slipangle.physics.common.errors import InputError, check_numbers, import_extra, shown
from slipangle.physics.common.files import user_path
from slipangle.physics.common.writing import WriteError, drafting, failure, prepare

FASTEST_GIF = 50.0
"""Frames per second. Viewers slow a faster GIF right down, so frames are dropped to reach this."""

# yuv420p needs even sides, so an odd one gains a pixel.
MP4_OPTIONS = (
    "-vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p "
    "-c:v libx264 -preset veryfast -crf 19 -movflags +faststart -f mp4"
)
# Each frame has its own palette: one for the whole film would hold every frame in memory.
GIF_OPTIONS = (
    "-vf fps={gif_fps},split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none "
    "-f gif"
)
OPTIONS = {".mp4": MP4_OPTIONS, ".gif": GIF_OPTIONS}
FPS_RANGE = (0.01, 10_000.0)


class VideoWriter:
    """A context manager that takes frames of one size. The file appears only if its block ends well."""

    def __init__(self, path: str | os.PathLike[str], fps: float) -> None:
        self.path, self.fps = user_path("video", path), check_fps(fps)
        if self.path.suffix.lower() not in OPTIONS:
            raise InputError(f"video = {shown(str(path))} must end in {' or '.join(OPTIONS)}")
        self._ffmpeg: str = import_extra("imageio_ffmpeg", "render").get_ffmpeg_exe()
        self._target, self._stack = self.path.absolute(), contextlib.ExitStack()
        self._encoder: subprocess.Popen[bytes] | None = None
        self._shape: tuple[int, ...] = ()
        prepare(self.path)

    def __enter__(self) -> Self:
        return self

    def add(self, frame: NDArray[np.uint8]) -> None:
        """Append a (height, width, 3) picture."""
        frame = check_frame(frame)
        if self._encoder is None:
            self._encoder, self._shape = self._start(frame.shape[1], frame.shape[0]), frame.shape
        if frame.shape != self._shape:
            raise InputError(f"frame has shape {frame.shape}; the video began with {self._shape}")
        assert self._encoder.stdin is not None
        try:
            self._encoder.stdin.write(frame.data)
        except OSError:  # a broken pipe, which Windows calls an invalid argument
            self._finish()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is not None:
            self._stack.__exit__(kind, error, trace)
            return
        with self._stack:
            self._finish()

    def _start(self, width: int, height: int) -> subprocess.Popen[bytes]:
        # imageio's own writer ignores ffmpeg's exit status, and would pass a cut-off file as complete.
        source = f"-v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -framerate {self.fps} -i -"
        target = OPTIONS[self.path.suffix.lower()].format(gif_fps=min(self.fps, FASTEST_GIF))
        draft = self._stack.enter_context(drafting(self._target))
        command = [self._ffmpeg, *source.split(), *target.split(), str(draft)]
        encoder = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        self._stack.callback(_stop, encoder)
        return encoder

    def _finish(self) -> None:
        if self._encoder is None:
            raise failure(self.path, "no frame was added")
        _, complaint = self._encoder.communicate()
        if self._encoder.returncode:
            reason = " ".join(complaint.decode(errors="replace").split())
            raise WriteError(f"ffmpeg could not write {self.path}: {reason or 'it was stopped'}")


def _stop(encoder: subprocess.Popen[bytes]) -> None:
    # Leaving the process's own block closes its pipes, which may be broken, and waits for it.
    with contextlib.suppress(OSError), encoder:
        encoder.kill()


def check_fps(fps: float) -> float:
    return float(check_numbers("fps", fps, (), *FPS_RANGE))


def check_frame(frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return `frame` in C order, if it is an RGB picture."""
    array = np.ascontiguousarray(frame)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise InputError(f"frame is {array.dtype} of shape {array.shape}; expected uint8 (height, width, 3)")
    return array
