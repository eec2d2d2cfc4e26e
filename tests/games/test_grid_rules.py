"""The rules of snake and LaserTag that no scenario covers."""

from ..helpers import at, room, staged, step

FIRE = 7
CORRIDOR = {"map": room(3, 7, "*"), "initial_hp": 1}


def test_dead_snakes_come_back_one_a_step_in_their_order():
    alive = {"body": [[12, 5], [12, 4], [12, 3]]}
    env = staged("snake", [{"body": []}, alive, {"body": []}])
    assert [info["alive"] for info in step(env, 3, 3, 3)[4]] == [True, True, False]
    assert step(env, 3, 3, 3)[4][2]["alive"]


def test_whoever_is_tagged_out_first_does_not_fire():
    duel = [at(1, 1, "right"), at(1, 5, "left")]
    rewards = {
        tuple(step(staged("lasertag", duel, s, **CORRIDOR), FIRE, FIRE)[1]) for s in range(20)
    }
    assert rewards == {(1, 0), (0, 1)}


def test_a_tagged_out_agent_stops_a_second_beam_for_no_reward():
    crossfire = [at(1, 1, "right"), at(1, 3), at(1, 5, "left")]
    for seed in range(10):
        _, rewards, _, _, infos = step(
            staged("lasertag", crossfire, seed, **CORRIDOR), FIRE, 0, FIRE
        )
        assert sum(rewards) == 1
        assert [info["tagged_out"] for info in infos] == [False, True, False]
