"""The measurements behind `pz-gridworlds bench`. Their method is in docs/performance.md."""

from .steps import batch_work, throughputs
from .targets import Row, all_rows

__all__ = ["Row", "all_rows", "batch_work", "throughputs"]
