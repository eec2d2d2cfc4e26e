"""Two games that make the mistake which their option names, and otherwise none.

Each wrong line ends with its mistake's name, so that the tests can tell which to expect.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np
from gymnasium import spaces

from pz_gridworlds import ActionMask, Camera, Vector, engine, register
from pz_gridworlds.engine import Byte, IntList, Small, Span, Wide, kernel, plane

INDEX, VALUE, TYPE = IndexError, ValueError, TypeError
# By name: the error, and some of its advice.
IN_RULES = {
    "span by cell": (INDEX, "indexed by cell"),
    "agent before the first": (INDEX, "out of range"),
    "nobody": (INDEX, "NOBODY"),
    "past a list's end": (INDEX, "out of range"),
    "full list": (INDEX, "IntList is full"),
    "past a tuple": (INDEX, "out of range"),
    "before a tuple": (INDEX, "out of range"),
    "past an array": (INDEX, "out of range"),
    "constant past an array": (INDEX, "out of range"),
    "before an array's row": (INDEX, "out of range"),
    "negative part": (INDEX, "out of range"),
    "question far off the map": (INDEX, "out of range"),
    "in a helper": (INDEX, "out of range"),
    "in a callback": (INDEX, "out of range"),
    "in a lambda": (INDEX, "out of range"),
    "row for column": (INDEX, "The row comes first"),
    "direction": (INDEX, "direction is 0 to 3"),
    "step undecided": (INDEX, "UNDECIDED"),
    "move from off the board": (INDEX, "off the board"),
    "ground at nowhere": (INDEX, "off the map"),
    "filled margin": (INDEX, "margin"),
    "shared span": (TYPE, "Shared"),
    "unshaped reward": (TYPE, "agent.bonus"),
    "floor division": (ZeroDivisionError, "Test the divisor"),
    "remainder": (ZeroDivisionError, "Test the divisor"),
    "true division": (ZeroDivisionError, "Test the divisor"),
    "root": (VALUE, "math.sqrt"),
    "logarithm": (VALUE, "math.log"),
    "root as a power": (VALUE, "** has no finite result"),
    "huge power": (VALUE, "** has no finite result"),
    "root in NumPy": (VALUE, "numpy.sqrt"),
    "int of inf": (VALUE, "cannot become an int"),
    "shift": (VALUE, "0 to 63"),
    "negative power": (VALUE, "as a float"),
    "int field": (OverflowError, "coins holds only -2,147,483,648 to 2,147,483,647"),
    "small field": (OverflowError, "level holds only -32,768 to 32,767"),
    "byte field": (OverflowError, "lives holds only 0 to 255"),
    "wide field": (OverflowError, "64 bits"),
    "byte item": (OverflowError, "0 to 255"),
    "byte fill": (OverflowError, "0 to 255"),
    "fraction": (TYPE, "coins holds whole numbers"),
    "fraction in a list": (TYPE, "whole numbers"),
    "infinite reward": (VALUE, "reward must be finite"),
    "nan reward": (VALUE, "reward must be finite"),
    "reward beyond float32": (VALUE, "reward must be finite"),
    "unset variable": (UnboundLocalError, "richest has no value"),
    "none for an agent": (TYPE, "This is None"),
    "place on a wall": (VALUE, "wall"),
    "place on an agent": (VALUE, "Another agent"),
    "place off the map": (INDEX, "off the map"),
    "place at nowhere": (INDEX, "NOWHERE"),
    "walk off the map": (INDEX, "move or place"),
    "facing": (VALUE, "facing is 0 to 3"),
    "kind of ground": (VALUE, "no such kind"),
    "kind of mark": (VALUE, "no such kind"),
    "load": (VALUE, "carried=True"),
    "empty choice": (VALUE, "count of 1 or more"),
    "fraction of a choice": (TYPE, "below needs a whole number"),
    "nan chance": (VALUE, "probability is nan"),
    "own error": (KeyError, "no key"),
    "assertion": (AssertionError, "too poor"),
    "in a search": (ZeroDivisionError, "Test the divisor"),
}
ENDLESS = {
    "while true": (RuntimeError, "loop in go_wrong_slowly"),
    "endless searching": (RuntimeError, "loop in go_wrong_slowly"),
    "endless helper": (RuntimeError, "loop in count_up"),
    "huge range": (RuntimeError, "loop in go_wrong_slowly"),
}
ELSEWHERE = {
    "in reset": (INDEX, "out of range"),
    "no spawn point": (VALUE, "No spawn point is free"),
    "bot's action too high": (VALUE, "action that the game lacks"),
    "bot undecided": (VALUE, "UNDECIDED"),
    "in a mask": (INDEX, "out of range"),
    "past a reading": (INDEX, "out of range"),
    "nan reading": (VALUE, "must be a number"),
    "in the state": (INDEX, "out of range"),
}
ON_GRID = IN_RULES | ENDLESS | ELSEWHERE
ON_PLANE = {
    "nan velocity": (VALUE, "vx must be finite"),
    "far away": (VALUE, "px must be finite, and within"),
    "nan time": (VALUE, "cannot become an int"),
    "huge speed": (VALUE, "so far at once"),
    "no room": (VALUE, "no room"),
    "negative radius": (VALUE, "radius"),
    "long ray": (VALUE, "unit vector"),
    "lane": (INDEX, "lanes are 0 to 15"),
    "missing prop": (INDEX, "out of range"),
    "missing control": (INDEX, "out of range"),
    "nan control": (VALUE, "controls must be finite"),
}

COIN, KEY = 3, 4
PRIZES, TABLE = (1, 2, 3), np.arange(6).reshape(2, 3)
Action = IntEnum("Action", ["DOWN", "LEFT", "UP", "RIGHT"], start=0)


@dataclass(frozen=True, kw_only=True)
class Options(engine.GridOptions):
    num_agents: engine.AgentCount = 3
    max_cycles: engine.StepLimit = 20
    mistake: Literal[("none", *ON_GRID)] = "none"


class Player(engine.Carrier):
    coins: int
    level: Small
    lives: Byte
    hoard: Wide


class Room(engine.GridWorld):
    options: Options
    agents: Span[Player]
    visits: Span[Byte]
    bag: IntList


@kernel
def reset(w):
    for agent in w.agents:
        engine.spawn(w, agent)
    if w.options.mistake == "in reset":
        w.agents[len(w.agents)].coins = 1  # in reset
    elif w.options.mistake == "no spawn point":
        w.spawns.clear()
        engine.remove(w, w.agents[0])
        engine.spawn(w, w.agents[0])  # no spawn point


@kernel
def step(w):  # filled margin
    for agent in w.agents:
        agent.target = engine.neighbour(w, agent.cell, agent.action)
        agent.reward += engine.reachable(w, agent, agent.cell)[1] % 5
        # These pass through wrong values, and are right.
        agent.facing += 5
        agent.facing %= 4
        w.ground[agent.cell] = 99
        w.ground[agent.cell] = engine.FLOOR
        agent.hoard = (agent.hoard + 1) * 6364136223846793005 & 0xFFFFFFFF
        agent.coins = 4 / 2 * PRIZES[-1] + TABLE[agent.index & 1, -3] * TABLE[-1, -1] % 5
    engine.remove(w, w.agents[1])
    w.agents[1].target = engine.neighbour(w, w.agents[1].cell, engine.UP)
    engine.move_together(w)
    engine.place(w, w.agents[1], engine.pick(w, w.cells, engine.is_free))
    if w.time == 1:
        go_wrong(w, w.agents[0], w.time - 1)
        go_wrong_slowly(w, w.agents[0])
    w.agents[1].facing = engine.UP
    w.ground[w.agents[1].cell] = COIN


@kernel
def go_wrong(w, agent, zero):
    """`zero` is one that the compiler cannot know."""
    mistake, nan = w.options.mistake, math.inf * zero
    if mistake == "span by cell":
        w.visits[engine.cell_at(w, w.height - 2, 1)] += 1  # span by cell
    elif mistake == "agent before the first":
        agent.reward += w.agents[zero - 1].coins  # agent before the first
    elif mistake == "nobody":
        w.agents[engine.occupant(w, engine.cell_at(w, 0, 0))].coins = 1  # nobody
    elif mistake == "past a list's end":
        agent.reward += w.bag[0]  # past a list's end
    elif mistake == "full list":
        for cell in w.cells:
            w.bag.append(cell)  # full list
    elif mistake == "past a tuple":
        agent.reward += PRIZES[zero + 3]  # past a tuple
    elif mistake == "before a tuple":
        agent.reward += PRIZES[zero - 1]  # before a tuple
    elif mistake == "past an array":
        agent.reward += TABLE[zero + 2][0]  # past an array
    elif mistake == "constant past an array":
        agent.reward += TABLE[zero, 3] + TABLE[2, 0]  # constant past an array
    elif mistake == "before an array's row":
        agent.reward += TABLE[1, zero - 1]  # before an array's row
    elif mistake == "negative part":
        engine.fill(engine.part(w.visits, 5, zero - 2), 1)  # negative part
    elif mistake == "question far off the map":
        agent.reward += engine.is_wall(w, agent.cell - 10**9)  # question far off the map
    elif mistake == "in a helper":
        agent.reward += prize(zero + 7)
    elif mistake == "in a callback":
        engine.pick(w, w.cells, was_visited)
    elif mistake == "in a lambda":
        engine.pick(
            w,
            w.cells,
            lambda w, cell: w.visits[-cell] > 0,  # in a lambda
        )
    elif mistake == "row for column":
        agent.target = engine.cell_at(w, w.width - 1, 1)  # row for column
    elif mistake == "direction":
        engine.move(w, agent, zero + 4)  # direction
    elif mistake == "step undecided":
        agent.action = engine.step_action(agent, zero - 1)  # step undecided
    elif mistake == "move from off the board":
        engine.remove(w, agent)
        engine.move(w, agent, engine.DOWN)  # move from off the board
    elif mistake == "ground at nowhere":
        w.ground[engine.pick(w, w.bag, engine.is_free)] = COIN  # ground at nowhere
    elif mistake == "filled margin":
        engine.fill(w.ground, engine.FLOOR)
    elif mistake == "shared span":
        w.cells[0] = 1  # shared span
    elif mistake == "unshaped reward":
        agent.unshaped_reward = 7.0  # unshaped reward
    elif mistake == "floor division":
        agent.coins = 10 // zero  # floor division
    elif mistake == "remainder":
        agent.coins = 10 % zero  # remainder
    elif mistake == "true division":
        agent.reward = min(1.0 / zero, 1)  # true division
    elif mistake == "root":
        agent.reward = max(0, math.sqrt(zero - 1))  # root
    elif mistake == "logarithm":
        agent.reward = max(0, math.log(zero))  # logarithm
    elif mistake == "root as a power":
        agent.reward = max(0, (zero - 1) ** 0.5)  # root as a power
    elif mistake == "huge power":
        agent.reward = min(1, 10.0 ** (zero + 400))  # huge power
    elif mistake == "root in NumPy":
        agent.reward = max(0, np.sqrt(zero - 1.0))  # root in NumPy
    elif mistake == "int of inf":
        agent.hoard = int(math.inf + zero)  # int of inf
    elif mistake == "shift":
        agent.reward = 1 << zero - 1  # shift
    elif mistake == "negative power":
        agent.reward = 2 ** (zero - 1)  # negative power
    elif mistake == "int field":
        agent.coins = 2**31 - 1
        agent.coins += 1  # int field
    elif mistake == "small field":
        agent.level = -(2**15)
        agent.level -= 1  # small field
    elif mistake == "byte field":
        agent.lives -= 1  # byte field
    elif mistake == "wide field":
        agent.hoard = 2**62
        agent.hoard = 1 + agent.hoard * 4  # wide field
    elif mistake == "byte item":
        w.visits[0] = 255
        w.visits[0] += 1  # byte item
    elif mistake == "byte fill":
        engine.fill(w.visits, zero - 1)  # byte fill
    elif mistake == "fraction":
        agent.coins /= 4  # fraction
    elif mistake == "fraction in a list":
        w.bag.append(0.5)  # fraction in a list
    elif mistake == "infinite reward":
        agent.reward -= math.inf  # infinite reward
    elif mistake == "nan reward":
        agent.reward += nan  # nan reward
    elif mistake == "reward beyond float32":
        agent.reward = 1e39  # reward beyond float32
    elif mistake == "unset variable":
        for other in w.agents:
            if other.coins > 100:
                richest = other
        richest.reward += 1  # unset variable
    elif mistake == "none for an agent":
        (agent if zero else None).reward = 1  # none for an agent
    elif mistake == "place on a wall":
        engine.place(w, agent, engine.cell_at(w, 0, 0))  # place on a wall
    elif mistake == "place on an agent":
        engine.place(w, agent, w.agents[1].cell)  # place on an agent
    elif mistake == "place off the map":
        engine.place(w, agent, agent.cell + 10**8)  # place off the map
    elif mistake == "place at nowhere":
        engine.place(w, agent, engine.NOWHERE)  # place at nowhere
    elif mistake == "walk off the map":
        agent.cell += 10**9  # walk off the map
    elif mistake == "facing":
        agent.facing = zero - 2  # facing
    elif mistake == "kind of ground":
        w.ground[agent.cell] = 100  # kind of ground
    elif mistake == "kind of mark":
        engine.cast_beam(w, engine.pick(w, w.cells, engine.is_free), 0, 1, 5, 1)  # kind of mark
    elif mistake == "load":
        agent.holding = COIN  # load
    elif mistake == "empty choice":
        agent.reward = engine.below(w, len(w.bag))  # empty choice
    elif mistake == "fraction of a choice":
        engine.below(w, zero + 2.5)  # fraction of a choice
    elif mistake == "nan chance":
        agent.reward = engine.chance(w, nan)  # nan chance
    elif mistake == "own error":
        raise KeyError("no key")  # own error
    elif mistake == "assertion":
        assert agent.coins > 100, "too poor"  # assertion
    elif mistake == "in a search":
        engine.way_to(w, agent, is_rich)


@kernel
def go_wrong_slowly(w, agent):
    mistake = w.options.mistake
    if mistake == "while true":
        while True:  # while true
            agent.reward += 1
    elif mistake == "endless searching":
        while len(engine.reachable(w, agent, agent.cell)) > 0:  # endless searching
            agent.reward += count_up(2)
    elif mistake == "endless helper":
        for other in w.agents:
            other.reward += count_up(3)
    elif mistake == "huge range":
        for _ in range(10**15):  # huge range
            agent.reward += 1


@kernel
def count_up(goal):
    count = 0
    while count != goal:  # endless helper
        count = (count + 2) % 1000
    return count


@kernel
def prize(rank):
    return PRIZES[rank]  # in a helper


@kernel
def was_visited(w, cell):
    return w.visits[cell + 1000] > 0  # in a callback


@kernel
def is_rich(w, agent, cell):
    return agent.coins // agent.lives > 1  # in a search


@kernel
def never(w, agent, cell):
    return False


def bot(w, agent):
    agent.action = engine.UNDECIDED  # for now
    agent.action = engine.below(w, 4)
    if w.options.mistake == "bot's action too high":
        agent.action = 4  # bot's action too high
    if w.options.mistake == "bot undecided":
        agent.action = engine.way_to(w, agent, never)  # bot undecided


def is_futile(w, agent, action):
    return w.options.mistake == "in a mask" and PRIZES[action] == 1  # in a mask


def vector(w, agent, out):
    engine.write_pose(w, agent, out)
    if w.options.mistake == "past a reading":
        out[len(out)] = 1  # past a reading
    elif w.options.mistake == "nan reading":
        out[0] = math.inf * w.time  # nan reading


def write_state(w, out):
    out[2 if w.options.mistake == "in the state" else 0] = w.time  # in the state


class Sized(engine.GridGame):
    def setup(self, options):
        height, width = self.overhead_shape(options)
        return super().setup(options) | {"visits": height * width, "bag": 2}

    def state_sensor(self, options):
        return engine.StateSensor(spaces.Box(0, 99, (2,), np.float32), write_state)


GRID = Sized(
    name="student",
    options=Options,
    world=Room,
    actions=Action,
    reset=reset,
    step=step,
    vector=vector,
    is_futile=is_futile,
    bots={"bot": bot},
    observation={"view": Camera(2, 2, 2), "self": Vector(), "action_mask": ActionMask()},
    maps={"room": ["#########", "#P..P...#", "#.......#", "#...P..P#", "#########"]},
    look=engine.Look(
        kinds=(
            *engine.basic_kinds(),
            engine.Kind("coin", (200, 160, 0), "dot", "c"),
            engine.Kind("key", (90, 40, 0), "dot", "k", carried=True),
        )
    ),
)


@dataclass(frozen=True, kw_only=True)
class YardOptions(plane.PlaneOptions):
    num_agents: engine.AgentCount = 3
    map: engine.Fixed[str] = "yard"
    max_cycles: engine.StepLimit = 20
    mistake: Literal[("none", *ON_PLANE)] = "none"


class Yard(plane.PlaneWorld):
    options: YardOptions


def scatter(w):
    for disc in w.agents:
        plane.spawn(w, disc, 0.3)


def roll(w):
    mistake, disc = w.options.mistake, w.agents[0]
    disc.vx, nan = disc.controls[0], math.inf * (w.time - w.time)
    w.agents[2].reward = w.agents[2].controls[0]
    plane.advance(w, disc, w.options.dt)
    if mistake == "nan velocity":
        disc.vx = nan  # nan velocity
    elif mistake == "far away":
        disc.px = -1e20  # far away
    elif mistake == "nan time":
        plane.advance(w, disc, nan)  # nan time
    elif mistake == "huge speed":
        disc.vx = 1e15
        plane.advance(w, disc, w.options.dt)  # huge speed
    elif mistake == "no room":
        disc.on_board, disc.radius = False, 0
        plane.spawn(w, disc, 7.9)  # no room
    elif mistake == "negative radius":
        disc.on_board, disc.radius = False, 0
        plane.spawn(w, disc, -1.0)  # negative radius
    elif mistake == "long ray":
        disc.reward = plane.cast_ray(w, disc, 3.0, 4.0, 1.0)[0]  # long ray
    elif mistake == "lane":
        plane.aim_fan(w, 16, 1.0, 0.0)  # lane
    elif mistake == "missing prop":
        w.props[0].vx = 1  # missing prop
    elif mistake == "missing control":
        disc.vy = disc.controls[1]  # missing control


def steer(w, agent):
    agent.controls[0] = math.nan if w.options.mistake == "nan control" else 5  # nan control


PLANE = plane.PlaneGame(
    name="student_plane",
    options=YardOptions,
    world=Yard,
    actions=engine.Controls(speed=(-1, 1)),
    reset=scatter,
    step=roll,
    observation=Vector(),
    maps={"yard": ["####", "#..#", "#..#", "####"]},
    bots={"bot": steer},
)
student_v0, student_plane_v0 = register(GRID), register(PLANE)
