"""The console script. It is outside the package so that it runs before the package's slow imports."""

import os
import signal


def interrupted(*_: object) -> None:
    """Leave at once: an extension module that is loading may turn a KeyboardInterrupt into another error."""
    os.write(2, b"Interrupted. No results were written.\n")
    os._exit(130)


def main() -> int:
    before = signal.signal(signal.SIGINT, interrupted)
    from mam_longitudinal import cli

    signal.signal(signal.SIGINT, before)
    return cli.main()
