"""The measurements behind `pz-gridworlds bench`. Their method is in docs/performance.md."""

from .steps import throughput
from .targets import all_rows

__all__ = ["all_rows", "throughput"]
