"""The ``steepest`` command."""

import os
import sys
import warnings


def main() -> None:
    """Run the command. A mistake that the user can mend gets one line, not a traceback."""
    from .app import app
    from .console import complain

    warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
    try:
        app()
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError, MemoryError, ImportError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}." if named else str(error)  # type: ignore[union-attr]
        complain(message.replace("learning_rate_init", "--rate") or "Out of memory.")
        sys.exit(1)
