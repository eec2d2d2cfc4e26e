"""Maps from other suites, and in the other forms that people have them in."""

import pickle

import numpy as np
import pytest
from PIL import Image

from pz_gridworlds import Pool, registry
from pz_gridworlds.engine.formats.wall_files import wall_cells

from ..helpers import make
from .test_files import ANY_TEXT

MOVING_AI = "type octile\nheight 3\nwidth 4\nmap\n.G@.\nT..O\n.SW.\n"
MOVING_AI_WALLS = [[0, 0, 1, 0], [1, 0, 0, 1], [0, 0, 1, 0]]
PICTURE = np.full((160, 160), 255, np.uint8)
PICTURE[21:63, 35:41] = PICTURE[21:27, 35:110] = PICTURE[99, 10:77] = 0


def rows(game, source, **options):
    return make(game, map=source, num_agents=1, **options).options.map


def walls(source, **options):
    chosen = registry.find("collision_avoidance").make_options(map=source, **options)
    return wall_cells(chosen.map, chosen.map_cells, {})[0]


@pytest.mark.parametrize(
    ("game", "theirs", "ours"),
    [
        ("harvest", "WPQAI W", "@PPA  @"),
        ("cleanup", "WFHS~PBTW", "@HRSSPBB@"),
        ("cleanup", "P =+f<>;,^s", "P" + " " * 10),
        ("matrix", "W123anPW", "@abc?PP@"),
        ("matrix", "Wrpsan W", "@abc?P.@"),
    ],
)
def test_melting_pots_letters(game, theirs, ours):
    """As `CHAR_PREFAB_MAP` has them in each substrate of its release 2.4.1."""
    options = {"payoffs": np.eye(3)} if game == "matrix" else {}
    assert rows(game, f"\n{theirs}\n", legend="melting_pot", **options) == (ours,)


def test_a_legend_says_what_letters_mean():
    assert rows("harvest", ["#xo"], legend={"#": "wall", "x": "spawn", "o": "A"}) == ("@PA",)
    assert rows("lasertag", ["WWW", "WQW", "WWW"], legend="melting_pot") == ("***", "*P*", "***")
    assert rows("collision_avoidance", ["10"], legend={1: "wall", 0: "floor"}) == ("#.",)
    with pytest.raises(ValueError, match="meaning of 'x'"):
        rows("harvest", ["P"], legend={"x": "lava"})
    with pytest.raises(ValueError, match="meaning of 'x' in the legend: 'spawn'"):
        rows("kitchen", "cramped_room", legend={"x": "spawn"})  # where `P` is a pot


def test_a_legend_applies_to_maps_of_walls_alone():
    inverse = {0: "wall", 1: "floor"}
    assert rows("foraging", np.eye(3), legend=inverse) == (".##", "#.#", "##.")
    assert (walls(np.eye(2), legend=inverse, map_cells=2) == ~np.eye(2, dtype=bool)).all()
    assert rows("foraging", MOVING_AI, legend={"W": "floor"}) == ("..#.", "#..#", "....")


def test_a_legend_is_applied_once():
    env = make("cleanup", map=Pool([["FHPB"]]), legend="melting_pot", num_agents=1)
    assert pickle.loads(pickle.dumps(env)).options.map == Pool([("HRPB",)])


def test_one_string_and_arrays_of_letters():
    wanted = ("@@@@", "@PA@", "@@@@")
    text = """
        @@@@
        @PA@
        @@@@
    """
    letters = np.array([list(row) for row in wanted])
    for source in (text, text.replace("\n", "\r\n"), letters, letters.tolist(), np.array(wanted)):
        assert rows("harvest", source) == wanted
    assert rows("harvest", "  P\n  A") == ("  P", "  A")


@pytest.mark.parametrize("kind", [np.uint8, int, float, bool, list])
def test_ones_are_walls(kind):
    source = [[0, 1], [0, 0]] if kind is list else np.array([[0, 1], [0, 0]], kind)
    assert rows("lasertag", source) == ("****", "*P**", "*PP*", "****")
    assert walls(source, map_cells=2).tolist() == [[False, True], [False, False]]


@pytest.mark.parametrize("change", ANY_TEXT.values(), ids=ANY_TEXT)
def test_moving_ai(tmp_path, change):
    path = tmp_path / "den.map"
    path.write_bytes(change(MOVING_AI).encode())
    assert rows("lasertag", path) == ("******", "*PP*P*", "**PP**", "*PP*P*", "******")
    assert (walls(path, map_cells=12) == np.kron(MOVING_AI_WALLS, np.ones((4, 3)))).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("height 3", "height 4", "height is 4, but 3 rows"),
        ("width 4", "width 90000", "each side must be 1 to 512"),
        ("T..O", "T..", "line 6 has 3 cells"),
        ("T..O", "T.xO", "line 6: 'x' is no MovingAI terrain"),
        ("map\n", "", "starts with type, height, width and map"),
    ],
)
def test_a_bad_moving_ai_map(old, new, message):
    with pytest.raises(ValueError, match=message):
        rows("lasertag", MOVING_AI.replace(old, new))


def _turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # a viewer turns it clockwise
    Image.fromarray(np.rot90(PICTURE)).save(path, exif=exif)


SAVERS = {
    "ros.pgm": Image.fromarray(np.where(PICTURE, 254, 0).astype(np.uint8)).save,
    "unknown.pgm": Image.fromarray(np.where(PICTURE, 254, 205).astype(np.uint8)).save,
    "16.png": Image.fromarray(np.where(PICTURE, 65535, 300).astype(np.uint16)).save,
    "16.pgm": Image.fromarray(np.where(PICTURE, 65535, 300).astype(np.uint16)).save,
    "usual.jpg": Image.fromarray(PICTURE).save,
    "rough.jpg": lambda path: Image.fromarray(PICTURE).convert("RGB").save(path, quality=30),
    "print.jpg": Image.fromarray(PICTURE).convert("CMYK").save,
    "web.webp": Image.fromarray(PICTURE).save,
    "turned.jpg": _turned,
    "turned.png": _turned,
    "turned.tif": _turned,
    "clear.png": Image.fromarray(np.dstack([0 * PICTURE, 255 - PICTURE])).save,
    "yellow.png": Image.fromarray(np.dstack([PICTURE | 255, PICTURE | 255, PICTURE])).save,
}


@pytest.mark.parametrize("name", SAVERS)
def test_an_image_has_the_walls_that_a_viewer_shows(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert (walls(tmp_path / name) == (PICTURE == 0)).all()


@pytest.mark.parametrize("quality", [75, 95])
@pytest.mark.parametrize("grey", [128, 170, 210])
def test_a_jpeg_keeps_a_thin_grey_wall_up_to_a_black_one(tmp_path, grey, quality):
    drawn = PICTURE.copy()
    drawn[130, 10:150] = drawn[44, 41:120] = grey
    Image.fromarray(drawn).save(tmp_path / "a.jpg", quality=quality)
    found = walls(tmp_path / "a.jpg")
    assert found[drawn < 255].all()
    assert found[drawn == 255].sum() <= 4  # specks where they meet


def test_a_jpegs_lone_speck_is_no_wall(tmp_path):
    drawn = PICTURE.copy()
    drawn[130, 130] = 190
    Image.fromarray(drawn).save(tmp_path / "a.jpg", quality=95)
    assert (walls(tmp_path / "a.jpg") == (PICTURE == 0)).all()


def test_white_walls_on_nothing_are_refused(tmp_path):
    Image.fromarray(np.dstack([PICTURE | 255, 255 - PICTURE])).save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="white on a transparent background"):
        walls(tmp_path / "a.png")
    assert not walls(tmp_path / "a.png", lossy_map=True).any()


def test_a_picture_as_floats_is_not_inverted():
    floats = np.float32(PICTURE / 255)
    with pytest.raises(ValueError, match=r"may be a picture.*legend=\{0: 'wall', 1: 'floor'\}"):
        walls(floats)
    assert (walls(floats, legend={0: "wall", 1: "floor"}) == (PICTURE == 0)).all()


def test_a_wall_that_would_vanish_is_refused_with_a_square_that_keeps_it():
    with pytest.raises(ValueError, match=r"too thin.*map_cells=160 and map_resolution=0\.1\."):
        walls(PICTURE, map_cells=16, map_resolution=1)
    with pytest.raises(ValueError, match="too thin"):
        walls("pillars", map_cells=4)


def test_so_is_one_that_would_be_left_in_pieces():
    row, col = np.indices((320, 320))
    with pytest.raises(ValueError, match="too thin"):
        walls(row == col // 2)


def test_thick_walls_of_any_shape_may_be_shrunk():
    row, col = np.indices((800, 800))
    disc = np.hypot(row - 200, col - 200) < 90
    wedge = (abs(row - 600) < (col - 100) / 4) & (col < 500)
    band = abs(row - col + 500) < 6
    drawn = disc | wedge | band
    assert (walls(drawn) == drawn[2::5, 2::5]).all()


@pytest.fixture
def ros(tmp_path):
    """A room 4 m by 2 m, with a wall from x = 2.0 to 2.1 in its upper half."""

    def save(negate=0, **changes):
        pixels = np.full((40, 80), 254, np.uint8)
        pixels[:20, 60:62], pixels[-2:, :2] = 0, 205
        Image.fromarray(255 - pixels if negate else pixels).save(tmp_path / "lab.pgm")
        fields = {"image": "lab.pgm", "resolution": "5e-2", "origin": [-1, -0.5, 0]}
        fields |= {"negate": negate, "free_thresh": 0.196} | changes
        text = "\n".join(f"{key}: {value}" for key, value in fields.items() if value is not None)
        (tmp_path / "lab.yaml").write_text(text)
        return tmp_path / "lab.yaml"

    return save


@pytest.mark.parametrize("negate", [0, 1])
def test_a_ros_map_loads_at_its_own_scale(ros, negate):
    options = make("collision_avoidance", map=ros(negate)).options
    assert (options.map_cells, options.map_resolution) == (120, 0.05)
    wanted = np.zeros((120, 120), bool)
    wanted[30:50, 100:102] = wanted[68:70, 40:42] = True
    assert (walls(ros(negate)) == wanted).all()


def test_a_ros_map_keeps_its_place_in_another_square(ros):
    found = walls(ros(free_thresh=0.25, origin=[0.5, -1, np.pi / 2]), map_cells=8, map_resolution=1)
    assert np.argwhere(found).tolist() == [[1, 2], [1, 3]]  # y in 2 to 3, x in -2 to 0


def test_a_ros_map_is_cut_off_only_on_request(ros):
    square = {"map_cells": 20, "map_resolution": 0.1}
    message = r"reaches 3 m .* cut off at 1 m\. Pass map_cells=120 and map_resolution=0\.05"
    with pytest.raises(ValueError, match=message):
        walls(ros(), **square)
    with pytest.raises(ValueError, match="cut off at 8 m"):
        walls(Pool([ros(origin=[5, 0, 0])]))
    with pytest.raises(ValueError, match="Move its origin"):
        walls(ros(origin=[900, 0, 0]))
    assert np.argwhere(walls(ros(), **square, lossy_map=True)).tolist() == [[14, 0]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"resolution": None}, "'resolution' is missing"),
        ({"origin": "[0, 0]"}, "origin must have 3"),
        ({"mode": "raw"}, "Unknown mode 'raw'"),
        ({"image": "!!python/object/apply:os.getcwd []"}, "constructor"),
        ({"note": "x" * 70_000}, "too large"),
    ],
)
def test_a_bad_ros_map(ros, changes, message):
    with pytest.raises(ValueError, match=message):
        walls(ros(**changes))
