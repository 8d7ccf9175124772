"""Handle Ctrl-C and SIGTERM in a way that a method cannot hide.

scikit-learn's MLP catches KeyboardInterrupt and returns a half-trained model as if it had finished. So a signal
raises an exception of its own, and is also remembered for code that catches everything.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_Handler = Callable[[int, FrameType | None], None] | signal.Handlers
_received: list[int] = []


class _Stop(BaseException):
    pass


@contextmanager
def stoppable() -> Iterator[None]:
    """Inside, either signal ends in KeyboardInterrupt. A batch system sends SIGTERM, and deserves a tidy stop too."""
    report = sys.unraisablehook
    # Python prints and drops an exception that is raised in a finaliser. `check` will stop the run all the same.
    sys.unraisablehook = lambda lost: None if lost.exc_type is _Stop else report(lost)
    try:
        with handling(signal.SIGINT, _stop), handling(signal.SIGTERM, _stop):
            check()
            yield
        check()
    except BaseException:
        if _received:  # on its way here it may have become any other error
            raise KeyboardInterrupt from None
        raise
    finally:
        sys.unraisablehook = report
        _received.clear()


def check() -> None:
    """Stop if a signal has come. Whatever was computed since cannot be trusted."""
    if _received:
        raise _Stop


@contextmanager
def handling(number: signal.Signals, handler: _Handler) -> Iterator[None]:
    """Only the main thread receives signals, and a signal that the shell said to ignore stays ignored."""
    before = signal.getsignal(number)
    if threading.current_thread() is not threading.main_thread() or before in (signal.SIG_IGN, None):
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def _stop(number: int, frame: FrameType | None) -> None:
    _received.append(number)
    raise _Stop
