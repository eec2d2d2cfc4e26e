import json

from pz_gridworlds.text import text_env


def staged(game, *agents, scene=None, talk=False, **options):
    """A text environment at a position, with its first `texts`."""
    env = text_env(game, talk=talk, num_agents=len(agents), **options)
    env.texts, _ = env.reset(0, {"scene": {"agents": [*agents], **(scene or {})}})
    return env


def reply(env, *replies):
    """The first agents reply, and the rest wait. Gives the first's next text."""
    given = dict.fromkeys(env.agents, "wait 20") | dict(zip(env.agents, replies, strict=False))
    env.texts, env.rewards, *_, env.infos = env.step(given)
    return env.texts["agent_0"]


def places(env):
    return [(agent["row"], agent["col"]) for agent in env.scene()["agents"]]


class Model:
    """Gives one `answer` always, or what a function makes of the messages. It keeps its calls."""

    def __init__(self, answer="DO: wait 5", name="model"):
        self._answer, self.name, self.calls = answer, name, []

    def __call__(self, messages):
        self.calls.append(messages)
        return self._answer(messages) if callable(self._answer) else self._answer

    @property
    def texts(self):
        return [messages[-1]["content"] for messages in self.calls]


def lines_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
