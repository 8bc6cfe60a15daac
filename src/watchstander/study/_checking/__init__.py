"""Checking a study file, a scenario or a world before anything is paid for."""
