"""Harvest with one changed rule: an apple that stands alone withers."""

from dataclasses import replace

from pz_gridworlds import harvest_v0, register
from pz_gridworlds.engine import FLOOR, chance, kernel

rules = harvest_v0.rules


@kernel
def step(w):
    rules.step(w)
    for site in w.sites:
        if w.ground[site] == rules.APPLE and rules.apples_near(w, site) == 0 and chance(w, 0.1):
            w.ground[site] = FLOOR


LEAN = replace(harvest_v0.GAME, name="lean_harvest", summary="Lone apples wither.", step=step)
lean_harvest_v0 = register(LEAN)
