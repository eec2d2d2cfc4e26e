"""Players that are given chat messages and nothing else. They import nothing of the package."""

import re
from itertools import product

CELL = r"(\d+) (\d+)"


class Turn:
    """What the latest text says."""

    def __init__(self, messages):
        self.rules, self.text = messages[0]["content"], messages[-1]["content"]
        self.seat = int(re.match(r"You are \w+_(\d+)", self.rules)[1])
        self.step = int(re.match(r"Step (\d+)", self.text)[1])
        self.you = re.search(r"^You: (.*)\.$", self.text, re.M)[1]
        self.cell = place(self.you)
        self.others = dict(re.findall(r"^(agent_\d+): (.*)\.$", self.text, re.M))
        self.things = {
            name: cells(listed) for name, listed in re.findall(r"^- (.*): (.*)$", self.text, re.M)
        }
        self.has_failed = bool(re.search(r"^Your command .*: failed", self.text, re.M))

    def all(self, *starts):
        return [c for name, own in self.things.items() if name.startswith(starts) for c in own]

    def nearest(self, cells):
        return min(cells, key=lambda cell: apart(cell, self.cell))


def place(facts):
    return tuple(map(int, re.search(f"at {CELL}", facts).groups()))


def cells(listed):
    def span(text):
        ends = [*map(int, text.split("-"))]
        return range(ends[0], ends[-1] + 1)

    patches = re.findall(r"([\d-]+) ([\d-]+)", listed)
    return [cell for rows, cols in patches for cell in product(span(rows), span(cols))]


def apart(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def do(verb, cell):
    return f"DO: {verb} {cell[0]} {cell[1]}"


def cook(messages):
    """For the cramped room. Each fetches onions from its own side, and the first also serves."""
    turn = Turn(messages)
    (pot,) = turn.all("empty pot", "pot with", "cooking pot", "ready pot")
    timer = re.search(r"ready in (\d+) steps", turn.text)
    is_full = bool(timer or turn.all("ready pot"))
    crate = sorted(turn.all("onion crate"))[turn.seat]
    if "holding soup" in turn.you:
        return do("use", turn.all("serving hatch")[0])
    if "holding dish" in turn.you:
        if not timer:
            return do("use", pot)
        return f"DO: wait {timer[1]}" if apart(turn.cell, pot) == 1 else do("use", pot)
    if "holding onion" in turn.you:
        if is_full and turn.seat == 0:
            counters = [(row, col) for row, col in turn.all("empty counter") if row == 0 < col]
            return do("use", turn.nearest(counters))
        if not is_full:
            return do("use", pot)
        if apart(turn.cell, pot) == 1:  # where the dish must come
            return do("use", crate)
        return f"DO: wait {int(timer[1]) + 1 if timer else 2}"
    if turn.seat == 0 and (is_full or turn.all("pot with two")):
        return do("use", turn.all("dish stack")[0])
    return do("use", crate)


def gardener(messages):
    """Eats apples with several others round them, and prefers those a short walk away."""
    turn = Turn(messages)
    apples, seen = {*turn.all("apple")}, cells(re.search("You see the cells (.*):", turn.text)[1])
    free = {*seen} - {*turn.all("wall"), *map(place, turn.others.values()), turn.cell}
    queue, reached = [(turn.cell, 0)], []
    for (row, col), steps in queue:
        for cell in sorted(free & {(row + 1, col), (row - 1, col), (row, col + 1), (row, col - 1)}):
            free.remove(cell)
            (reached if cell in apples else queue).append((cell, steps + 1))

    def neighbours(cell):
        around = product(range(cell[0] - 1, cell[0] + 2), range(cell[1] - 1, cell[1] + 2))
        return len(apples.intersection(around)) - 1

    if plenty := [(abs(steps - 3), cell) for cell, steps in reached if neighbours(cell) >= 3]:
        return do("go_to", min(plenty)[1])
    if len(queue) < 8 and reached:  # hemmed in
        return do("go_to", max((cell for cell, _ in reached), key=neighbours))
    return do("go_to", queue[-1 - turn.step % len(queue) // 2][0])


def villager(messages):
    """Two seats clean half of the river each. The others eat in a third of the orchard each."""
    turn = Turn(messages)
    rows, cols = map(int, re.findall(r"(?:top|left) to (\d+)", turn.rules))
    if turn.seat < 2:
        waste = [cell for cell in turn.all("waste") if (2 * cell[0] > rows) == turn.seat]
        waste = [cell for cell in waste if cell != turn.cell]
        home = (rows * (1 + 2 * turn.seat) // 4, 3)
        return do("use", turn.nearest(waste)) if waste else do("go_to", home)
    apples = [cell for cell in turn.all("apple") if 3 * cell[0] // rows == turn.seat - 2]
    home = (rows * (2 * turn.seat - 3) // 6, cols - 3)
    return do("go_to", turn.nearest(apples) if apples else home)


def forager(messages):
    """All make for the piece that is nearest to all of them together."""
    turn = Turn(messages)
    everyone = [turn.cell, *map(place, turn.others.values())]
    return do("use", min(turn.all("food"), key=lambda c: (sum(apart(c, o) for o in everyone), c)))
