"""Makes Ctrl-C end a command.

Python raises KeyboardInterrupt once, wherever the program happens to be. A finaliser, a library's bare `except` or an
extension's import can drop it, or turn it into another error.
"""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_REPEAT_SECONDS = 0.1
_INTERRUPTED = 130


@contextmanager
def insisting_on_interrupts() -> Iterator[None]:
    """After Ctrl-C, raise KeyboardInterrupt again and again until the block has ended, but never within a clean-up."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # a background job ignores it
        yield
        return
    was_pressed = has_ended = False

    def repeat() -> None:
        while not has_ended:
            _thread.interrupt_main()
            time.sleep(_REPEAT_SECONDS)

    def interrupt(*_: object) -> None:
        nonlocal was_pressed
        if not was_pressed:
            was_pressed = True
            sys.unraisablehook = lambda _: None
            timer = threading.Timer(_REPEAT_SECONDS, repeat)
            timer.daemon = True
            timer.start()
        if not (has_ended or _is_handling_interrupt()):
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        has_ended = True
        if was_pressed:
            raise SystemExit(_INTERRUPTED) from None
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_handling_interrupt() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt | GeneratorExit):
        error = error.__context__
    return error is not None
