"""The rules of snake, for one world."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

from pz_gridworlds.engine import (
    DOWN,
    FLOOR,
    MAX_MAP_SIDE,
    NOWHERE,
    RIGHT,
    UNDECIDED,
    UP,
    AgentCount,
    Byte,
    Constant,
    Event,
    Fixed,
    GridAgent,
    GridOptions,
    GridWorld,
    Info,
    Kept,
    PerAgent,
    PerStep,
    Probability,
    Range,
    Small,
    Span,
    StepLimit,
    below,
    body_kind,
    chance,
    failures,
    is_free,
    is_given,
    kernel,
    neighbour,
    occupant,
    pick,
    redraw_colour,
    setting,
    terminate,
    turned,
)

FOOD = 3
HEAD, BOOSTING = 1, 2  # added to a body's kind
_RANDOM_LAYOUTS = 20


class Action(IntEnum):
    DOWN = 0
    LEFT = 1
    UP = 2
    RIGHT = 3
    BOOST_DOWN = 4
    BOOST_LEFT = 5
    BOOST_UP = 6
    BOOST_RIGHT = 7


@dataclass(frozen=True, kw_only=True)
class SnakeOptions(GridOptions):
    """The options of snake."""

    num_agents: AgentCount = 4
    max_cycles: StepLimit = 5000
    height: Fixed[Annotated[int, Range(5, MAX_MAP_SIDE)]] = setting(
        25, "The board's rows, with the wall"
    )
    width: Fixed[Annotated[int, Range(5, MAX_MAP_SIDE)]] = setting(
        25, "The board's columns, with the wall"
    )
    initial_snake_length: Annotated[int, Range(3, 3)] = setting(
        3, "The length at hatching, which can only be 3"
    )
    boost: PerAgent[Fixed[bool]] = setting(
        True, "Whether there are four more actions, which move twice"
    )
    boost_min_length: PerAgent[Annotated[int, Range(4, MAX_MAP_SIDE**2)]] = setting(
        4, "The length that a snake needs to boost"
    )
    boost_cost_prob: PerAgent[Probability] = setting(
        0.25, "The chance that a boost costs a segment"
    )
    food_on_death_prob: PerAgent[Probability] = setting(
        0.33, "The chance that a cell of a dead snake becomes food"
    )
    food_mode: Literal["random_rate", "only_one"] = setting(
        "random_rate", "Whether food appears at a `random_rate`, or there is `only_one` pellet"
    )
    food_rate: Probability = setting(0.00025, "The chance of new food, for each free cell and step")
    food_cap_per_agent: Annotated[int, Range(0, MAX_MAP_SIDE**2)] = setting(
        8, "No food appears at random once there is this much for each agent"
    )
    respawn_mode: Literal["any", "all"] = setting(
        "any", "With `any`, dead snakes hatch again. With `all`, a death terminates"
    )
    reward_on_food: PerAgent[float] = setting(1.0, "The reward for a pellet")
    reward_on_boost_cost: PerAgent[float] = setting(
        -1.0, "The reward for a segment that a boost has cost"
    )
    reward_on_death: PerAgent[float] = setting(-1.0, "The reward for dying")


class Snake(GridAgent, managed=True):
    """`cell` is the head."""

    options: SnakeOptions
    tail: int
    length: Info[int]
    glowing: bool  # drawn as boosting
    scripted: bool  # the scene has placed it, or declared it dead
    food_eaten: Event[Small]
    boosted: Event[bool]
    wall_collision: Event[bool]
    snake_collision: Event[bool]
    moving: PerStep[bool]


class SnakeWorld(GridWorld, managed=True):
    options: SnakeOptions
    agents: Span[Snake]
    links: Span[Byte]  # at each segment, the direction of the next one towards the head
    food_count: int
    map_varies: Constant[bool]
    has_started: Kept[bool]


@kernel
def step(w: SnakeWorld) -> None:
    anyone_boosts = False
    for snake in w.agents:
        if snake.on_board:
            steer(w, snake)
            anyone_boosts |= snake.boosted
    for phase in range(0 if anyone_boosts else 1, 2):
        advance(w, phase == 0)
    add_food(w)
    end_or_respawn(w, True)


@kernel
def steer(w: SnakeWorld, snake: Snake) -> None:
    direction = snake.action & 3
    snake.facing = snake.facing if direction == turned(snake.facing, 2) else direction
    long_enough = snake.length >= snake.options.boost_min_length
    snake.boosted = (snake.action >= Action.BOOST_DOWN) & long_enough
    if snake.boosted != snake.glowing:
        snake.glowing = snake.boosted
        repaint(w, snake)


@kernel
def advance(w: SnakeWorld, boost_phase: bool) -> None:
    """One phase: all movers go one cell, at the same moment."""
    for snake in w.agents:
        snake.moving = snake.on_board & (snake.boosted | (not boost_phase))
        if snake.moving:
            snake.target = neighbour(w, snake.cell, snake.facing)
            if w.ground[snake.target] == FOOD:
                snake.food_eaten += 1
                snake.reward += snake.options.reward_on_food
            else:
                drop_tail(w, snake)

    for snake in w.agents:
        if snake.moving:
            move_head(w, snake)

    for snake in w.agents:
        if snake.moving:
            if boost_phase and chance(w, snake.options.boost_cost_prob):
                put_food(w, drop_tail(w, snake))
                snake.reward += snake.options.reward_on_boost_cost
            if snake.wall_collision | snake.snake_collision:
                snake.reward += snake.options.reward_on_death
                remove_body(w, snake, snake.options.food_on_death_prob)
                redraw_colour(w, snake)


@kernel
def move_head(w: SnakeWorld, snake: Snake) -> None:
    """A head that hits something is not written, so each cell keeps one owner."""
    if w.ground[snake.target] == FOOD:
        w.ground[snake.target] = FLOOR
        w.food_count -= 1
    if w.ground[snake.target] != FLOOR:
        snake.wall_collision = True
    elif w.bodies[snake.target]:
        snake.snake_collision = True
        other = w.agents[occupant(w, snake.target)]
        if other.moving and other.cell == other.target == snake.target:
            other.snake_collision = True  # it got there in this same phase
    else:
        grow(w, snake, snake.facing)


@kernel
def add_food(w: SnakeWorld) -> None:
    if w.options.food_mode == "only_one":
        if w.food_count == 0:
            put_food(w, pick(w, w.cells, is_free))
    elif w.food_count < w.options.food_cap_per_agent * len(w.agents):
        index = failures(w, w.options.food_rate)
        while index < len(w.cells):
            if is_free(w, w.cells[index]):
                put_food(w, w.cells[index])
            index += 1 + failures(w, w.options.food_rate)


@kernel
def end_or_respawn(w: SnakeWorld, may_respawn: bool) -> None:
    living = 0
    for snake in w.agents:
        living += snake.on_board
    if living == len(w.agents):
        return
    for snake in w.agents:
        if not snake.on_board and not snake.finished:
            if living == 0 or w.options.respawn_mode == "all":
                terminate(snake)
            elif may_respawn:
                hatch(w, snake, pick(w, w.cells, has_room))
                return


@kernel
def reset(w: SnakeWorld) -> None:
    """On a board too crowded for random places, the snakes are packed in rows.

    A board too small even for that is refused at once. But a restart must not fail, nor
    must a draw of the map, so there they squeeze in wherever they can lie straight.
    """
    layouts = 0
    while not place_snakes(w, layouts == _RANDOM_LAYOUTS):
        for snake in w.agents:
            if snake.on_board and not snake.scripted:
                remove_body(w, snake, 0.0)
        layouts += 1
        if layouts > _RANDOM_LAYOUTS:
            if (w.has_started or w.map_varies) and squeeze_in(w):
                break
            raise ValueError("The board has no room for so many snakes: lower num_agents")
    w.has_started = True
    if is_given(w, FOOD):
        for cell in w.cells:
            w.food_count += w.ground[cell] == FOOD
    else:
        put_food(w, pick(w, w.cells, is_free))
    end_or_respawn(w, False)


@kernel
def place_snakes(w: SnakeWorld, packed: bool) -> bool:
    for snake in w.agents:
        if not snake.scripted:
            centre = pick(w, w.cells, has_room)
            if packed:
                snake.facing = UP
                for cell in w.cells:
                    if cell < centre and has_room(w, cell):
                        centre = cell
            if not hatch(w, snake, centre):
                return False
    return True


@kernel
def squeeze_in(w: SnakeWorld) -> bool:
    """Along the rows, and then down the columns."""
    for snake in w.agents:
        for facing in (RIGHT, DOWN):
            for cell in w.cells:
                ahead, behind = cell + w.steps[facing], cell - w.steps[facing]
                fits = is_free(w, cell) and is_free(w, ahead) and is_free(w, behind)
                if fits and not (snake.scripted or snake.on_board):
                    snake.facing = facing
                    hatch(w, snake, cell)
        if not (snake.scripted or snake.on_board):
            return False
    return True


@kernel
def has_room(w: SnakeWorld, centre: int) -> bool:
    for middle in (centre - w.stride, centre, centre + w.stride):
        for cell in range(middle - 1, middle + 2):
            if not is_free(w, cell):
                return False
    return True


@kernel
def hatch(w: SnakeWorld, snake: Snake, centre: int) -> bool:
    if centre == NOWHERE:
        return False
    if snake.facing == UNDECIDED:
        snake.facing = below(w, 4)
    start_body(w, snake, neighbour(w, centre, turned(snake.facing, 2)))
    for _ in range(w.options.initial_snake_length - 1):
        grow(w, snake, snake.facing)
    return True


@kernel
def start_body(w: SnakeWorld, snake: Snake, tail: int) -> None:
    snake.cell = snake.tail = tail
    snake.length = 1
    snake.on_board = True


@kernel
def grow(w: SnakeWorld, snake: Snake, direction: int) -> None:
    kind = body_kind(w, snake) + BOOSTING * snake.glowing
    w.links[snake.cell] = direction
    w.bodies[snake.cell] = kind
    snake.cell = neighbour(w, snake.cell, direction)
    w.bodies[snake.cell] = kind + HEAD
    snake.length += 1


@kernel
def drop_tail(w: SnakeWorld, snake: Snake) -> int:
    cell = snake.tail
    w.bodies[cell] = 0
    snake.tail = neighbour(w, cell, w.links[cell])
    snake.length -= 1
    return cell


@kernel
def repaint(w: SnakeWorld, snake: Snake) -> None:
    cell = snake.tail
    for _ in range(snake.length):
        w.bodies[cell] += BOOSTING if snake.glowing else -BOOSTING
        cell = neighbour(w, cell, w.links[cell])


@kernel
def remove_body(w: SnakeWorld, snake: Snake, food_probability: float) -> None:
    while snake.length:
        cell = drop_tail(w, snake)
        if chance(w, food_probability):
            put_food(w, cell)
    snake.cell = NOWHERE
    snake.facing = UNDECIDED
    snake.on_board = snake.glowing = snake.moving = False


@kernel
def put_food(w: SnakeWorld, cell: int) -> None:
    if cell != NOWHERE:
        w.ground[cell] = FOOD
        w.food_count += 1


def body_cells(w: SnakeWorld, snake: Snake) -> list[int]:
    """From the head back. For Python, outside the step."""
    cells, cell = [], snake.tail
    for _ in range(snake.length):
        cells.append(cell)
        cell = neighbour(w, cell, w.links[cell])
    return cells[::-1]


@kernel
def is_futile(w: SnakeWorld, snake: Snake, action: int) -> bool:
    """Reversing, and boosting ahead or back for a snake that is too short to boost.

    Each of those goes straight on, which is how a snake waits.
    """
    if action >= Action.BOOST_DOWN and snake.length >= snake.options.boost_min_length:
        return False
    return action != snake.facing and action & 1 == snake.facing & 1
