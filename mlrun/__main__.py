"""Where the command starts, so that Ctrl-C and SIGTERM end it with status 130 even while it is still loading."""

import signal
import sys

from mlrun.experiment.interrupts import handling, stoppable


def main() -> None:
    try:
        with handling(signal.SIGTERM, signal.default_int_handler):
            with stoppable():
                from mlrun.cli.main import main as command
            command()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would print a traceback as it shuts down


if __name__ == "__main__":
    main()
