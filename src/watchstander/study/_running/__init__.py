"""Filling a run folder: by running, serving or branching episodes."""
