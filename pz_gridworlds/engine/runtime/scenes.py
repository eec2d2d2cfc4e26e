"""A world as a scene, and back: what the game writes itself, and all that the engine adds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...foundation import checks
from ..definition.game import Game, Scene
from ..definition.options import Options
from .own_fields import add_own_fields, take_own_fields

_ENDINGS = ("terminated", "truncated")


def scene_of(game: Game, options: Options, w: Any) -> Scene:
    scene = game.scene(w, options)
    add_own_fields(w, scene)
    if options.colour_mode == "random":
        scene["colours"] = [agent.colour for agent in w.agents]
    if options.reward_smoothing:
        scene["smoothed_rewards"] = [agent.smoothed_reward for agent in w.agents]
    if not (w.done or game.scenes_show_endings) and any(agent.finished for agent in w.agents):
        scene["endings"] = [_ENDINGS[a.cut_short] if a.finished else None for a in w.agents]
    return scene


def load_scene(
    game: Game, options: Options, w: Any, scene: Any, names: list[str]
) -> Callable[[], None]:
    """Check a scene, and write it into a cleared world.

    Gives what to call after the game's `reset`, which may have written over some of it.
    """
    scene = dict(checks.mapping("A scene", scene))
    if "agents" in scene:
        checks.sequence("The scene's agents", scene["agents"], len(names))
    if "colours" in scene:
        _load_colours(w, checks.sequence("colours", scene.pop("colours"), len(names)))
    if "smoothed_rewards" in scene:
        given = checks.sequence("smoothed_rewards", scene.pop("smoothed_rewards"), len(names))
        for agent, reward in zip(w.agents, given, strict=True):
            agent.smoothed_reward = checks.real_number("A smoothed reward", reward, -1e30, 1e30)
    endings = checks.sequence("endings", scene.pop("endings", [None] * len(names)), len(names))
    for ending in endings:
        if ending is not None:
            checks.one_of("ending", ending, _ENDINGS)
    scene, writes = take_own_fields(w, scene, "the scene", names)
    for write in writes:
        if write.field.form != "list":  # `reset` may fill a list to the brim
            write.apply()
    game.load_scene(w, options, dict(scene), names)

    def finish() -> None:
        for write in writes:
            write.apply()
        for agent, ending in zip(w.agents, endings, strict=True):
            if ending:
                agent.finished, agent.cut_short, agent.alive = True, ending == "truncated", False
        game.finish_scene(w, scene, names)
        game.after_rules(options)(w)

    return finish


def _load_colours(w: Any, given: Any) -> None:
    colours = [checks.whole_number("A colour", c, 0, w.num_colours - 1) for c in given]
    if len(set(colours)) < len(colours):
        raise ValueError("Each agent in a scene needs a colour of its own")
    for agent, colour in zip(w.agents, colours, strict=True):
        agent.colour = colour
