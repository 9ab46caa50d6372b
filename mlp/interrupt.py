"""Stopping a compiled run from outside."""

import ctypes
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


class Interrupted(Exception):
    """The run was stopped through its `Interrupt`, and has no result."""


class Interrupt:
    """A flag that stops compiled runs from another thread."""

    def __init__(self) -> None:
        self.flag = ctypes.c_double(0)

    def set(self) -> None:
        self.flag.value = 1

    def is_set(self) -> bool:
        return bool(self.flag.value)


_calls: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
_idle: list[threading.Thread] = []  # starting a thread takes as long as a short run


def _serve() -> None:
    while True:
        _calls.get()()


def interruptibly(run: Callable[[], T], interrupt: Interrupt) -> T:
    """Python handles Ctrl-C only on the main thread, and only between compiled calls, so that thread just waits."""
    if threading.current_thread() is not threading.main_thread():
        return run()
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(run())
        except BaseException as error:
            future.set_exception(error)

    thread = _idle.pop() if _idle else None
    if thread is None or not thread.is_alive():  # as after a fork
        (thread := threading.Thread(target=_serve, daemon=True)).start()
    try:
        _calls.put(work)
        return future.result()
    finally:
        interrupt.set()
        if future.done():
            _idle.append(thread)
