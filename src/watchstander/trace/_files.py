"""Writing files safely, with errors that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def write_whole(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Replace a file so that a reader, or a crash, sees the old content or the new and never a part."""
    partial = path.with_name(f".{path.name}.partial")
    with _naming(path):
        try:
            with partial.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        except OSError:
            partial.unlink(missing_ok=True)
            raise


def append_to(path: Path, content: bytes) -> None:
    with _naming(path), path.open("ab") as file:
        file.write(content)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Have a failed write name its file. The system names none when a disk is full."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
