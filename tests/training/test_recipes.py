"""Settings of training, and schedules."""

import dataclasses
from pathlib import Path

import pytest

from pz_gridworlds import load_policy, registry
from pz_gridworlds.training.recipes import PPORecipe

from .helpers import PPO, SNAKES, TINY, checkpoints, log, train, trainer_for


def test_help_describes_every_setting(cli):
    words = " ".join(cli("train", "--help").split())
    for name, (_, description) in PPORecipe.descriptions().items():
        assert name in words
        assert description[:25] in words != description
    assert len(PPORecipe.descriptions()) == len(dataclasses.fields(PPORecipe))


def test_the_name_batch_size_is_refused_except_in_a_stored_file(cli):
    for recipe in ({"batch_size": 7}, {"schedule": {"batch_size": [2, 4, 9]}}):
        with pytest.raises(ValueError, match="Did you mean 'minibatch_size'"):
            trainer_for("lasertag", recipe)
    with pytest.raises(TypeError, match="The setting is minibatch_size"):
        dataclasses.make_dataclass(
            "Mine", [("batch_size", int, 7)], bases=(PPORecipe,), frozen=True
        )
    Path("old.toml").write_text("game = 'snake'\nrecipe.batch_size = 7")
    shown = cli("train", "--config", "old.toml", "--dry-run", "--json")["recipe"]
    assert shown["minibatch_size"]["value"] == 7


def test_a_schedule_moves_settings_and_options_and_goes_on_after_resuming(tmp_path):
    def watch(trainer):
        recipe = trainer.algorithm.recipe
        seen.append((recipe.entropy, recipe.epochs, trainer.options.reward_on_tag))

    seen = []
    moves = {"entropy": [0.5, 0.1, 256], "epochs": [1, 3, 128], "reward_on_tag": [4, 0, 128]}
    recipe = TINY | {"schedule": moves, "self_play": False}
    train("lasertag", 128, tmp_path, recipe=recipe, callback=watch, max_cycles=6)
    assert load_policy(tmp_path).options["reward_on_tag"] == 2
    train("lasertag", 384, tmp_path, recipe=recipe, callback=watch, resume=True, max_cycles=6)
    entropies, epochs, rewards = zip(*seen, strict=True)
    assert entropies == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.1, 0.1])
    assert (epochs, rewards) == ((1, 2, 3, 3, 3, 3), (4, 2, 0, 0, 0, 0))
    assert (
        checkpoints.load(tmp_path)[0]["recipe"]["entropy"]
        == trainer_for("lasertag", {}).recipe.entropy
    )
    assert {"policy_loss", "clip_fraction", "explained_variance"} < log(tmp_path)[0].keys()


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"entrophy": [1, 0, 9]}, "Did you mean 'entropy'"),
        ({"hidden": [8, 9, 9]}, "Unknown key of schedule: 'hidden'"),
        ({"num_agents": [2, 4, 9]}, "Unknown key of schedule: 'num_agents'"),
        ({"gamma": [0.5, 2, 9]}, "gamma"),
        ({"gamma": [0.5, 1]}, "from, to, steps"),
        ({"gamma": [0.5, 1, 0]}, "in its steps"),
    ],
)
def test_a_bad_schedule_is_refused_at_the_start(schedule, message):
    with pytest.raises(ValueError, match=message):
        trainer_for("snake", {"schedule": schedule}, **SNAKES)


def test_the_learning_rate_falls_to_a_twentieth():
    trainer, rates = trainer_for("lasertag", {"learning_rate": 0.1, "self_play": False}), []
    for _ in range(4):
        trainer.update(128)
        rates.append(trainer.algorithm.recipe.learning_rate)
    assert rates == pytest.approx([0.1, 0.05, 0.005, 0.005])


def test_a_huge_rollout_is_refused_with_its_size(tmp_path):
    with pytest.raises(ValueError, match=r"would take [\d,.]+ GiB"):
        train("harvest", 1, tmp_path / "run", recipe={"worlds": 4096, "rollout_steps": 16384})
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("given", "size"),
    [({}, 5120), ({"sharing": "none"}, 160 * 32 // 2), ({"sharing": "none", "worlds": 4}, 2560)],
)
def test_independent_learners_keep_two_minibatches_of_the_games_rollout(given, size):
    game = registry.find("harvest")
    assert PPO.usual_recipe(game, game.make_options(), given)["minibatch_size"] == size
