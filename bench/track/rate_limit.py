"""Waiting when a server answers HTTP 429. MLflow's own retries would also repeat other faults, and wait for hours."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event
from traceback import walk_tb
from typing import TypeVar

from urllib3 import HTTPResponse, Retry
from urllib3.exceptions import InvalidHeader

from bench.track.backend import Unavailable, causes

R = TypeVar("R")

# By URI. A pause holds for all threads, and for later connections too.
_not_before: dict[str, float] = {}


def call(request: Callable[[], R], uri: str, max_wait: float, cancelled: Event) -> R:
    """Make a request, and repeat it after each pause that the server asks for, for up to `max_wait` seconds."""
    deadline, backoff = time.monotonic() + max_wait, 1.0
    while True:
        while (pause := _not_before.get(uri, 0) - time.monotonic()) > 0:
            if _not_before[uri] > deadline or cancelled.wait(pause):
                raise Unavailable(f"the server has too many requests, and asks for a pause of {pause:,.0f} seconds")
        try:
            return request()
        except Exception as error:
            if (asked := _retry_after(error)) is None:
                raise
            _not_before[uri] = max(_not_before.get(uri, 0), time.monotonic() + (asked or backoff))
            backoff *= 2


def _retry_after(error: Exception) -> float | None:
    """The seconds that a 429 asks for, or 0 if it does not say. None for any other fault."""
    # MLflow's errors leave the response out, but the frames that raised them still hold it.
    for frame, _ in (each for cause in causes(error) for each in walk_tb(cause.__traceback__)):
        response = frame.f_locals.get("response")
        response = getattr(response, "raw", response)  # requests wraps urllib3's
        if isinstance(response, HTTPResponse) and response.status == 429:
            with suppress(InvalidHeader):
                return Retry().get_retry_after(response) or 0
            return 0
    # Of a failed download MLflow keeps only the text.
    return 0 if any(re.search("429 (error responses|Client Error)", str(cause)) for cause in causes(error)) else None
