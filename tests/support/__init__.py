"""Aids that several test folders share."""
