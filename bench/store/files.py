"""Files that appear whole or not at all, and whose names vouch for their contents."""

import contextlib
import os
import sys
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


def flush_folder(folder: Path) -> None:
    """Make the names in a folder outlast a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def checksum(data: bytes) -> str:
    return digest(data)[:_CHECKSUM_LENGTH]


def name_with_checksum(prefix: str, data: bytes, suffix: str) -> str:
    """A file name that ends in the checksum of `data`."""
    return f"{prefix}-{checksum(data)}{suffix}"


def is_intact(path: Path) -> bool:
    """Whether a file still has the checksum in its name. Raises FileNotFoundError."""
    try:
        return path.stem.endswith(f"-{checksum(path.read_bytes())}")
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not path.is_symlink():
            raise
        if path.exists():
            raise Failure(f"Cannot read {path}: {error.strerror or error}.") from error
        return False


class SealedFiles:
    """A folder of files of one kind, each with its checksum in its name."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self.folder, self._suffix = folder, suffix
        self._intact: dict[Path, bool] = {}

    def paths(self) -> list[Path]:
        return sorted(self.folder.glob(f"[!.]*{self._suffix}"))

    def publish(self, prefix: str, data: bytes) -> str:
        path = self.folder / name_with_checksum(prefix, data, self._suffix)
        if not path.exists():
            write_atomic(path, data)
            self._intact[path] = True
        return path.name

    def is_usable(self, path: Path) -> bool:
        """Names a damaged file, once. Raises FileNotFoundError."""
        if path not in self._intact:
            self._intact[path] = is_intact(path)
            if not self._intact[path]:
                print(f"{path} is damaged and was left out. Repeat the sweep to replace it.", file=sys.stderr)
        return self._intact[path]

    def repair(self, aside: Path, consequence: str = "") -> None:
        """Delete what a killed writer left, and move damaged files aside."""
        for path in self.folder.glob(UNFINISHED):
            path.unlink()
        self._intact = {path: True for path in self.paths() if is_intact(path)}
        for path in self.paths():
            if path not in self._intact:
                aside.mkdir(exist_ok=True)
                path.replace(aside / f"{path.name}.damaged")
                print(f"{path} is damaged and was moved to {aside}.{consequence}", file=sys.stderr)
