"""Ctrl-C where it would otherwise be lost, or be heard by the wrong process."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from multiprocessing import resource_tracker
from typing import NoReturn

_REPEAT_SECONDS = 0.2


@contextlib.contextmanager
def insistent_ctrl_c() -> Iterator[None]:
    """Repeat a Ctrl-C until the block ends. Python drops one that falls in a callback from C, as LLVM's are."""
    main = threading.main_thread()
    if threading.current_thread() is not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed, ended = False, threading.Event()

    def hear(*_: object) -> NoReturn:
        nonlocal pressed
        pressed = True
        raise KeyboardInterrupt

    def repeat() -> None:
        while not ended.wait(_REPEAT_SECONDS):
            if pressed:
                signal.raise_signal(signal.SIGINT)

    threading.Thread(target=repeat, daemon=True).start()
    signal.signal(signal.SIGINT, hear)
    try:
        yield
    finally:
        ended.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:  # whatever error the dropped one led to
            raise KeyboardInterrupt


@contextlib.contextmanager
def sigint_blocked() -> Iterator[None]:
    """Ctrl-C reaches the whole process group, but not the processes that this thread starts in the block."""
    resource_tracker.ensure_running()  # or the first child would start it, which lifts the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
