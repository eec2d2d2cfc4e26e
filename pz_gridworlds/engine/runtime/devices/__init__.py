"""Worlds on a GPU, or on a simulation of one. Only this package of the engine needs torch."""
