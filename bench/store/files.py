"""Files that appear whole or not at all, and whose names vouch for their contents."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from bench.errors import Failure
from mlp import digest

UNFINISHED = ".*.tmp"
_CHECKSUM_LENGTH = 16


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a refusal to write `path`, such as a full disk or a read-only folder, into a message."""
    try:
        yield
    except OSError as error:
        raise Failure(
            f"Cannot write {path}: {error.strerror or error}. "
            "All that was stored before is intact. Mend the cause or choose another runs_dir, and repeat the command."
        ) from error


def write_atomic(path: Path, data: bytes) -> None:
    """Write a file so that a reader, even after a crash, finds either its old contents or its new."""
    unfinished = path.with_name(UNFINISHED.replace("*", uuid.uuid4().hex))
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def checksum(data: bytes) -> str:
    return digest(data)[:_CHECKSUM_LENGTH]


def sealed_name(prefix: str, data: bytes, suffix: str) -> str:
    """A file name that ends in the checksum of `data`."""
    return f"{prefix}-{checksum(data)}{suffix}"


def is_intact(path: Path) -> bool:
    """Whether a file still has the checksum in its name."""
    try:
        return path.stem.endswith(f"-{checksum(path.read_bytes())}")
    except FileNotFoundError:
        return False
    except OSError as error:
        raise Failure(f"Cannot read {path}: {error.strerror or error}.") from error
