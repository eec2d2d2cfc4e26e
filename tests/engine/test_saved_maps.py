"""In every game, a map as people save it is read rightly, or refused with the remedy."""

import ast
import re
import textwrap

import numpy as np
import pytest

from pz_gridworlds import Pool, registry

from ..helpers import GAMES
from .test_files import ANY_TEXT

WITH_MAPS = [game for game in GAMES if game != "soccer"]
EDITS = ANY_TEXT | {
    "indented": lambda text: textwrap.indent(text, "    "),
    "indented with tabs": lambda text: textwrap.indent(text, "\t"),
    "pasted after quotes": lambda text: textwrap.indent(text, " " * 8).lstrip(),
    "a space after each cell": lambda text: re.sub("(.)", r"\1 ", text),
}
MISTAKES = {
    "a title": (lambda text: "My map\n" + text, "line 1"),
    "a size": (lambda text: "10 9\n" + text, "line 1"),
    "a note": (lambda text: text + "# by me\n", "text outside the map"),
    "two maps": (lambda text: f"{text}\n{text}", "blank line|has 0 cells"),
    "double spacing": (lambda text: text.replace("\n", "\n\n"), "line 2"),
    "quotes": (lambda text: re.sub("(.+)", r'"\1",', text), "line 1"),
    "a typo": (lambda text: re.sub(r"(\n.).", r"\1z", text, count=1), "line 2: .* letters 'z'"),
}
SCENARIO = "version 1\n0\tden312d.map\t65\t81\t10\t11\t13\t12\t3.41421\n"


def read(game, source, **options):
    return registry.find(game).make_options(map=source, **options).map


def first_map(game):
    rows = next(iter(registry.find(game).maps.values()))
    return tuple(rows), "\n".join(rows) + "\n"


def remedy_in(error):
    """The last setting that a message gives."""
    name, value = re.search(r"(\w+)=(\{[^=]*\}|\w+)$", str(error.value)).groups()
    return {name: ast.literal_eval(value)}


@pytest.mark.parametrize("game", WITH_MAPS)
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_that_changes_no_cell(tmp_path, game, edit):
    rows, text = first_map(game)
    (path := tmp_path / "map.txt").write_bytes(EDITS[edit](text).encode())
    assert read(game, path) == rows


@pytest.mark.parametrize("game", WITH_MAPS)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_refused(game, mistake):
    change, message = MISTAKES[mistake]
    with pytest.raises(ValueError, match=message):
        read(game, change(first_map(game)[1]))


@pytest.mark.parametrize("game", WITH_MAPS)
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("den.map.scen", SCENARIO, "MovingAI scenario.*the .map file"),
        ("a.jsonl", '{"format":"pz_gridworlds replay","version":1}\n', "a recording"),
        ("cases.csv", "case,agent,px,py,gx,gy,pref_speed,radius\n", "cases"),
        ("lab.txt", "# saved\nimage: lab.pgm\nresolution: 0.05\n", "a ROS map"),
    ],
)
def test_another_kind_of_file_is_named(tmp_path, game, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name}' is .*{message}"):
        read(game, tmp_path / name)


THIN = ["." * 12, "." * 12, "#" * 12, *["." * 12] * 9]


@pytest.mark.parametrize(
    ("game", "source", "options", "message", "as_before"),
    [
        ("harvest", ["WPWAx"], {}, "letters 'W', 'x'.*melting_pot", (" P A ",)),
        ("harvest", "PAxx\nAAxx\n", {}, "line 1: .*letters 'x'", ("PA  ", "AA  ")),
        ("harvest", ["WPAz"], {"legend": "melting_pot"}, "letters 'z'", ("@PA ",)),
        ("harvest", "@,P,A\n@,A,A\n", {}, "no table", ("@ P A", "@ A A")),
        ("harvest", np.eye(2), {}, "none of the game's 'A' cells", ("@P", "P@")),
        ("cleanup", "type x\nheight 1\nwidth 3\nmap\n.GT", {}, "none of the .* 'B'", ("PP@",)),
        ("harvest", "\n  PA\n   A\n  ", {}, "floor or an indent", ("  PA", "   A")),
        ("harvest", "@@@\n@P@\n\n@@@", {}, "line 3: blank line", ("@@@", "@P@", "   ", "@@@")),
        ("collision_avoidance", " # .\n #", {}, "floor or an indent", (".#..", ".#..")),
        ("collision_avoidance", np.eye(2, dtype="f4"), {"map_cells": 2}, "picture", ("#.", ".#")),
        ("collision_avoidance", np.tri(2), {"map_cells": 2}, "picture", ("#.", "##")),
        ("foraging", "...\n..\n..#", {}, "line 2 has 2 cells", ("...", "...", "..#")),
        ("foraging", ["P..", "...", "..#"], {}, "letters 'P'", ("...", "...", "..#")),
        ("collision_avoidance", ["*#"], {}, r"letters '\*'", (".#",)),
        ("collision_avoidance", THIN, {"map_cells": 4}, "too thin", ("....",) * 4),
        ("collision_avoidance", np.zeros((2, 2), "u1"), {"map_cells": 2}, "all wall", ("##",) * 2),
        (
            "lasertag",
            ["* * * *", "* P  P*", "* * * *"],
            {},
            "row 1: 'P' in column 6",
            ("****", "*P.*", "****"),
        ),
        ("matrix", ["aaPa"], {}, "no sites of the kind b", ("aaPa",)),
        ("matrix", Pool([["aPbb"], ["bPbb"]]), {}, "the kind a", Pool([("aPbb",), ("bPbb",)])),
        ("matrix", ["aaPcc"], {"payoffs": np.eye(3)}, "the kind b", ("aaPcc",)),
        ("matrix", None, {"payoffs": np.eye(3)}, "kind c.*three_repeated", None),
    ],
)
def test_a_refusal_gives_the_setting_that_reads_it_as_before(
    game, source, options, message, as_before
):
    with pytest.raises(ValueError, match=message) as error:
        read(game, source, num_agents=1, **options)
    assert read(game, source, num_agents=1, **options | remedy_in(error)) == as_before


@pytest.mark.parametrize("form", [list, "\n".join], ids=["rows", "text"])
def test_a_space_in_a_warehouse_is_floor(form):
    drawn = ["  xx  xx  ", "          ", "    gg    "]
    assert read("warehouse", form(drawn)) == ("..xx..xx", "........", "....gg..")
    assert read("warehouse", form(["x x x", ".....", "G g g"])) == ("x.x.x", ".....", "g.g.g")


DRAWN_WITH_SPACES = [
    ("foraging", "........ ..#..#.. ........ ..#..#.. ........"),
    ("collision_avoidance", "........ ........ ###..### ........ ........"),
    ("collision_avoidance", "#...... ....... ...#... ....... ......."),
    ("collision_avoidance", "........ ..####.. ..#..#.. ..####.. ........"),
]
AISLES = "....... .xx.xx. .xx.xx. ....... ..g.g.."
SPACE_IS_FLOOR = {"legend": {" ": "floor"}}


def with_spaces(drawn):
    return [row.replace(".", " ") for row in drawn.split()]


@pytest.mark.parametrize("around", ["{}", "{}\n", "\n\n{}\n\n"])
@pytest.mark.parametrize(
    ("game", "drawn", "options"),
    [
        *((*each, options) for each in DRAWN_WITH_SPACES for options in ({}, SPACE_IS_FLOOR)),
        ("warehouse", AISLES, SPACE_IS_FLOOR),
        ("collision_avoidance", ".###. .#.#. .###.", SPACE_IS_FLOOR),
    ],
)
def test_floor_that_is_drawn_with_spaces_is_not_cropped(game, drawn, options, around):
    text = around.format("\n".join(with_spaces(drawn)))
    assert read(game, text, **options) == tuple(drawn.split())


def test_a_warehouse_keeps_its_outer_rows_and_by_a_legend_its_last_column():
    rows, wanted = with_spaces(AISLES), tuple(AISLES.split())
    assert read("warehouse", "\n".join(rows)) == tuple(row[:6] for row in wanted)
    assert read("warehouse", rows, **SPACE_IS_FLOOR) == wanted


def test_a_line_of_spaces_is_no_row_where_a_space_cannot_be_floor():
    assert read("foraging", "   \n...\n.#.\n...\n   ") == ("...", ".#.", "...")
    for options in ({}, SPACE_IS_FLOOR):
        text = "    \n****\n*PP*\n****\n"
        assert read("lasertag", text, **options) == ("****", "*PP*", "****")


@pytest.mark.parametrize(
    ("game", "source", "meant"),
    [
        ("foraging", "000\n010\n000", ("...", ".#.", "...")),
        ("harvest", "@pa@\n@ax@", ("@PA@", "@A @")),
        ("kitchen", "X P D X\nO 1   S\nX X X X", ("XPDX", "O1.S", "XXXX")),
    ],
)
def test_a_refusal_gives_the_legend_that_was_meant(game, source, meant):
    with pytest.raises(ValueError, match="legend=") as error:
        read(game, source, num_agents=1)
    assert read(game, source, num_agents=1, **remedy_in(error)) == meant


def test_a_refusal_names_the_cause():
    with pytest.raises(ValueError, match=r"row 0 has 0 cells.*pass that text whole"):
        read("harvest", ["", "@PA@", ""])
    with pytest.raises(ValueError, match=r"zeros are a black image.*astype\(bool\)"):
        read("collision_avoidance", np.zeros((4, 4), np.uint8))


def test_a_letter_that_keeps_the_last_column_makes_no_spacers():
    assert read("harvest", "P A .\nA P .", num_agents=2) == ("P A  ", "A P  ")


def test_a_first_row_that_starts_with_floor_keeps_it():
    assert read("collision_avoidance", " #\n#\n#") == (".#", "#.", "#.")


def test_a_sites_resource_may_be_left_to_chance():
    assert read("matrix", ["P?P"], payoffs=np.eye(3)) == ("P?P",)
    assert read("matrix", ["aP?P"]) == ("aP?P",)


KITCHEN = ["XOPXDSX", "O1.2.3P", "X..4..X", "XDXSXOX"]


@pytest.mark.parametrize(
    ("source", "options", "cooks"),
    [
        (KITCHEN, {}, 4),
        ("\n".join(KITCHEN), {"preset": "cramped_room"}, 4),
        (KITCHEN, {"num_agents": 2}, 2),
        (KITCHEN, {"scenario": "idle_v0"}, 2),
        (Pool([KITCHEN, KITCHEN[::-1]]), {}, 4),
        (["XOPX", "D1.S", "XXXX"], {}, 1),
    ],
)
def test_a_kitchen_has_a_cook_on_each_start_unless_told(source, options, cooks):
    kitchen = registry.find("kitchen")
    chosen = kitchen.make_options(map=source, **options)
    assert chosen.num_agents == cooks
    assert kitchen.make_options(**chosen._keywords()) == chosen


def test_a_pool_of_kitchens_with_other_starts_needs_a_number():
    pool = Pool([KITCHEN, [row.replace("4", ".") for row in KITCHEN]])
    with pytest.raises(ValueError, match=r"3 or 4 starts\. Set num_agents"):
        read("kitchen", pool)
    assert read("kitchen", pool, num_agents=3)
