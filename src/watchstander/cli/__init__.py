"""The `watchstander` command. Heavy libraries load inside the commands that use them."""

from watchstander.cli._app import app, main

__all__ = ["app", "main"]
