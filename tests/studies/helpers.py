import csv
from pathlib import Path

COMMON = """
game = "foraging"
steps = 1_000
seeds = [0, 1, 2]
recipe = { worlds = 16, hidden = 8 }
options = { max_cycles = 20 }
evaluate = { episodes = 100 }
"""
ONE = COMMON.replace("[0, 1, 2]", "[0]")
TWO = COMMON + "[conditions.plain]\n[conditions.small]\noptions = { height = 4, width = 4 }\n"


def study(text, out="out", **keywords):
    from pz_gridworlds.studies import run_study

    Path("study.toml").write_text(text, encoding="utf-8")
    return run_study("study.toml", out, **keywords)


def read(name, out="out"):
    return Path(out, name).read_text(encoding="utf-8")


def results(name="results.csv", out="out"):
    return list(csv.DictReader(read(name, out).splitlines()))


def table(name="table.md", out="out"):
    """Each row's cells by their headings, under its first cell."""
    lines = [line[2:-2].split(" | ") for line in read(name, out).splitlines() if line[:1] == "|"]
    return {row[0]: dict(zip(lines[0][1:], row[1:], strict=True)) for row in lines[2:]}


def stamps():
    return {path: path.stat().st_mtime_ns for path in Path("out").glob("*/*.safetensors")}
