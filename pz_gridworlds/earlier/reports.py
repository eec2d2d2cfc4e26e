"""Reports of `evaluate`, as release 0.1 saved them."""

from __future__ import annotations

from typing import Any

# They have no `kind`, but each has one of these keys.
_KINDS = {
    "cooperate": "schelling",
    "cross_play": "competition",
    "scenarios": "scenarios",
    "collision_percent": "navigation",
    "returns": "returns",
}


def upgraded(report: dict[str, Any]) -> dict[str, Any]:
    """With the keys that a later release's report has."""
    unshaped = {
        f"unshaped_{key}": report[key] for key in ("returns", "returns_ci") if key in report
    }
    kind = report.get("kind") or next(kind for key, kind in _KINDS.items() if key in report)
    return unshaped | report | {"kind": kind}
