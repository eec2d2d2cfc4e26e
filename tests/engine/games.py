"""Small games for the engine's tests, written as their authors would: in a file."""

import itertools

from pz_gridworlds.cli.arguments import find_game
from pz_gridworlds.environments.factories import Factories

TEMPLATE = """
import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

import numpy as np

from pz_gridworlds import engine
from pz_gridworlds.engine import *
import random

KEY, DOOR, FLASH = 3, 4, 5
Action = IntEnum("Action", ["DOWN", "LEFT", "UP", "RIGHT"], start=0)

@dataclass(frozen=True, kw_only=True)
class Options(GridOptions):
    {options}

class Player(GridAgent):
    {agent}

class Room(GridWorld):
    options: Options
    agents: Span[Player]
    {world}

def unmarked(w):
    return 1

@kernel
def reset(w):
    for agent in w.agents:
        spawn(w, agent)
        {reset}

@kernel
def step(w):
    for agent in w.agents:
        move(w, agent, agent.action)
        {step}

class Sized(GridGame):
    def setup(self, options):
        return super().setup(options) | dict(bag=3)

GAME = Sized(
    name="{name}", options=Options, world=Room, actions=Action, reset=reset, step=step,
    maps=dict(room=["#####", "#Pk.#", "#.★P#", "#####"]),
    look=Look((*basic_kinds(), Kind("key", (200, 160, 0), "dot", "k"),
               Kind("door", (90, 40, 0), "fill", "★"), Kind("flash", (9, 9, 9), mark=True))),
)
"""
_numbers = itertools.count()


def written(folder, **parts):
    """The factories of a game whose given parts, each one line or a list of them, are filled in."""
    name = f"trial{next(_numbers)}"
    filled = dict.fromkeys(("options", "agent", "world", "reset", "step"), "pass")
    for key, lines in parts.items():
        indent = "\n" + " " * (8 if key in ("reset", "step") else 4)
        filled[key] = lines if isinstance(lines, str) else indent.join(lines)
    path = folder / f"{name}.py"
    path.write_text(TEMPLATE.format(name=name, **filled), encoding="utf-8")
    return Factories(find_game(str(path)).id)


def line_of(folder, text):
    """How a message should name the one line of the written game that has this text."""
    (path,) = folder.glob("trial*.py")
    (number,) = (
        n for n, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1) if text in line
    )
    return f'{path.name}", line {number}\n'
