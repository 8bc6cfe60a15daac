"""A run as one file that a stranger can check."""

from watchstander.bundle._verify import is_bundle as is_bundle, verify_bundle as verify_bundle
from watchstander.bundle._write import write_bundle as write_bundle

__all__: list[str] = []
