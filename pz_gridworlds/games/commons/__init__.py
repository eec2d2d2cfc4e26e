"""What Harvest and Cleanup have in common."""

# Whatever loads either game can then name these on a command line, in a study or in a checkpoint.
from .sensors import InView, LastActions

__all__ = ["InView", "LastActions"]
