"""A run as a page to read, with its figures and tables as files."""

from watchstander.report._report import Report, build_report, figures

__all__ = ["Report", "build_report", "figures"]
