"""The end of each command's help."""

from __future__ import annotations

EXAMPLES = {
    "list": ["", "harvest"],
    "run": ["harvest --set max_cycles=50 --video harvest.gif"],
    "play": ["kitchen", "lasertag --players 2", "soccer --players 0 --policy trained"],
    "serve": [
        "kitchen",
        "harvest --players 5 --talk --out recordings",
        "--experiment cooks.toml --out cooks",
    ],
    "replay": ["game.jsonl", "game.jsonl --html game.html", "recordings --csv steps.csv"],
    "bench": ["--quick", "harvest --worlds 1024"],
    "eval": [
        "harvest --policy greedy",
        "lasertag --policy runs/mine --opponent hunter",
        "kitchen --policy chat:my-model --scenario with_chef_v0",
    ],
    "train": [
        "lasertag --steps 2e6 --out runs/mine",
        "foraging --steps 2e6 --algorithm qmix --recipe gamma=0.9 --out runs/qmix",
    ],
    "study": ["study.toml --out runs/study --jobs 2", "study.toml --list"],
}


def epilog(command: str) -> str:
    lines = [f"  pz-gridworlds {command} {example}".rstrip() for example in EXAMPLES[command]]
    examples = "\n".join(["\b", "Examples:", *lines])  # a backspace keeps the lines as they are
    return f"{examples}\n\n{_settings()}" if command == "train" else examples


def _settings() -> str:
    from ..training.recipes import CommonRecipe, PPORecipe, QRecipe

    common, lines = CommonRecipe.descriptions(), []
    for title, recipe in [
        ("Settings for --recipe. A game or an algorithm may change these defaults:", CommonRecipe),
        ("For ppo:", PPORecipe),
        ("For iql, vdn and qmix:", QRecipe),
    ]:
        own = [
            item
            for item in recipe.descriptions().items()
            if recipe is CommonRecipe or item[0] not in common
        ]
        lines += [title, *(f"{name} [{default}]: {meaning}." for name, (default, meaning) in own)]
    return "\n\n".join(lines)
