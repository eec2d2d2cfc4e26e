"""The ids of lbforaging and rware as presets, against what those packages register."""

import gymnasium
import pytest

from pz_gridworlds import foraging_v0, warehouse_v0

from ..helpers import make


def registered(package):
    pytest.importorskip(package)
    specs = gymnasium.registry.values()
    return {s.id: s.kwargs for s in specs if str(s.entry_point).startswith(f"{package}.")}


def as_lbforaging(options):
    """All the keywords of release 2.0.0, in which a sight of the field's side shows everything."""
    assert options.food_levels == "2024"
    return {
        "players": options.num_agents,
        "min_player_level": 1,
        "max_player_level": options.max_agent_level,
        "field_size": (options.height, options.width),
        "min_food_level": 1,
        "max_food_level": None,
        "max_num_food": options.num_food,
        "sight": options.sight or options.height,
        "max_episode_steps": options.max_cycles,
        "force_coop": options.force_coop,
        "grid_observation": False,
        "penalty": 0.0,
    }


def as_rware(options):
    pay = "GLOBAL" if options.collective_reward else "INDIVIDUAL"
    return {
        "column_height": options.column_height,
        "shelf_rows": options.shelf_rows,
        "shelf_columns": options.shelf_columns,
        "n_agents": options.num_agents,
        "msg_bits": 0,
        "sensor_range": options.sight,
        "request_queue_size": options.requests,
        "max_inactivity_steps": None,
        "max_steps": options.max_cycles,
        "reward_type": "TWO_STAGE" if options.two_stage else pay,
    }


def test_every_default_id_of_lbforaging_is_its_registration():
    tasks = registered("lbforaging")
    assert len(tasks) == 15 * 8 * 4 * 2 * 2
    for name, keywords in tasks.items():
        assert as_lbforaging(foraging_v0.GAME.make_options(name)) == keywords, name


def test_every_default_id_of_rware_is_its_registration_or_cannot_be_played_there_either():
    tasks = registered("rware")
    assert len(tasks) == 4 * 3 * 19
    game = warehouse_v0.GAME
    for name, keywords in tasks.items():
        requests = keywords["request_queue_size"]
        if requests == 0:
            with pytest.raises(ValueError, match="lacks tasks with no requests"):
                game.make_options(name)
        elif "tiny" in name and requests >= 32:
            with pytest.raises(ValueError, match="fewer requests than the 32 shelves"):
                make("warehouse", preset=name)
        else:
            theirs = keywords | {"reward_type": keywords["reward_type"].name}
            assert as_rware(game.make_options(name)) == theirs, name


@pytest.mark.parametrize(
    ("game", "name", "options"),
    [
        (foraging_v0, "Foraging-2s-10x10-3p-3f-v2", {"preset": "10x10-3p-3f-2s"}),
        (foraging_v0, "lbforaging:Foraging-8x8-2p-2f-coop-v0", {"preset": "8x8-2p-2f-c"}),
        (foraging_v0, "Foraging-10s-15x15-3p-5f-v2", {"preset": "15x15-3p-5f", "sight": 10}),
        (warehouse_v0, "rware:rware-small-4ag-v1", {"preset": "small-4ag"}),
        (warehouse_v0, "rware-2s-tiny-2ag-v2", {"sight": 2}),
        (warehouse_v0, "rware-tiny-5h-2ag-easy-v2", {"column_height": 5, "num_requests": 4}),
        (warehouse_v0, "rware-1x3-8h-2ag-2req-global-v2", {"collective_reward": True}),
        (
            warehouse_v0,
            "rware-4x7-8h-2ag-9req-twostage-v2",
            {"shelf_rows": 4, "shelf_columns": 7, "num_requests": 9, "two_stage": True},
        ),
    ],
)
def test_the_other_ids_that_we_can_play(game, name, options):
    assert game.GAME.make_options(name) == game.GAME.make_options(**options)


@pytest.mark.parametrize(
    ("game", "name", "message"),
    [
        ("foraging", "Foraging-grid-2s-8x8-2p-2f-v3", "lacks the grid observation"),
        ("foraging", "Foraging-8x8-2p-2f-ind-pen-v3", "level 1 on food.* and the penalty"),
        ("foraging", "Foraging-15x15-4p-3f-v0", "more than three agents"),
        ("foraging", "Foraging-8x8-2p-2f", "needs its version.*'Foraging-8x8-2p-2f-v3'"),
        ("foraging", "Foraging-8x8-2p-2f-v4", "Unknown preset"),
        ("foraging", "Foraging-8x9-2p-2f-v3", "Unknown preset"),
        ("warehouse", "rware-img-Nd-tiny-2ag-v2", "lacks image observations"),
        ("warehouse", "rware-tiny-2ag-v0", "show every request"),
        ("warehouse", "RobotWarehouse-tiny-2ag", "Unknown preset"),
    ],
)
def test_an_id_that_we_cannot_play_exactly_is_refused(game, name, message):
    with pytest.raises(ValueError, match=message):
        make(game, preset=name)
