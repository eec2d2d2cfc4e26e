"""The measurements behind `pz-gridworlds bench`. Their method is in docs/performance.md."""

from .steps import throughput
from .targets import Row, all_rows

__all__ = ["Row", "all_rows", "throughput"]
