"""The opponent machinery, without any trainer."""

import numpy as np
import pytest

from pz_gridworlds import Role
from pz_gridworlds.training import League, Seating

from ..helpers import make_batch, python, room

FIRE, TURN = 7, 1


def always(action):
    return lambda observations: np.full(len(observations), action)


def test_it_needs_no_torch():
    code = "import sys; from pz_gridworlds.training import League, Seating; print(*sys.modules)"
    assert "torch" not in python(code).split()


def test_opponents_come_from_the_window_in_the_chosen_ratio():
    league, rng = League({"a": always(0)}, window=3, latest_share=0.25), np.random.default_rng(0)
    snapshots = [league.add_snapshot("a", always(k)) for k in range(5)]
    drawn = [league.draw("a", rng) for _ in range(4000)]
    shares = [drawn.count(player) / 4000 for player in (league.latest["a"], *snapshots)]
    assert shares == pytest.approx([0.25, 0, 0, 0.25, 0.25, 0.25], abs=0.025)


def test_team_mates_are_the_latest_opponents_are_snapshots_and_seats_swap():
    league = League({"a": always(1), "b": always(2)}, latest_share=0)
    league.add_snapshot("a", always(3))
    league.add_snapshot("b", always(4))
    batch = make_batch("lasertag", 2, roles=[Role("a"), Role("b")], num_teams=2, max_cycles=1)
    taken, plain_step = [], batch.step
    batch.step = lambda actions: (
        taken.append(np.dstack(list(actions.values()))) or plain_step(actions)
    )
    seating = Seating(batch, league, "a")
    assert seating.reset(seed=0)[0].shape == (2, 1, 20, 21, 3)
    for _ in range(2):
        assert seating.step(np.full((2, 1), 9))[4]["action_taken"].tolist() == [[9], [9]]
    home, away = [9, 2], [3, 4]
    assert np.array(taken).tolist() == [[[home, away], [away, home]], [[away, home], [home, away]]]


@pytest.mark.parametrize(
    ("opponent", "low", "high"), [([FIRE, TURN], 940, 1060), ([TURN], 1300, 2000)]
)
def test_ratings_follow_results_and_not_rewards(opponent, low, high):
    rng = np.random.default_rng(0)
    league = League({"agent": always(0)}, latest_share=0)
    league.add_snapshot("agent", lambda seen: rng.choice(opponent, len(seen)))
    batch = make_batch("lasertag", 100, map=room(3, 4, "*"), initial_hp=1, max_cycles=30)
    seating = Seating(batch, league, "agent")
    seating.reset(seed=0)
    earned = sum(seating.step(rng.choice([FIRE, TURN], (100, 1)))[1].sum() for _ in range(300))
    assert earned > 1000
    assert low < league.latest["agent"].rating < high


@pytest.mark.parametrize(
    ("options", "keywords", "message"),
    [
        ({"autoreset": False}, {}, "needs a batch with autoreset=True"),
        ({"bots": {"agent_1": "hunter"}}, {}, "two or more teams that bots do not fill"),
        (
            {"roles": [Role("agent", count=2, team=0), Role("other", team=1)]},
            {"policy_of": {"agent_0": "agent", "agent_1": "other", "other_0": "agent"}},
            "must all have one role",
        ),
        (
            {"num_agents": 4, "num_teams": 2},
            {"policy_of": {f"agent_{k}": "agent" if k else "other" for k in range(4)}},
            "as many seats in each team",
        ),
    ],
)
def test_seats_that_cannot_be_shared_out_are_refused(options, keywords, message):
    league = League({"agent": always(0), "other": always(0)})
    with pytest.raises(ValueError, match=message):
        Seating(make_batch("lasertag", 2, **options), league, "agent", **keywords)


def test_a_mask_of_worlds_and_actions_of_the_wrong_shape_are_refused():
    seating = Seating(make_batch("lasertag", 2), League({"agent": always(0)}), "agent")
    with pytest.raises(ValueError, match="takes no reset_mask"):
        seating.reset(options={"reset_mask": np.ones(2, bool)})
    seating.reset(seed=0)
    assert seating.playing.tolist() == [[True], [True]]
    with pytest.raises(ValueError, match=r"shaped \(2, 1\)"):
        seating.step(np.zeros((2, 2), int))
