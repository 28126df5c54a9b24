"""`berth`, with a wall clock that steps forward or back at each SIGUSR1."""

import signal
import time
from itertools import cycle

from extender.cli.main import main

if __name__ == "__main__":
    real, offsets, offset = time.time, cycle([5, -5, 0]), [0]
    signal.signal(signal.SIGUSR1, lambda *_: offset.__setitem__(0, next(offsets)))
    time.time = lambda: real() + offset[0]
    main()
