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
    ("game", "source", "message"),
    [
        ("harvest", ["WWWWW", "WPWAW", "WWWWW"], "letters 'W'.*no '@'.*legend="),
        ("harvest", ["@HRP BB@"], "letters 'B', 'H', 'R'.*no 'A'"),
        ("cleanup", ["@PA@"], "letters 'A'.*no 'B'"),
        ("collision_avoidance", ["*..", "..."], r"letters '\*'.*no '#'"),
    ],
)
def test_unknown_letters_are_named(game, source, message):
    with pytest.warns(UserWarning, match=message):
        rows(game, source)


def test_a_legend_says_what_letters_mean():
    assert rows("harvest", ["WPQAW"], legend="melting_pot") == ("@PPA@",)
    assert rows("cleanup", ["WFHSP=BW"], legend="melting_pot") == ("@HRSP B@",)
    assert rows("harvest", ["#xo"], legend={"#": "wall", "x": "spawn", "o": "A"}) == ("@PA",)
    assert rows("lasertag", ["WWW", "WQW", "WWW"], legend="melting_pot") == ("***", "*P*", "***")
    assert rows("collision_avoidance", ["10"], legend={1: "wall", 0: "floor"}) == ("#.",)
    with pytest.raises(ValueError, match="meaning of 'x'"):
        rows("harvest", ["P"], legend={"x": "lava"})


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
    with pytest.warns(UserWarning, match="no 'A' cells"):
        assert rows("harvest", source) == ("P@", "PP")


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


def test_a_stray_letter_between_cells_is_skipped():
    with pytest.warns(UserWarning, match="row 1: 'P' in column 10"):
        read = rows("lasertag", ["* * * * * *", "* P      P*", "*       P *", "* * * * * *"])
    assert read == ("******", "*P...*", "*...P*", "******")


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


def test_walls_that_would_vanish_or_fill_the_map_are_warned_of():
    with pytest.warns(UserWarning, match="too thin"):
        walls(PICTURE, map_cells=16)
    with pytest.warns(UserWarning, match="all wall"):
        walls(PICTURE // 2)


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
    with pytest.warns(UserWarning, match="reaches 3 m .* cut off at 1 m"):
        walls(ros(), map_cells=20, map_resolution=0.1)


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
