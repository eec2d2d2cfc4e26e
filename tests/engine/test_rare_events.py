"""`draw_free_cells`, against a plain loop over the same draws."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from pz_gridworlds import engine
from pz_gridworlds.engine import Event, IntList, Span, kernel
from pz_gridworlds.environments.batch import BatchEnv
from pz_gridworlds.environments.parallel import GameEnv

from .test_floods import GAME as FIELD


@dataclass(frozen=True, kw_only=True)
class Options(engine.GridOptions):
    highest: float = 0.05
    excess: float = 1.0


class Judge(engine.GridAgent):
    drawn: Event[int]
    faults: Event[int]


class Field(engine.GridWorld):
    options: Options
    agents: Span[Judge]
    drawn: IntList


@kernel
def chance_of(w, cell):
    return w.options.highest * w.options.excess * (cell % 5) / 4


@kernel
def step(w):
    judge, highest = w.agents[0], w.options.highest
    cells = engine.part(w.cells, 0, engine.below(w, len(w.cells) + 1))
    before = w.stream
    engine.draw_free_cells(w, cells, chance_of, highest, w.drawn)
    after, w.stream = w.stream, before

    index = engine.failures(w, highest)
    while index < len(cells):
        cell = cells[index]
        if engine.uniform(w, 0.0, highest) < chance_of(w, cell) and engine.is_free(w, cell):
            judge.faults += judge.drawn >= len(w.drawn) or w.drawn[judge.drawn] != cell
            judge.drawn += 1
        index += 1 + engine.failures(w, highest)
    judge.faults += (judge.drawn != len(w.drawn)) + (w.stream != after)


class Game(engine.GridGame):
    def setup(self, options):
        return super().setup(options) | {"drawn": 400}


FIELDS = {name: value for name, value in vars(FIELD).items() if name != "letters"}
GAME = replace(Game(**FIELDS), name="rare", options=Options, world=Field, step=step)


def options_for(highest, **more):
    rows = ["P.#" * 6 + ".."] * 20
    return GAME.make_options(num_agents=2, map=rows, highest=highest, **more)


@pytest.mark.parametrize("highest", [0, 1e-300, 1e-9, 1e-4, 0.003, 0.05, 0.5, 0.999, 1])
def test_compiled(highest):
    batch = BatchEnv(GAME, options_for(highest), num_worlds=512)
    batch.reset(seed=0)
    steps = [batch.step(np.zeros((512, 2), int))[-1] for _ in range(200)]
    assert not any(infos["faults"].any() for infos in steps)
    # Half of 400 cells on average, of which 70% are floor, at half the highest chance.
    mean = np.mean([infos["drawn"][:, 0] for infos in steps])
    assert mean == pytest.approx(70 * highest, rel=0.1, abs=1e-3)


def test_interpreted():
    env = GameEnv(GAME, options_for(0.2), compiled=False)
    env.reset(seed=0)
    infos = [env.step(dict.fromkeys(env.agents, 0))[-1]["agent_0"] for _ in range(20)]
    assert not any(each["faults"] for each in infos)
    assert any(each["drawn"] > 16 for each in infos)


def test_a_chance_above_the_highest_is_refused():
    batch = BatchEnv(GAME, options_for(0.2, excess=2), num_worlds=8)
    batch.reset(seed=0)
    with pytest.raises(ValueError, match="must not exceed `highest`"):
        batch.step(np.zeros((8, 2), int))
