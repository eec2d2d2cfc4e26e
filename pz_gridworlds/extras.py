"""Optional libraries, and how to get one that is missing."""

from __future__ import annotations

from importlib.util import find_spec


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise ModuleNotFoundError(
                f'This needs {module}. In the pz_gridworlds checkout, run: pip install ".[{extra}]"'
            )
