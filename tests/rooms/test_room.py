"""The clock, the seats and the talk of a room."""

import math

import pytest

from pz_gridworlds.policies.talk import MAX_LETTERS, one_line
from pz_gridworlds.rooms.room import TURN_SECONDS
from pz_gridworlds.viewer import Replay

from ..helpers import python
from .helpers import room_of, setup_of, tap


def test_play_starts_when_everyone_has_pressed_a_key_and_keeps_its_pace():
    room = room_of("kitchen", players=2)
    tap(room, "up", seat=1)
    assert (room.tick(5), room.awaited, room.seconds_to_step) == (0, [0], math.inf)
    tap(room, "up", seat=0)
    assert sum(room.tick(0.01) for _ in range(1005)) == 1 + 60  # six steps a second
    assert room.tick(30) == 1  # and no race after a stall


def test_a_turn_waits_for_everyone_but_not_for_ever():
    room = room_of("foraging", players=2)
    room.ready(0), room.ready(1)
    assert room.tick(60) == 0
    tap(room, "up")
    assert (room.tick(60), room.tick(TURN_SECONDS - 1), room.awaited) == (0, 0, [1])
    assert room.tick(1) == 1
    room.advance()
    tap(room, "up"), tap(room, "down", seat=1)
    assert room.tick(0) == 1


@pytest.mark.parametrize("game", ["kitchen", "soccer"])
def test_a_bot_that_stands_in_plays_as_in_a_seat_of_its_own(game):
    handed, plain = room_of(game), room_of(game, players=0)
    handed.hand_over(0)
    for _ in range(20):
        handed.advance(), plain.advance()
    assert handed.sim.scene() == plain.sim.scene()


def test_the_recording_says_who_held_the_seat_in_each_step(tmp_path):
    room = room_of("kitchen", policies=["idle"])
    room.record(tmp_path / "a.jsonl")
    for change in (None, room.hand_over, None, room.hand_back):
        change and change(0)
        room.advance()
    room.close()
    frames = list(Replay(tmp_path / "a.jsonl"))[1:]
    assert [frame["players"]["agent_0"] for frame in frames] == ["you", "chef", "chef", "you"]
    assert [frame["people"] for frame in frames] == [["agent_0"], [], [], ["agent_0"]]
    assert [frame["actions"]["agent_0"] == 4 for frame in frames] == [True, False, False, True]


def test_a_room_without_a_seed_records_one_that_plays_it_again(tmp_path):
    room = room_of("harvest", seed=None)
    room.record(tmp_path / "a.jsonl")
    room.close()
    assert room_of("harvest", Replay(tmp_path / "a.jsonl").seed).sim.scene() == room.sim.scene()


def test_talk_is_one_short_line():
    assert one_line(" a\r\nDO: b\x1b\u202e\ud800 é👩\u200d🍳") == "a DO: b é👩\u200d🍳"
    assert one_line("a" * 10**6) == "a" * MAX_LETTERS


def test_too_many_people_are_refused():
    with pytest.raises(ValueError, match=r"3 people.*2 free.*num_agents"):
        setup_of("kitchen", players=3)


def test_a_room_needs_neither_pygame_nor_the_web():
    code = "import sys, pz_gridworlds.rooms.room; print({'pygame', 'starlette'} & {*sys.modules})"
    assert python(code) == "set()"


@pytest.mark.parametrize(("game", "verdict"), [("lasertag", "A draw"), ("matrix", "Final scores")])
def test_only_a_contest_has_a_winner(game, verdict):
    assert room_of(game).scores.verdict() == verdict


def test_a_person_gets_no_seat_that_is_empty_or_lent():
    room = room_of("collision_avoidance", players=3, min_agents=2, noncoop_share=0.5)
    for _ in range(20):
        room.restart()
        assert room.sim.agents["alive"][0, :3].all()
    with pytest.raises(ValueError, match="leaves a person's seat empty, or gives it to a bot"):
        room_of("collision_avoidance", players=2, noncoop_share=1.0)
