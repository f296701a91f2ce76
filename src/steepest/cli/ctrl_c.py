"""After Ctrl-C the exit status is 130, whatever the code that it interrupted makes of it."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

INTERRUPTED = 130


@contextmanager
def exiting_on_ctrl_c() -> Iterator[threading.Event]:
    """A compiler may turn a ``KeyboardInterrupt`` into another error, or swallow it."""
    pressed, usual_hook = threading.Event(), sys.unraisablehook

    def interrupt(*_: Any) -> None:
        pressed.set()
        raise KeyboardInterrupt

    def repeat_if_swallowed(unraisable: Any) -> None:
        if unraisable.exc_type is not KeyboardInterrupt:
            return usual_hook(unraisable)
        again = threading.Timer(0.05, _thread.interrupt_main)
        again.daemon = True
        again.start()

    # A job in the background is told to ignore Ctrl-C, and should go on doing so.
    listens = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if listens := listens and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = repeat_if_swallowed
    try:
        yield pressed
    except BaseException:
        if pressed.is_set():
            sys.exit(INTERRUPTED)
        raise
    finally:
        sys.unraisablehook = usual_hook
        if listens:
            signal.signal(signal.SIGINT, signal.default_int_handler)
