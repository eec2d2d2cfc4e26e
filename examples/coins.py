"""Coins: any coin pays 1, but taking the other player's colour costs that player 2."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import pz_gridworlds
from pz_gridworlds import engine
from pz_gridworlds.engine import Event, Fixed, Kind, Probability, Range, Span, kernel

COIN = 3  # the kind of player 0's coins; player 1's is the next
Action = IntEnum("Action", ["DOWN", "LEFT", "UP", "RIGHT"], start=0)


@dataclass(frozen=True, kw_only=True)
class Options(engine.GridOptions):
    num_agents: Fixed[Annotated[int, Range(2, 2)]] = 2
    max_cycles: engine.StepLimit = 100
    coin_prob: Probability = 0.2
    theft_cost: float = 2.0


class Player(engine.GridAgent):
    stole: Event[bool]  # cleared before each step, and reported in its infos


class World(engine.GridWorld):
    options: Options
    agents: Span[Player]


@kernel
def reset(w: World) -> None:
    for player in w.agents:
        engine.spawn(w, player)


@kernel
def step(w: World) -> None:
    for player in w.agents:
        player.facing = player.action
        player.target = engine.neighbour(w, player.cell, player.action)
    engine.move_together(w)

    for player in w.agents:
        if is_coin(w, player, player.cell):
            owner = w.agents[w.ground[player.cell] - COIN]
            w.ground[player.cell] = engine.FLOOR
            player.reward += 1
            if owner is not player:
                player.stole = True
                owner.reward -= w.options.theft_cost

    if engine.chance(w, w.options.coin_prob):
        cell = engine.pick(w, w.cells, engine.is_free)
        if cell != engine.NOWHERE:
            w.ground[cell] = COIN + engine.below(w, 2)


@kernel
def is_coin(w: World, player: Player, cell: int) -> bool:
    return w.ground[cell] >= COIN


@kernel
def greedy(w: World, player: Player) -> None:
    way = engine.way_to(w, player, is_coin)
    player.action = engine.below(w, 4) if way == engine.UNDECIDED else way


def rules(options: Options, seat: int) -> str:  # for language models
    colour, cost = ("blue", "orange")[seat], options.theft_cost
    theft = f"If a player takes the other's coin, its owner loses {cost:g}."
    return f"Coins appear at random. Step onto any to earn 1. Yours are {colour}. {theft}"


COINS = engine.GridGame(
    name="coins",
    summary="Take only your own coins, or everyone's?",
    options=Options,
    world=World,
    actions=Action,
    reset=reset,
    step=step,
    observation=pz_gridworlds.Camera(4, 4, 4, rotate=False),
    maps={"room": ["#######", "#P...P#", "#.....#", "#.....#", "#.....#", "#P...P#", "#######"]},
    look=engine.Look(
        kinds=(
            *engine.basic_kinds(),
            Kind("blue coin", (86, 180, 233), "dot", "b", scene_key="blue_coins"),
            Kind("orange coin", (240, 160, 60), "dot", "o", scene_key="orange_coins"),
        )
    ),
    guide=engine.Guide(briefing=engine.Briefing(rules=rules)),
    bots={"greedy": greedy},
    keys={"up": "up", "down": "down", "left": "left", "right": "right"},
)
coins_v0 = pz_gridworlds.register(COINS)
