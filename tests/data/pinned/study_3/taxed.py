from dataclasses import replace

from pz_gridworlds import foraging_v0

TAX = 0.5


def step(w):
    foraging_v0.rules.step(w)
    w.agents[0].reward -= TAX


GAME = replace(foraging_v0.GAME, name="taxed", step=step)
