"""Checking a run folder against itself."""
