"""Snake's bots. They see the whole board."""

from __future__ import annotations

from pz_gridworlds.engine import (
    NOBODY,
    NOWHERE,
    UNDECIDED,
    is_walkable,
    kernel,
    neighbour,
    occupant,
    random,
    room_at,
    turned,
    way_to_kind,
)

from .rules import FOOD, Snake, SnakeWorld


@kernel
def seeker(w: SnakeWorld, snake: Snake) -> None:
    """Heads for the nearest food, but not into a dead end or next to another head."""
    towards_food = way_to_kind(w, snake, FOOD)
    enough_room = snake.length + 2
    best, room, last = -1.0, 0, NOWHERE
    snake.action = snake.facing
    for quarter in range(-1, 2):
        direction = turned(snake.facing, quarter)
        cell = neighbour(w, snake.cell, direction)
        if is_walkable(w, snake, cell):
            # Two cells that a corner joins have the same room, so one search does for both.
            is_joined = last != NOWHERE and is_walkable(w, snake, cell + last - snake.cell)
            room, last = room if is_joined else room_at(w, cell, enough_room), cell
            random(w)  # unused, but the game's episodes depend on each draw
            score = 8.0 * room + random(w)
            score += 0 if _is_contested(w, snake, cell) else 4
            score += 2 if direction == towards_food else 0
            if score > best:
                best, snake.action = score, direction


@kernel
def forager(w: SnakeWorld, snake: Snake) -> None:
    """Takes the shortest way to food, whatever comes after."""
    way = way_to_kind(w, snake, FOOD)
    snake.action = snake.facing if way == UNDECIDED else way


@kernel
def circler(w: SnakeWorld, snake: Snake) -> None:
    """Goes straight on, and turns only to miss what is directly ahead."""
    for quarter in (-1, 1, 0):
        direction = turned(snake.facing, quarter)
        if is_walkable(w, snake, neighbour(w, snake.cell, direction)):
            snake.action = direction


@kernel
def _is_contested(w: SnakeWorld, snake: Snake, cell: int) -> bool:
    for direction in range(4):
        beside = neighbour(w, cell, direction)
        other = occupant(w, beside)
        if other != NOBODY and other != snake.index and w.agents[other].cell == beside:
            return True
    return False


@kernel
def idle(w: SnakeWorld, snake: Snake) -> None:
    """Goes straight on."""
    snake.action = snake.facing
