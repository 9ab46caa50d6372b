"""The one hash behind ids, checksums and cache keys."""

import hashlib

import msgspec


def digest(*parts: object) -> str:
    """The SHA-256, in hexadecimal, of the parts one after another: bytes as they are, and anything else as JSON."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part if isinstance(part, bytes) else msgspec.json.encode(part, order="deterministic"))
    return hashed.hexdigest()
