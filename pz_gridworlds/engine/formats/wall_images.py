"""The walls that a person sees in a picture: whatever is clearly not white."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...foundation.files import PathLike, checked_path
from .legend import Reading

MAX_PIXELS = 8192**2
_FORMATS = ["PNG", "BMP", "GIF", "JPEG", "PPM", "TIFF", "WEBP"]
_WHITE = 230  # ROS draws free space as 254, and the unknown as 205
_HALF = 128
_BLOCK = 8  # JPEG's specks stay within a block of this side


class Picture(NamedTuple):
    colours: NDArray[np.uint8]  # RGB, as a viewer shows it on white paper
    is_lossy: bool  # whether the format blurs edges
    is_cut_out: bool  # whether some of it is more transparent than the rest


def walls_of_image(path: PathLike, lossy: bool) -> NDArray[np.bool_]:
    colours, is_lossy, is_cut_out = read_picture(path)
    walls = _walls_among_specks(colours) if is_lossy else colours.min(axis=2) < _WHITE
    if is_cut_out and not (walls.any() or lossy):
        raise ValueError(
            "The image is white on a transparent background, and both of those are free. Draw its "
            "walls in a dark colour, or play without walls with lossy_map=True"
        )
    return walls


def _walls_among_specks(colours: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Compression leaves faint specks beside each edge, so a pale wall must be broad or long."""
    from scipy import ndimage

    grey = colours.mean(axis=2, dtype=np.float32)
    is_dark, is_broad = grey < _HALF, ndimage.grey_closing(grey, 3) < _WHITE
    near_dark, near_white = (ndimage.maximum_filter(each, 5) for each in (is_dark, grey >= _WHITE))

    # A speck has less than half the ink of the edge that caused it. A line starts at a pixel
    # that is no speck, and is followed from there up to any nearly black wall.
    ink, is_grey, around = 255 - grey, (grey < _WHITE) & (grey > _HALF / 2), np.ones((3, 3))
    is_speck = 2 * ink <= ndimage.maximum_filter(ink, 2 * _BLOCK - 1)
    lines = ndimage.binary_propagation(is_grey & ~(is_dark | is_broad | is_speck), around, is_grey)
    pieces, _ = ndimage.label(lines | is_dark, around)
    is_long = lines & (np.bincount(pieces.ravel()) >= _BLOCK)[pieces]
    return is_dark | is_long | (is_broad & ~(near_dark & near_white))  # type: ignore[no-any-return]


def walls_of_array(array: NDArray[Any], reading: Reading) -> NDArray[np.bool_]:
    """Ones among zeros; or else a greyscale picture, which is black where it is all zeros."""
    if array.ndim == 2 and array.dtype.kind in "biuf" and 0 < array.size <= MAX_PIXELS:
        if array.dtype == np.uint8 and array.max() != 1:
            return array < _WHITE
        if np.isin(array, (0, 1)).all():
            may_be_picture = array.dtype == np.float32 or array.mean() > 0.5
            if array.dtype.kind == "f" and may_be_picture and "1" not in reading.stated:
                raise reading.refusal(
                    "The map's floats may be a picture, in which 1 is white and so free. If it is, "
                    "pass its file, or legend={0: 'wall', 1: 'floor'}. If ones are walls, pass",
                    {"1": "wall"},
                )
            one_is_wall = reading.is_wall("1") or "1" not in reading.stated
            return np.where(array, one_is_wall, reading.is_wall("0"))
    raise ValueError(
        "A map array must be a 2-D uint8 image, or ones for wall and zeros for floor, "
        f"not {array.dtype} {array.shape}"
    )


def read_picture(path: PathLike) -> Picture:
    from PIL import Image, ImageOps  # only those who use images pay for loading it

    file = checked_path(path, "map")
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(file, formats=_FORMATS) as opened,
        ):
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError(f"it has more than {MAX_PIXELS:,} pixels")
            is_jpeg = "jpeg" in str(opened.info.get("compression"))
            is_lossy = is_jpeg or opened.format in ("JPEG", "MPO", "WEBP")
            image = ImageOps.exif_transpose(opened)
            if image.mode[0] in "IF":
                image = Image.fromarray(_eight_bits(np.asarray(image), image.info))
            image = image.convert("RGBA")
            shown = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
            least, most = image.getchannel("A").getextrema()
            return Picture(np.asarray(shown.convert("RGB")), is_lossy, least != most)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"{str(file)!r} is neither a .txt map nor a usable image: {error}"
        ) from error


def _eight_bits(levels: NDArray[Any], info: dict[Any, Any]) -> NDArray[np.uint8]:
    """Pillow's own conversion clips at 255, and so would turn dark grey into white."""
    if levels.dtype.kind == "f" or levels.min() < 0 or levels.max() >= 2**16:
        raise ValueError("its levels have no agreed white. Save it with 8 or 16 bits")
    return np.where(levels == info.get("transparency"), 255, levels >> 8).astype(np.uint8)
