"""Thin adapters. Import the one that you need: each loads its own library."""
