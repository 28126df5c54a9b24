"""`berth`, with a wall clock that steps at each SIGUSR1. Its first argument lists promises to break on purpose."""

import signal
import sys
import time
from itertools import cycle

from e2e.soak.sabotage import SABOTAGE
from extender.cli.main import main

if __name__ == "__main__":
    for name in filter(None, sys.argv.pop(1).split(",")):
        SABOTAGE[name]()
    real, offsets, offset = time.time, cycle([5, -5, 0]), [0]
    signal.signal(signal.SIGUSR1, lambda *_: offset.__setitem__(0, next(offsets)))
    time.time = lambda: real() + offset[0]
    main()
