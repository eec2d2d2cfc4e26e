"""GIF and MP4 files, streamed frame by frame through FFmpeg."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import imageio_ffmpeg
import numpy as np
from numpy.typing import NDArray

from ..engine import checks
from ..engine.files import PathLike, check_writable
from ..engine.look import FLOOR_COLOUR, Colour

# A palette made from all frames would keep them all in memory. This one is made from a
# frame of swatches, which is then dropped, and the first real frame.
_GIF_FILTER = (
    "split[a][b];[a]trim=end_frame=2,palettegen[palette];"
    "[b]trim=start_frame=1,setpts=PTS-STARTPTS[frames];[frames][palette]paletteuse=dither=none"
)
_ENCODINGS: dict[str, dict[str, Any]] = {
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "output_params": ["-vf", _GIF_FILTER],
    },
    ".mp4": {
        "codec": "libx264",
        "quality": 6.5,
        "output_params": ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2"],
    },
}
SUFFIXES = tuple(_ENCODINGS)


class Video:
    """Takes `rgb_array` frames of one size. `colours` are any that the first may lack."""

    def __init__(self, path: PathLike, fps: float = 8, colours: Sequence[Colour] = ()) -> None:
        self._path, self._colours = Path(path), colours
        self._suffix = checks.one_of("kind of video", self._path.suffix.lower(), SUFFIXES)
        self._fps = checks.real_number("fps", fps, 0.1, 100)
        check_writable(path)
        self._writer: Any = None

    def add(self, frame: NDArray[np.uint8]) -> None:
        shape = (*frame.shape[:2], 3) if self._writer is None else self._shape
        if frame.shape != shape or frame.dtype != np.uint8:
            raise ValueError(f"A frame must be uint8 {shape}, not {frame.dtype} {frame.shape}")
        if self._writer is None:
            self._start(frame)
        self._writer.send(np.ascontiguousarray(frame))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _start(self, frame: NDArray[np.uint8]) -> None:
        self._shape: tuple[int, ...] = frame.shape
        self._writer = imageio_ffmpeg.write_frames(
            f"file:{self._path}",  # whatever its name, it is no option and no address
            frame.shape[1::-1],
            fps=self._fps,
            macro_block_size=1,
            ffmpeg_log_level="error",
            **_ENCODINGS[self._suffix],
        )
        self._writer.send(None)
        if self._suffix == ".gif":
            colours = np.array([FLOOR_COLOUR, *self._colours])
            mixes = [share * colours + (1 - share) * colours[0] for share in (1, 0.8, 0.55, 0.3)]
            self._writer.send(np.resize(np.round(mixes).astype(np.uint8), frame.shape))
