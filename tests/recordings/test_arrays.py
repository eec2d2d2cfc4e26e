"""`load_recordings` gives what `rollouts` gives for the same play."""

import json

import numpy as np
import pytest

from pz_gridworlds import ActionMask, Camera, Overhead, Vector, load_recordings, rollouts, watch
from pz_gridworlds.matrix_v0 import InteractionInventories
from pz_gridworlds.viewer import Recorder

from ..helpers import EXHAUSTIVE, GAMES, few, make, plain, play
from ..pinning import PINNED, VARIED
from ..rooms.helpers import room_of, tap

SENSORS = {
    "near": Camera(3, 1, 2, mode="grey", stack=3),
    "map": Overhead(mode="symbolic"),
    "self": Vector(stack=2),
    "mask": ActionMask(),
}
MEETINGS = {"observation": InteractionInventories(), "max_cycles": 150, "num_agents": 4}
UNUSUAL = [
    ("matrix", MEETINGS),
    ("snake", {"respawn_mode": "all", "max_cycles": 200, "policies": "random"}),
    ("collision_avoidance", {"preset": "mixed", "noncoop_share": 0.5, "num_agents": 6}),
    ("kitchen", {"observation": ActionMask(), "max_cycles": 30}),
    ("lasertag", {"preset": "squads", "max_cycles": 20}),
]


def recorded(path, game, **options):
    """Gives the arrays that the recording must come to."""
    watch(game, seed=3, **options).save(path)
    return rollouts(game, seed=3, **options)


def assert_same(loaded, expected):
    if isinstance(expected, dict):
        assert loaded.keys() - {"human"} == expected.keys()
        for name in expected:
            assert_same(loaded[name], expected[name])
    else:
        np.testing.assert_array_equal(loaded, expected, strict=True)


def as_format_1(path):
    header, *frames = map(json.loads, path.read_text().splitlines())
    header = {key: header[key] for key in ("format", "game", "options", "players")} | {"version": 1}
    for frame in frames:
        for key in frame.keys() - {"step", "actions", "rewards", "scores", "scene"}:
            del frame[key]
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, *frames)))


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *((game, {"max_cycles": 70}) for game in GAMES),
        *UNUSUAL[:4],
        *(pytest.param(*case, marks=EXHAUSTIVE) for case in UNUSUAL[4:]),
        *(
            pytest.param(game, VARIED[game] | more | {"max_cycles": 300}, marks=EXHAUSTIVE)
            for game in GAMES
            for more in ({"observation": SENSORS}, {"policies": "random"})
        ),
    ],
)
def test_the_arrays_are_those_of_the_same_rollout(tmp_path, game, options):
    expected = recorded(tmp_path / "a.jsonl", game, **options)
    loaded = load_recordings(tmp_path / "a.jsonl")
    assert_same(loaded, expected)
    assert loaded["human"].shape == expected["active"].shape
    assert not loaded["human"].any()


@few("kitchen")
def test_the_observations_are_those_that_an_environment_gave(tmp_path, game):
    env = make(game, max_cycles=25, observation=SENSORS, fixed_roster=True, **plain(game))
    with Recorder(env, tmp_path / "a.jsonl") as recorder:
        seen = [env.reset(seed=0)[0]]
        recorder.add()
        while env.agents:
            seen.append(play(env, 1, len(seen))[0][0])
            recorder.add()
    loaded = load_recordings(tmp_path / "a.jsonl")
    for step, seat in np.argwhere(loaded["active"][0]):
        for name, array in seen[step + 1][env.possible_agents[seat]].items():
            np.testing.assert_array_equal(loaded["obs"][name][0, step + 1, seat], array)


def test_other_sensors(tmp_path):
    recorded(tmp_path / "a.jsonl", "kitchen", max_cycles=25)
    expected = rollouts("kitchen", seed=3, max_cycles=25, observation=SENSORS)
    assert_same(load_recordings([tmp_path / "a.jsonl"], SENSORS), expected)


def test_a_folder_with_people_a_stand_in_and_an_abandoned_episode(tmp_path):
    for name, steps in (("a", 2), ("b", 4)):
        room = room_of("kitchen", max_cycles=4 if name == "b" else 400)
        room.record(tmp_path / f"{name}.jsonl")
        for step in range(steps):
            tap(room, "up")
            step == 2 and room.hand_over(0)
            room.advance()
        room.restart()
        room.close()
    loaded = load_recordings(tmp_path)
    assert loaded["obs"].shape[:3] == (2, 5, 2)
    assert loaded["active"][..., 0].tolist() == [[1, 1, 0, 0], [1, 1, 1, 1]]
    assert loaded["human"][..., 0].tolist() == [[1, 1, 0, 0], [1, 1, 0, 0]]
    assert loaded["truncated"][..., 0].tolist() == [[0, 0, 0, 0], [0, 0, 0, 1]]
    assert not loaded["human"][..., 1].any()
    assert not loaded["obs"][0, 3:].any()


@few("kitchen", "matrix", "foraging", "soccer")
def test_format_1_is_exact_or_refused(tmp_path, game):
    expected = recorded(path := tmp_path / "a.jsonl", game, max_cycles=60)
    as_format_1(path)
    if game in ("soccer", "collision_avoidance"):
        with pytest.raises(ValueError, match="format 1 does not hold what its bots' steering"):
            load_recordings(path)
    else:
        assert_same(load_recordings(path), expected)


def test_format_1_is_refused_for_a_sensor_that_reads_what_it_lacks(tmp_path):
    recorded(path := tmp_path / "a.jsonl", "matrix", **MEETINGS)
    as_format_1(path)
    with pytest.raises(ValueError, match="format 1 does not hold all that these sensors read"):
        load_recordings(path)


def test_the_windows_people_in_a_released_recording(tmp_path):
    header, *frames = (PINNED / "replay_1.jsonl").read_text().splitlines()
    header = json.loads(header)
    header["players"]["scout_0"] = "you"
    (tmp_path / "a.jsonl").write_text("\n".join([json.dumps(header), *frames]))
    loaded = load_recordings(tmp_path / "a.jsonl")
    assert loaded["human"][0].sum(axis=0).tolist() == [0, 12, 0, 0, 0, 0, 0, 0]
    assert loaded["truncated"][0].sum(axis=1).tolist() == [0] * 11 + [8]


def test_what_cannot_be_exact_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="holds no recording"):
        load_recordings(tmp_path)
    recorded(a := tmp_path / "a.jsonl", "kitchen", max_cycles=5)
    recorded(b := tmp_path / "b.jsonl", "kitchen", max_cycles=5, map="counter_circuit")
    with pytest.raises(ValueError, match=r"a\.jsonl.*b\.jsonl.*counter_circuit"):
        load_recordings([a, b])
    header, *lines = a.read_text().splitlines()
    for kept, message in ((lines[:2] + lines[3:], "missing"), (lines[2:], "in the middle")):
        a.write_text("\n".join([header, *kept]))
        with pytest.raises(ValueError, match=message):
            load_recordings(a)
    env = make("kitchen")
    with Recorder(env, a, overwrite=True) as recorder:
        env.reset(seed=0)
        recorder.add()
        env.set_options(cook_time=5)
        play(env, 1)
        recorder.add()
    with pytest.raises(ValueError, match="options were changed"):
        load_recordings(a)


def test_a_seats_number_from_a_file_is_checked_before_a_kernel_reads_it(tmp_path):
    recorded(path := tmp_path / "a.jsonl", "matrix", max_cycles=2)
    path.write_text(path.read_text().replace('"events":{}', '"events":{"partner":[9999,0]}', 1))
    with pytest.raises(ValueError, match="line 2: partner must be between 0 and 1"):
        load_recordings(path)
