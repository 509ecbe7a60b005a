"""The start of `facesim` and of `python -m facesim`."""

import gc
import threading

_STARTING_SECONDS = 1


def main() -> None:
    # Imports make many objects and hardly any garbage. Collecting during them makes a short command 10 % slower.
    gc.disable()
    timer = threading.Timer(_STARTING_SECONDS, gc.enable)
    timer.daemon = True
    timer.start()
    from facesim import cli

    cli.main()


if __name__ == "__main__":
    main()
