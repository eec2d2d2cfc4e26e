"""The parts of snake, gathered into one game."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

from pz_gridworlds.engine import (
    DIRECTIONS,
    POSE_NUMBERS,
    UNDECIDED,
    Block,
    Camera,
    Chain,
    Choices,
    GridGame,
    Guide,
    Kind,
    Legend,
    Look,
    Maze,
    Numbers,
    Pool,
    Pose,
    Scene,
    basic_kinds,
    checks,
    kernel,
    load_facing,
    row_col,
    scenery,
    turned,
    vacant_cell,
    write_pose,
)

from . import bots, rules
from .briefing import BRIEFING
from .evaluation import MEASURES, SCENARIOS
from .invariants import INVARIANTS
from .maps import MAPS
from .rules import FOOD, Action, Snake, SnakeOptions, SnakeWorld


@kernel
def vector(w: SnakeWorld, snake: Snake, out: Numbers) -> None:
    write_pose(w, snake, out)
    out[POSE_NUMBERS] = snake.length / len(w.cells)
    out[POSE_NUMBERS + 1] = 1.0 if snake.length >= snake.options.boost_min_length else 0.0


def _straight_places(rows: Sequence[str]) -> int:
    filled = [re.sub("[.P]{3}", "sss", row) for row in rows]
    columns = " ".join(map("".join, zip(*filled, strict=True)))
    return "".join(filled).count("sss") + len(re.findall("[.P]{3}", columns))


class SnakeGame(GridGame):
    uses_spawn_points = False
    scenes_show_endings = True
    interface_options = (*GridGame.interface_options, "boost")
    overruled_options: ClassVar = {"map": ("height", "width")}

    def make_options(self, preset: str | None = None, **keywords: Any) -> Any:
        options = super().make_options(preset, **keywords)
        size = dict(zip(("height", "width"), self.overhead_shape(options), strict=True))
        for name, value in size.items():
            if keywords.get(name, value) != value:
                raise ValueError(f"{name} is {keywords[name]}, but the map's is {value}")
        if isinstance(options.map, Maze | Pool):
            room = self._sure_room(options)
            if options.num_agents > room:
                raise ValueError(
                    f"Some of these maps may have no room for more than {room} snakes. "
                    "Use larger ones, or lower num_agents."
                )
        floor = sum(map("".join(self.map_rows(options)[0]).count, ".P"))
        if options.num_agents * options.initial_snake_length > floor:
            raise ValueError(f"{options.num_agents} snakes do not fit on {floor} cells of floor")
        return dataclasses.replace(options, **size)

    def _sure_room(self, options: SnakeOptions) -> int:
        """How many snakes `squeeze_in` can place, whichever map is drawn."""
        room = min(map(_straight_places, self.map_rows(options)))
        maze = options.map
        if not isinstance(maze, Maze):
            return room
        # A wall spoils one place at most. And straight places link all the cells with two
        # odd coordinates in a tree, of whose links a snake spoils seven at most.
        links = ((maze.height - 1) // 2) * ((maze.width - 1) // 2) - 1
        in_rows = (maze.height - 2) * ((maze.width - 2) // 3)
        return max(in_rows - maze.most_walls if maze.most_walls else room, -(-links // 7))

    def default_map(self, options: SnakeOptions) -> Any:
        return self.empty_room(options.height, options.width)

    def setup(self, options: SnakeOptions) -> dict[str, Any]:
        setup = super().setup(options)
        return setup | {
            "links": setup["ground"],
            "map_varies": isinstance(options.map, Maze | Pool),
        }

    def action_set(self, options: SnakeOptions) -> Choices:
        return Choices([a for a in self.all_actions if options.boost or "BOOST" not in a.name])

    def figure(self, w: SnakeWorld, snake: Snake) -> Chain:
        cells = [list(row_col(w, cell)) for cell in rules.body_cells(w, snake)]
        return Chain(cells, snake.facing, snake.glowing)

    def agent_scene(self, w: SnakeWorld, snake: Snake) -> Scene:
        facing = DIRECTIONS[snake.facing] if snake.on_board else None
        return {"body": self.figure(w, snake).cells, "facing": facing, "boosting": snake.glowing}

    def load_agent(self, w: SnakeWorld, snake: Snake, entry: Mapping[str, Any], name: str) -> None:
        checks.mapping(name, entry, ["body", "facing", "boosting"])
        load_facing(snake, entry, name)
        boosting = checks.truth(f"boosting of {name}", entry.get("boosting", False))
        snake.scripted = "body" in entry
        body = checks.sequence(f"The body of {name}", entry.get("body", ()))
        if not body:
            return
        if len(body) < w.options.initial_snake_length:
            raise ValueError(f"The body of {name} has {len(body)} cells; a snake has 3 or more")
        snake.glowing = boosting
        cells = [vacant_cell(w, position, name) for position in body][::-1]
        if len(set(cells)) < len(cells) or any(w.ground[cell] == FOOD for cell in cells):
            raise ValueError(f"The body of {name} crosses itself or lies on food")
        rules.start_body(w, snake, cells[0])
        steps = list(w.steps)
        for before, cell in pairwise(cells):
            if cell - before not in steps:
                raise ValueError(f"The body of {name} has a gap at {list(row_col(w, cell))}")
            rules.grow(w, snake, steps.index(cell - before))
        heading = w.links[cells[-2]]
        if snake.facing == turned(heading, 2):
            raise ValueError(f"{name} faces its own neck")
        if snake.facing == UNDECIDED:
            snake.facing = heading


GAME = SnakeGame(
    name="snake",
    summary="Eat, grow, boost, and make the others crash.",
    options=SnakeOptions,
    world=SnakeWorld,
    actions=Action,
    reset=rules.reset,
    step=rules.step,
    is_futile=rules.is_futile,
    observation=Camera(5, 5, 5, rotate=False),
    vector=vector,
    extra_numbers=2,
    legend=Legend(wall="*", walled=True),
    maps=MAPS,
    look=Look(
        kinds=(
            *basic_kinds(floor=(Block((214, 232, 168)),), wall=scenery.bricks((96, 132, 72))),
            Kind(
                "food",
                (0, 158, 115),
                "dot",
                "o",
                scene_key="food",
                managed=True,
                drawing=scenery.apple((226, 60, 50)),
            ),
        ),
        poses=(
            Pose("body", 0.25),
            Pose("head", -0.25),
            Pose("boosting body", 0.55),
            Pose("boosting head", 0.0),
        ),
    ),
    bots={"seeker": bots.seeker, "forager": bots.forager, "circler": bots.circler},
    idle_bot=bots.idle,
    invariants=INVARIANTS,
    keys={
        **{direction: direction for direction in DIRECTIONS},
        **{f"fire+{direction}": f"boost_{direction}" for direction in DIRECTIONS},
    },
    guide=Guide(
        aim="Eat to grow. Do not hit a wall or a snake, and make the others crash into you.",
        meanings={"food": "food"},
        captions={"wall_collision": "Crash!", "snake_collision": "Crash!"},
        briefing=BRIEFING,
    ),
    measures=MEASURES,
    scenarios=SCENARIOS,
    recipe={"worlds": 128, "epochs": 1, "learning_rate": 0.002, "hidden": 64},
    training_options={"colour_mode": "relative"},
    trained=Path(__file__).with_name("trained.safetensors"),
)
