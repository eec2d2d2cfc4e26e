"""Maps and cases, as people really save them."""

import numpy as np
import pytest
from PIL import Image

from pz_gridworlds import Maze, NpyPool, Pool, registry
from pz_gridworlds.collision_avoidance_v0 import Cases

from ..helpers import WALL, disc, make, make_batch, same, staged, step

MAPS = {
    "lasertag": "*****\n*P .*\n* *P*\n*****\n",
    "harvest": "  P A \nAA@  P\n   A  \n",
}
CSV = "case,agent,px,py,gx,gy,pref_speed,radius\n0,0,-3.5,0,3,0,1,0.5\n0,1,3,0.25,-3,0,1.5,0.3\n"
ANY_TEXT = {
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines around": lambda text: f"\n\n{text}\n \n",
    "no final newline": lambda text: text[:-1],
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "trimmed": lambda text: text.replace(" \n", "\n"),
}
ANY_TABLE = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "capitals": str.upper,
    "empty rows": lambda text: text.replace("\n", "\n,,,,,,,\n"),
    "other column order": lambda text: "".join(
        ",".join(r.split(",")[::-1]) + "\n" for r in text.split()
    ),
}


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="file.txt"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


def ground(game, source):
    env = make(game, map=source, num_agents=2)
    env.reset(seed=0)
    return env.state()[..., 1].tolist()


@pytest.mark.parametrize("change", ANY_TEXT.values(), ids=ANY_TEXT)
def test_a_map_as_saved(saved, change):
    walls = [[1, 1, 1, 1, 1], [1, 0, 0, 0, 1], [1, 0, 1, 0, 1], [1, 1, 1, 1, 1]]
    assert ground("lasertag", saved(change(MAPS["lasertag"]))) == walls
    apples = [[0, 0, 0, 0, 3, 0], [3, 3, 1, 0, 0, 0], [0, 0, 0, 3, 0, 0]]
    assert ground("harvest", str(saved(change(MAPS["harvest"])))) == apples


def test_the_spaced_layout(saved):
    spaced = "* * * * *\n* P     *\n*   * P *\n* * * * *\n"
    assert ground("lasertag", saved(spaced)) == ground("lasertag", MAPS["lasertag"].splitlines())


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("My map\n" + MAPS["lasertag"], "line 1: text outside"),
        ("*****\n*P P*\n\n*****\n", "line 3: blank line"),
        ("*****\n*P P *\n*****\n", "line 2 has 6 cells"),
        ("*****\n*P\tP*\n*****\n", r"line 2 has the character '\\t'"),
        ("*****\n*P P.\n*****\n", "line 2: the border"),
        (MAPS["lasertag"].encode("utf-16"), "UTF-8"),
        (b"*" * 3_000_000, "too large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_map(saved, contents, message):
    with pytest.raises(ValueError, match=message):
        make("lasertag", map=saved(contents))


@pytest.mark.parametrize("change", (ANY_TEXT | ANY_TABLE).values(), ids=ANY_TEXT | ANY_TABLE)
def test_cases_as_saved(saved, change):
    wanted = Cases([[(-3.5, 0, 3, 0, 1, 0.5), (3, 0.25, -3, 0, 1.5, 0.3)]])
    assert Cases.load(saved(change(CSV))) == wanted


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "no cases"),
        (CSV.replace("radius", "size"), "line 1.*'radius'"),
        (CSV.replace("-3.5", "west"), "line 2: px is 'west'"),
        (CSV.replace("-3.5", "nan"), "line 2: px"),
        (CSV.replace("-3.5", "-3,5"), "line 2 has 9 fields"),
        (CSV.replace("agent,", "agent,,"), "line 2 has 8 fields, but the header has 9"),
        (CSV.replace("-3,0,1.5", '"1,250",0,1.5'), "line 3: .*both points and commas"),
        (CSV.replace("radius", "radius,heading"), "line 1: a case has no heading"),
        (CSV.replace("radius", "radius,Theta"), "no heading. Remove the column 'theta'"),
        (CSV.replace("0.3", "-1"), "line 3: radius"),
        (CSV.replace("0,1,3", "0,0,3"), "line 3.*twice"),
        (CSV.replace("0,1,3", "0,2,3"), "skips an agent"),
    ],
)
def test_bad_cases(saved, contents, message):
    with pytest.raises(ValueError, match=message):
        Cases.load(saved(contents))


def test_cases_replace_a_file_only_on_request(saved):
    cases, path = Cases.load(saved(CSV)), saved("precious", "mine.csv")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        cases.save(path)
    assert path.read_text() == "precious"
    cases.save(path, overwrite=True)
    assert Cases.load(path) == cases


def test_a_case_file_may_not_start_a_disc_in_a_wall(saved):
    options, path = registry.find("collision_avoidance").make_options, saved(CSV)
    north_east, south_east = [".#", ".."], ["..", ".#"]
    for source in (north_east, Pool([south_east, north_east])):
        with pytest.raises(ValueError, match=r"Agent 1 of case 0.* in a wall at \(3, 0.25\)"):
            options(cases=path, map=source)
    assert options(cases=path, map=south_east)
    assert options(cases=path, map=north_east, map_cells=40)  # which ends at 2 m
    assert options(cases=Cases.load(path), map=north_east)


def test_each_world_draws_its_own_map_for_each_episode():
    batch = make_batch("harvest", 400, map=Pool([["PA"], ["P@"]]), num_agents=1, max_cycles=1)
    batch.reset(seed=0)
    first = batch.state()[:, 0, 1, 1] == WALL
    batch.step(np.full((400, 1), 4))
    second = batch.state()[:, 0, 1, 1] == WALL
    assert [first.mean(), (first == second).mean()] == pytest.approx([0.5, 0.5], abs=0.1)


def test_npy_pools(tmp_path):
    layers = {
        "walls": [[0, 0, 1], [1, 0, 0]],
        "spawns": [[1, 0, 0], [0, 0, 1]],
        "apples": [[0, 1, 0]] * 2,
    }
    paths = [tmp_path / f"{name}.npy" for name in layers]
    for path, layer in zip(paths, layers.values(), strict=True):
        np.save(path, np.reshape(layer, (2, 1, 1, 3)))
    assert make("harvest", map=NpyPool(*paths), num_agents=1).options.map == Pool(
        [("PA@",), ("@AP",)]
    )
    assert make("harvest", map=NpyPool(*paths, n_maps=1), num_agents=1).options.map == Pool(
        [("PA@",)]
    )
    with pytest.raises(ValueError, match="only 2 maps"):
        make("harvest", map=NpyPool(*paths, n_maps=3))
    np.save(paths[0], np.array([{"code": 1}]))
    with pytest.raises(ValueError, match=r"not a \.npy file of numbers"):
        make("harvest", map=NpyPool(*paths))


def test_harvest_mazes_are_new_each_episode_and_have_their_patches():
    env = make("harvest", map=Maze(15, 15, num_respawns=6, apple_patches=3, patch_radius=0))
    scenes = []
    for seed in range(5):
        env.reset(seed=seed)
        scenes.append(env.scene())
    assert [len(scene["apples"]) for scene in scenes] == [3] * 5
    assert len({tuple(scene["map"]) for scene in scenes}) == 5
    env.reset(options={"scene": scenes[0]})
    assert same(env.scene(), scenes[0])


@pytest.mark.parametrize(
    ("game", "names", "shape", "counts"),
    [
        ("lasertag", "small2 small2a small2b small2c", (9, 9), {"P": 4}),
        ("lasertag", "small3 small3a small3b small3c", (9, 16), {"P": 4}),
        ("lasertag", "small4 small4a small4b small4c", (14, 22), {"P": 7}),
        ("harvest", "open", (16, 38), {"@": 104, "P": 20, "A": 155}),
        ("cleanup", "riverbank", (25, 18), {"@": 82, "P": 10, "B": 103, "H": 56, "R": 63, "S": 12}),
    ],
)
def test_built_in_maps_have_the_published_sizes(game, names, shape, counts):
    maps = [registry.find(game).maps[name] for name in names.split()]
    assert len(set(maps)) == len(maps)
    for rows in maps:
        assert (len(rows), len(rows[0])) == shape
        assert {letter: "".join(rows).count(letter) for letter in counts} == counts


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "1"])
def test_walls_from_an_image(tmp_path, mode):
    pixels = np.full((32, 32), 255, np.uint8)
    pixels[:16, 16:] = 0
    Image.fromarray(pixels).convert(mode).save(tmp_path / "walls.png")
    agents = [disc(x, y, x, y + 2) for x, y in ((4, 4), (-4, 4), (4, -4))]
    env = staged("collision_avoidance", agents, map=tmp_path / "walls.png")
    assert step(env, 9, 9, 9)[1] == [-0.25, 0, 0]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("# my map\n....\n.#..\n....\n", 1),
        ("\nLevel 1\nby me\n\n....\n....\n....\n", 2),
        ("....\n....\n....\n// the end\n", 4),
    ],
)
def test_a_title_of_a_map_without_walls_is_an_error(text, line):
    with pytest.raises(ValueError, match=f"line {line}: text outside"):
        make("foraging", map=text)
