"""The walls that a person sees in a picture: whatever is clearly not white."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...foundation.files import PathLike, checked_path
from .legend import Reading

MAX_PIXELS = 8192**2
_FORMATS = ["PNG", "BMP", "GIF", "JPEG", "PPM", "TIFF", "WEBP"]
_WHITE = 230  # ROS draws free space as 254, and the unknown as 205
_HALF = 128


def walls_of_image(path: PathLike) -> NDArray[np.bool_]:
    colours, is_lossy = read_colours(path)
    if not is_lossy:
        return colours.min(axis=2) < _WHITE  # type: ignore[no-any-return]
    from scipy import ndimage

    # Compression leaves faint specks beside each edge, so a pale wall must have some breadth.
    grey = colours.mean(axis=2, dtype=np.float32)
    is_dark, is_broad = grey < _HALF, ndimage.grey_closing(grey, 3) < _WHITE
    near_dark, near_white = (ndimage.maximum_filter(each, 5) for each in (is_dark, grey >= _WHITE))
    return is_dark | (is_broad & ~(near_dark & near_white))  # type: ignore[no-any-return]


def walls_of_array(array: NDArray[Any], reading: Reading) -> NDArray[np.bool_]:
    """Ones among zeros; or else a greyscale picture, which is black where it is all zeros."""
    if array.ndim == 2 and array.dtype.kind in "biuf" and 0 < array.size <= MAX_PIXELS:
        if array.dtype == np.uint8 and array.max() != 1:
            return array < _WHITE
        if np.isin(array, (0, 1)).all():
            one_is_wall = reading.is_wall("1") or "1" not in reading.stated
            return np.where(array, one_is_wall, reading.is_wall("0"))
    raise ValueError(
        "A map array must be a 2-D uint8 image, or ones for wall and zeros for floor, "
        f"not {array.dtype} {array.shape}"
    )


def read_colours(path: PathLike) -> tuple[NDArray[np.uint8], bool]:
    """RGB as a viewer shows it on white paper, and whether the format blurs edges."""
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
            paper = Image.new("RGBA", image.size, "white")
            shown = Image.alpha_composite(paper, image.convert("RGBA"))
            return np.asarray(shown.convert("RGB")), is_lossy
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"{str(file)!r} is neither a .txt map nor a usable image: {error}"
        ) from error


def _eight_bits(levels: NDArray[Any], info: dict[Any, Any]) -> NDArray[np.uint8]:
    """Pillow's own conversion clips at 255, and so would turn dark grey into white."""
    if levels.dtype.kind == "f" or levels.min() < 0 or levels.max() >= 2**16:
        raise ValueError("its levels have no agreed white. Save it with 8 or 16 bits")
    return np.where(levels == info.get("transparency"), 255, levels >> 8).astype(np.uint8)
