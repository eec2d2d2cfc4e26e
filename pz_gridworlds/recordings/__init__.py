"""Recordings: a line of JSON for the header, then one for each position and each line of talk.

They hold scenes and not only a seed, so they outlive any change to the random streams.
"""
