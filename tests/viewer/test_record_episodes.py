import pytest
from PIL import Image

from pz_gridworlds.viewer import RecordEpisodes, Replay

from ..helpers import make, make_batch, play, same


def test_every_nth_episode_is_saved_and_none_is_changed(tmp_path):
    plain = make("collision_avoidance", max_cycles=4)
    env = RecordEpisodes(
        make("collision_avoidance", max_cycles=4), tmp_path, 2, video="gif", record=True, plot="png"
    )
    for seed in range(3):
        assert same(env.reset(seed=seed), plain.reset(seed=seed))
        assert same(play(env, 9), play(plain, 9))
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"episode_00000{n}{ending}" for n in (0, 2) for ending in (".gif", ".jsonl", "_paths.png")
    ]
    assert Replay(tmp_path / "episode_000002.jsonl")[-1]["scene"] == plain.scene()
    with Image.open(tmp_path / "episode_000002.gif") as film:
        assert film.n_frames == 5


def test_a_cut_episode_is_saved_and_a_second_run_overwrites_nothing(tmp_path):
    for steps in (2, 3):
        env = RecordEpisodes(make("harvest"), tmp_path, video=None, record=True)
        env.reset(seed=0)
        play(env, steps)
        env.close()
    assert [len(Replay(path)) for path in sorted(tmp_path.iterdir())] == [3, 4]


@pytest.mark.parametrize(
    ("factory", "keywords", "message"),
    [
        (make, {"plot": "png"}, "for discs"),
        (make, {"video": "avi"}, "kind of video"),
        (make, {"video": None}, "nothing to save"),
        (make, {"every": 0}, "every"),
        (make_batch, {}, "parallel_env"),
    ],
)
def test_what_cannot_be_saved_is_refused_at_once(tmp_path, factory, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        RecordEpisodes(factory("harvest"), tmp_path / "new", **keywords)
    assert not list(tmp_path.iterdir())
