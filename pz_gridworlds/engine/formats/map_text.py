"""A map as text, in which a space may be floor, an indent, a spacer, or trimmed away."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Sequence

from .legend import SPACER, Reading
from .map_rows import LIST, Origin, check_letters, checked_cells, has_spacers, without_spacers
from .maps import Rows, check_size
from .wall_grids import is_moving_ai, moving_ai_rows

# How texts start that people mistake for maps.
_OTHER_TEXTS = {
    r"version [\d.]+\s": (
        "a MovingAI scenario, which lists starts and goals. Pass the .map file that it names"
    ),
    r"(.*\n){0,20}image\s*:": "a ROS map, which only games on the plane can read",
    r'\{"format": ?"pz_gridworlds': "a recording. Open it with the command replay",
    r"(?i:.*\bpref_speed\b)": "a file of cases. Pass it as cases",
}


def read_map_text(text: str, reading: Reading, name: str) -> Rows:
    """Editors trim spaces from the ends of lines, so as a rule these count for nothing."""
    lines = [line.rstrip() for line in text.split("\n")]
    filled = [index for index, line in enumerate(lines) if line]
    if not filled:
        raise ValueError(f"{name} is empty")
    rows, origin = lines[filled[0] : filled[-1] + 1], Origin(f"{name}, line", filled[0] + 1)
    for start, kind in _OTHER_TEXTS.items():
        if re.match(start, text.lstrip()):
            raise ValueError(f"{name} is {kind}")
    if is_moving_ai(rows):
        return moving_ai_rows(rows, reading, origin)
    rows = _without_indent(rows, reading)
    drawn = text.strip("\n").split("\n")
    top = Origin(origin.name, len(text) - len(text.lstrip("\n")) + 1)
    if _names_space_as_cell(reading):
        is_before_quotes = re.search(r"\n +\Z", text) and len(drawn[-1]) < max(map(len, drawn))
        return _rectangle(drawn[:-1] if is_before_quotes else drawn, reading, top)
    if _has_outer_row_of_floor(drawn, reading) and not _has_visible_floor(rows, reading):
        trimmed = [row.rstrip() for row in drawn]
        return _rectangle(trimmed if reading.legend.trim_rows else drawn, reading, top)
    _check_margin(text, rows, reading)
    return _rectangle(rows, reading, origin)


def read_trimmed_rows(rows: Sequence[str], reading: Reading) -> Rows:
    """A list of rows, read as the lines of a text are."""
    if not _names_space_as_cell(reading):
        rows = _without_indent([row.rstrip() for row in rows], reading)
    return _rectangle([*rows], reading, LIST)


def _names_space_as_cell(reading: Reading) -> bool:
    """Whether the legend makes a cell of every space, even of those around the map."""
    is_cell = reading.stated.get(" ", SPACER) != SPACER
    return is_cell and (_has_open_border(reading) or not reading.is_floor(" "))


def _has_outer_row_of_floor(lines: list[str], reading: Reading) -> bool:
    """Whether the first or last line is spaces, and exactly as wide as all the others."""
    is_rectangle = len({*map(len, lines)}) == 1
    has_blank_end = not (lines[0].strip(" ") and lines[-1].strip(" "))
    return is_rectangle and has_blank_end and _has_open_border(reading)


def _has_open_border(reading: Reading) -> bool:
    return not (reading.legend.walled or reading.legend.strict)


def _without_indent(rows: list[str], reading: Reading) -> list[str]:
    """Spaces on the left are an indent if they lie outside the walls, or no others are floor."""
    if reading.legend.strict:
        return [row.lstrip() for row in rows]
    text = "\n".join(rows)
    candidates = [textwrap.dedent(text).split("\n")]
    after_quotes = inspect.cleandoc(text).split("\n")  # the first row lacks the others' indent
    if not text[:1].isspace() and len({*map(len, after_quotes)}) == 1:
        candidates.insert(0, after_quotes)
    for bare in candidates:
        if _is_enclosed(bare, reading) or _has_visible_floor(_unspaced(bare, reading), reading):
            return bare
    return rows


def _check_margin(text: str, rows: list[str], reading: Reading) -> None:
    """In a block of Python, or left of a wall, nothing tells an indent from a margin of floor."""
    if " " in reading.stated or any(row[:1].strip() for row in rows):
        return
    is_block = text.startswith("\n") and re.search(r"\n +\Z", text)
    if is_block or all(reading.is_wall(row.lstrip()[0]) for row in rows if row):
        raise reading.refusal(
            "Every row of the map starts with spaces, which may be floor or an indent. Take the "
            "indent off, or for floor pass",
            {" ": "floor"},
        )


def _rectangle(rows: list[str], reading: Reading, origin: Origin) -> Rows:
    """Without spacers, and with the floor that was trimmed from the rows' ends."""
    check_size(len(rows), max(max(map(len, rows), default=0) // 2, 1))
    if has_spacers(rows, reading) or _is_fenced_with_gaps(rows, reading):
        rows = without_spacers(rows, reading, origin)
    else:
        rows = _unspaced(rows, reading)
    check_letters(rows, reading, origin)
    if not _has_open_border(reading):
        if "" in rows:
            raise ValueError(f"{origin.of(rows.index(''))}: blank line. Remove it.")
        return checked_cells(rows, reading, origin)
    width = max(map(len, rows))
    short = [index for index, row in enumerate(rows) if len(row) < width]
    if short and _has_visible_floor(rows, reading):
        raise reading.refusal(
            f"{origin.of(short[0])} has {len(rows[short[0]])} cells, but the longest row has "
            f"{width}. To fill short rows with floor, pass",
            {" ": "floor"},
        )
    if origin != LIST:  # an empty row in a list is no accident
        _check_for_blank_lines(rows, reading, origin)
    return checked_cells([row.ljust(width) for row in rows], reading, origin)


def _is_enclosed(rows: list[str], reading: Reading) -> bool:
    """Whether walls run along its top and bottom, and at both ends of each row."""
    filled = [row.strip() for row in rows if row]
    if len(filled) < 3:
        return False
    ends = filled[0][::2] + filled[-1][::2]  # they may have spacers
    return all(map(reading.is_wall, ends + "".join(row[0] + row[-1] for row in filled)))


def _has_visible_floor(rows: list[str], reading: Reading) -> bool:
    """Whether its floor is drawn with a letter, and never with a space.

    A letter at the end of a row may only be there to keep the spaces before it.
    """
    inner = {*"".join(row[:-1] for row in rows)}
    return " " not in {*inner, *reading.stated} and any(map(reading.is_floor, inner))


def _unspaced(rows: list[str], reading: Reading) -> list[str]:
    """For rows such as `x . . x`: with a letter for floor, the spaces between cells are none."""
    bare = [row[::2] if re.fullmatch(r"\S( \S){2,}", row) else row for row in rows]
    is_spaced = len({*map(len, bare)}) == 1
    return bare if is_spaced and _has_visible_floor(bare, reading) else rows


def _is_fenced_with_gaps(rows: list[str], reading: Reading) -> bool:
    """Whether its first and last rows are like `# # # #`."""
    fences = (re.fullmatch(r"(\S)( \1){2,}", rows[index]) for index in (0, -1))
    is_fenced = all(fence and reading.is_wall(fence[1]) for fence in fences)
    return is_fenced and " " not in reading.stated


def _check_for_blank_lines(rows: list[str], reading: Reading, origin: Origin) -> None:
    """Where one would cut through walls, or follows every row, it is no row of floor."""
    if "" not in rows or " " in reading.stated:
        return
    is_double_spaced = len(rows) > 3 and not any(rows[1::2])
    if is_double_spaced or _is_enclosed(rows, reading):
        raise reading.refusal(
            f"{origin.of(rows.index(''))}: blank line. Remove it, or if it is a row of floor, pass",
            {" ": "floor"},
        )
