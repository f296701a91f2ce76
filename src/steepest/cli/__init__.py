"""The ``steepest`` command."""

import os
import sys
import warnings

from .ctrl_c import exiting_on_ctrl_c


def main() -> None:
    """Run the command. A mistake that the user can mend gets one line, not a traceback."""
    with exiting_on_ctrl_c() as pressed:
        from .app import app
        from .console import complain, explain

        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {explain(message)}")
        try:
            app()
        except BrokenPipeError:  # The reader, such as head, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (ValueError, OSError, MemoryError, ImportError) as error:
            if not pressed.is_set():
                complain(explain(error))
            sys.exit(1)
