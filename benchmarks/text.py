"""Games as text, on one core: the kitchen's steps a second, and a turn of 20 seats.

The turn's calls go to a mock server on loopback, which takes 0.2 s for each. It needs the extra
`chat`, and runs from the repository's root:

    python -m benchmarks.text
"""

import random
import statistics
import time
from collections.abc import Sequence
from itertools import pairwise, product

from pz_gridworlds import evaluate, kitchen_v0
from pz_gridworlds.text import TextPlayer, chat_model, text_env
from tests.text.endpoint import serving_chat

SECONDS, REPEATS, TURNS = 1.0, 5, 10


def rates(env, replies: Sequence[object]) -> tuple[float, float]:
    """Calls of `step` a second, and the game's steps in them, with random `replies`."""
    chance, calls, steps, start = random.Random(0), 0, 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < SECONDS:
        env.reset(calls)
        while env.agents:
            env.step({agent: chance.choice(replies) for agent in env.agents})
            calls += 1
        steps += env.max_cycles
    return calls / seconds, steps / seconds


def turn_seconds() -> list[float]:
    """From the end of each turn to the end of the next."""
    ends = []
    with serving_chat(lambda _: time.sleep(0.2) or "DO: stay") as server:
        evaluate(
            "harvest",
            TextPlayer(chat_model("mock", server.url)),
            episodes=4,
            max_cycles=TURNS + 1,
            progress=lambda _: ends.append(time.perf_counter()),
        )
    return [later - earlier for earlier, later in pairwise(ends)]


if __name__ == "__main__":
    env = text_env("kitchen")
    cases = {
        "arrays": (kitchen_v0.parallel_env(), range(6)),
        "text, single actions": (env, [f"DO: {name}" for name in env.action_names("agent_0")]),
        "text, use ROW COL": (env, [f"DO: use {r} {c}" for r, c in product(range(4), range(5))]),
    }
    for name, case in cases.items():
        runs = [rates(*case) for _ in range(REPEATS)]
        calls, steps = map(statistics.median, zip(*runs, strict=True))
        print(f"{name}: {calls:,.0f} calls of step a second, {steps:,.0f} steps of the game")
    turns = turn_seconds()
    print(f"A turn of 20 seats: median {statistics.median(turns):.2f} s, most {max(turns):.2f} s")
