"""A mistake in the rules is told briefly, with its line and a way out."""

from dataclasses import replace

import pytest

from pz_gridworlds import registry

from ..helpers import play
from .games import line_of, written


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("agent.reward = [agent.cell, agent.index][agent.facing & 1]", "cannot make lists"),
        ("agent.reward = len([c for c in w.cells])", "cannot make lists"),
        ("agent.reward = len({1: agent.cell})", "cannot make lists"),
        ("agent.reward = np.zeros(3)[0]", "cannot make lists, arrays"),
        ("agent.reward = np.ones(3).sum()", "cannot make lists, arrays"),
        ("agent.rewrd += 1", "Player has no field 'rewrd'. Did you mean 'reward'"),
        ("agent.rewrd = 1", "Did you mean 'reward'"),
        ("agent.reward = w.options.prize", "Options has no field 'prize'"),
        ("agent.reward = np.random.rand()", "Use random(w)"),
        ("agent.reward = random.random()", "Use random(w)"),
        ("agent.reward = unmarked(w)", "Mark unmarked with @kernel"),
        ("agent.reward = missing", "'missing' is not defined"),
        ("agent.team = 1", "it is constant"),
        ("remove(w, 3)", "remove cannot take (Room, "),
        ("remove(agent)", "remove cannot take (Player)"),
    ],
)
def test_a_rule_that_cannot_be_compiled(tmp_path, line, advice):
    env = written(tmp_path, step=line).parallel_env()
    env.reset(seed=0)
    with pytest.raises(TypeError) as raised:
        play(env, 1)
    message = str(raised.value)
    assert line_of(tmp_path, line) in message
    assert advice in message
    assert len(message.splitlines()) < 10


def test_a_rule_with_the_wrong_parameters():
    with pytest.raises(TypeError, match=r"bot 'lazy' must be a function of \(w, agent\)"):
        replace(registry.find("snake"), bots={"lazy": lambda w: None})
