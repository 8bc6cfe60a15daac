"""A second world: the heating of a fictional care home in a cold snap."""

from watchstander.care_home._home import CareHome as CareHome

__all__: list[str] = []
