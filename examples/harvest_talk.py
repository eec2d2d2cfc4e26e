"""Do two language models share an orchard better when they can talk?

Each condition keeps a transcript, so a run that stops goes on where it was.

    OPENAI_BASE_URL=http://127.0.0.1:8000/v1 python examples/harvest_talk.py MODEL OTHER_MODEL
"""

import argparse

from rich import print
from rich.table import Table

from pz_gridworlds import evaluate
from pz_gridworlds.text import TextPlayer, chat_model

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("models", nargs=2)
parser.add_argument("--episodes", type=int, default=3)
parser.add_argument("--steps", type=int, default=100)
args = parser.parse_args()
game = {"map": "garden", "num_agents": 2, "episodes": args.episodes, "max_cycles": args.steps}

reports = {}
for condition, talk in (("silent", False), ("talking", True)):
    transcript = f"harvest_{condition}.jsonl"
    players = [TextPlayer(chat_model(name), transcript, talk=talk) for name in args.models]
    reports[condition] = evaluate("harvest", players, **game)
for bot in ("sustainable", "greedy", "random", "idle"):
    reports[f"{bot} bots"] = evaluate("harvest", bot, **game)

table = Table("players", "total return", "95% interval", "equality", "calls", "invalid")
for name, report in reports.items():
    bounds = report["total_return_ci"]
    table.add_row(
        name,
        f"{report['total_return']:.1f}",
        "{:.1f} to {:.1f}".format(*bounds) if bounds else "",
        f"{report['equality']:.2f}",
        *([f"{report['calls']}", f"{report['invalid_percent']:.0f}%"] if "calls" in report else []),
    )
print(table)
