"""Tag: two chasers try to touch a quicker runner, in a yard with walls."""

import math
from dataclasses import dataclass

import pz_gridworlds
from pz_gridworlds import Rays, Role, Vector, engine
from pz_gridworlds.engine import Event, Fixed, PerAgent, Span, kernel, plane

CHASERS, RUNNERS = 0, 1  # teams
ROLES = (Role("chaser", 2, team=CHASERS), Role("runner", team=RUNNERS, speed=4.0, radius=0.3))
YARD = [
    "################",
    "#..............#",
    "#..............#",
    "#...##.....#...#",
    "#...##.....#...#",
    "#..........#...#",
    "#..............#",
    "#..............#",
    "#..............#",
    "#..............#",
    "#...#..........#",
    "#...#.....##...#",
    "#...#.....##...#",
    "#..............#",
    "#..............#",
    "################",
]


@dataclass(frozen=True, kw_only=True)
class Options(plane.PlaneOptions):
    roles: Fixed[tuple[Role, ...]] = ROLES
    map: Fixed[str] = "yard"
    max_cycles: engine.StepLimit = 200
    speed: PerAgent[plane.Positive] = 3.0
    radius: PerAgent[plane.Positive] = 0.45


class Player(plane.PlaneAgent):
    options: Options
    tagged: Event[bool]


class Yard(plane.PlaneWorld):
    options: Options
    agents: Span[Player]


@kernel
def reset(w: Yard) -> None:
    for player in w.agents:
        plane.spawn(w, player, player.options.radius)


@kernel
def step(w: Yard) -> None:
    for player in w.agents:
        player.heading = plane.wrap(player.heading + 0.5 * player.controls[0])
        speed = player.controls[1] * player.options.speed
        player.vx, player.vy = speed * math.cos(player.heading), speed * math.sin(player.heading)
        plane.advance(w, player, w.options.dt)

    for runner in w.agents:
        if runner.team == RUNNERS and plane.gap(runner, nearest_rival(w, runner)) <= 0:
            runner.tagged = True
            for player in w.agents:
                player.reward += 1 if player.team == CHASERS else -1
            runner.on_board = False  # so it starts again, somewhere else
            plane.spawn(w, runner, runner.options.radius)


@kernel
def nearest_rival(w: Yard, player: Player) -> Player:
    nearest, least = player, math.inf
    for other in w.agents:
        if other.team != player.team and plane.gap(player, other) < least:
            nearest, least = other, plane.gap(player, other)
    return nearest


@kernel
def eager(w: Yard, player: Player) -> None:
    """Heads for the nearest rival, or away from it, and turns left where a wall is close."""
    x, y = plane.direction_to(player, nearest_rival(w, player))
    away = -1 if player.team == RUNNERS else 1
    ahead, left = plane.ahead_and_left(player, away * x, away * y)
    cos, sin = math.cos(player.heading), math.sin(player.heading)
    is_blocked = plane.cast_ray(w, player, cos, sin, 1.2)[1] == plane.HIT_WALL
    player.controls[0] = 1 if is_blocked else min(max(2 * math.atan2(left, ahead), -1), 1)
    player.controls[1] = 1


TAG = plane.PlaneGame(
    name="tag",
    summary="Two chasers try to touch a quicker runner.",
    options=Options,
    world=Yard,
    actions=engine.Controls(turn=(-1, 1), speed=(0, 1)),
    reset=reset,
    step=step,
    observation={"rays": Rays(32, max_range=12), "self": Vector()},
    maps={"yard": YARD},
    bots={"eager": eager},
    control_keys={"up": (0, 1), "left": (1, 0), "right": (-1, 0)},
    measures=engine.Competition(events=["tagged"]),
    scenarios={"flee_v0": engine.Scenario("The runner", ["eager", "eager", engine.FOCAL])},
)
tag_v0 = pz_gridworlds.register(TAG)
