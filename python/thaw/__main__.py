"""The `thaw` command."""

import os
import signal
import sys

from . import _native


def _main() -> int:
    # Python would hold these back until the command is done.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _native.run_command([b"thaw", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(_main())
