"""The sites on which resources lie, are taken, and grow back."""

from __future__ import annotations

from pz_gridworlds.engine import FLOOR, below, failures, is_free, kernel

from .state import BEAM, RESOURCE, MatrixWorld, Site

_HITS_TO_DESTROY = 3


@kernel
def find_sites(w: MatrixWorld) -> None:
    """Every one starts full, unless a scene has put a player on it."""
    for cell in w.cells:
        if holds_resource(w, cell):
            site = w.sites[w.num_sites]
            w.num_sites += 1
            site.cell, site.resource = cell, w.ground[cell] - RESOURCE
            if w.plan[cell] == w.site_letter:
                site.resource = below(w, len(w.agents[0].inventory))
            w.ground[cell] = RESOURCE + site.resource
            if w.bodies[cell]:
                empty(w, site)


@kernel
def holds_resource(w: MatrixWorld, cell: int) -> bool:
    return is_resource(w.ground[cell])


@kernel
def is_resource(kind: int) -> bool:
    return (kind >= RESOURCE) & (kind < BEAM)


@kernel
def site_at(w: MatrixWorld, cell: int) -> Site:
    """Of a cell that has one."""
    index = 0
    while w.sites[index].cell != cell:
        index += 1
    return w.sites[index]


@kernel
def empty(w: MatrixWorld, site: Site) -> None:
    w.ground[site.cell] = FLOOR
    site.ripe_at = w.clock + w.options.regrowth_delay + 1


@kernel
def damage(w: MatrixWorld, site: Site) -> None:
    site.damage = (site.damage + 1) % _HITS_TO_DESTROY
    if site.damage == 0:
        empty(w, site)


@kernel
def regrow(w: MatrixWorld) -> None:
    index = failures(w, w.options.regrowth_prob)
    while index < w.num_sites:
        site = w.sites[index]
        if is_free(w, site.cell) & (w.clock >= site.ripe_at):
            w.ground[site.cell] = RESOURCE + site.resource
        index += 1 + failures(w, w.options.regrowth_prob)


@kernel
def refill(w: MatrixWorld) -> None:
    for index in range(w.num_sites):
        w.ground[w.sites[index].cell] = RESOURCE + w.sites[index].resource
