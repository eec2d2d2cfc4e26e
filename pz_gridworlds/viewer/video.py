"""GIF and MP4 files, streamed frame by frame through FFmpeg."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from ..engine.definition.look import FLOOR_COLOUR, Colour
from ..foundation import checks
from ..foundation.files import PathLike, check_outputs

# A palette made from all frames would keep them all in memory. This one is made from a
# frame of swatches, which is then dropped, and the first real frame.
_GIF_FILTER = (
    "split[a][b];[a]trim=end_frame=2,palettegen[palette];"
    "[b]trim=start_frame=1,setpts=PTS-STARTPTS[frames];[frames][palette]paletteuse=dither=none"
)
_ENCODINGS = {
    ".gif": ["-vcodec", "gif", "-pix_fmt", "pal8", "-vf", _GIF_FILTER],
    ".mp4": [
        *("-vcodec", "libx264", "-pix_fmt", "yuv420p", "-crf", "17"),
        *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2"),
    ],
}
SUFFIXES = tuple(_ENCODINGS)


class Video:
    """Writes `rgb_array` frames of one size to `path`, at `fps` frames a second.

    `colours` are any that the first frame may lack. An existing file is refused, unless
    `overwrite` is set.
    """

    def __init__(
        self,
        path: PathLike,
        fps: float = 8,
        colours: Sequence[Colour] = (),
        *,
        overwrite: bool = False,
    ) -> None:
        self._path, self._colours = Path(path), colours
        self._suffix = checks.one_of("kind of video", self._path.suffix.lower(), SUFFIXES)
        self._fps = checks.real_number("fps", fps, 0.1, 100)
        check_outputs(path, overwrite=overwrite)
        self._writer: Any = None

    def add(self, frame: NDArray[np.uint8]) -> None:
        """Append a frame, shaped (height, width, 3)."""
        shape = (*frame.shape[:2], 3) if self._writer is None else self._shape
        if frame.shape != shape or frame.dtype != np.uint8:
            raise ValueError(f"A frame must be uint8 {shape}, not {frame.dtype} {frame.shape}")
        if self._writer is None:
            self._start(frame)
        self._send(frame)

    def close(self) -> None:
        """Raises OSError if the file could not be written in full."""
        if self._writer is None or self._writer.returncode is not None:
            return
        self._writer.communicate()
        with self._complaints as file:
            file.seek(0)
            complaint = file.readline().decode(errors="replace").strip()
        if self._writer.returncode or complaint:  # some versions complain, and still return 0
            reason = complaint or f"status {self._writer.returncode}"
            raise OSError(f"Could not write {str(self._path)!r}. FFmpeg gave: {reason}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _start(self, frame: NDArray[np.uint8]) -> None:
        self._shape: tuple[int, ...] = frame.shape
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115  (`close` closes it)
        # imageio-ffmpeg's own writer would hide a failure.
        self._writer = subprocess.Popen(
            [
                *(imageio_ffmpeg.get_ffmpeg_exe(), "-y", "-v", "error"),
                *("-f", "rawvideo", "-pix_fmt", "rgb24", "-r", f"{self._fps:.2f}"),
                *("-s", f"{frame.shape[1]}x{frame.shape[0]}", "-i", "-"),
                *_ENCODINGS[self._suffix],
                f"file:{self._path}",  # whatever its name, it is no option and no address
            ],
            stdin=subprocess.PIPE,
            stderr=self._complaints,
            start_new_session=True,  # so that Ctrl-C leaves it time to finish the file
        )
        if self._suffix == ".gif":
            colours = np.array([FLOOR_COLOUR, *self._colours])
            mixes = [share * colours + (1 - share) * colours[0] for share in (1, 0.8, 0.55, 0.3)]
            self._send(np.resize(np.round(mixes).astype(np.uint8), frame.shape))

    def _send(self, frame: NDArray[np.uint8]) -> None:
        try:
            self._writer.stdin.write(frame.tobytes())
        except BrokenPipeError:
            self.close()  # which knows why
            raise
