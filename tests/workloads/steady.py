# SPDX-License-Identifier: GPL-2.0-only
"""steady.py same|different TURNS: spins under 30 frames, and prints the nanoseconds it took.

The frames are of the same function, as steady.c's are, or of 30 different ones."""
import sys
import time
from itertools import repeat


def down(depth, turns):
    if depth:
        down(depth - 1, turns)
    else:
        # A loop in Python would allocate, and so take another time in each run.
        all(repeat(True, turns))


exec("def down0(turns): down(0, turns)\n" +
     "".join(f"def down{depth}(turns): down{depth - 1}(turns)\n" for depth in range(1, 29)))

start = time.monotonic_ns()
if sys.argv[1] == "same":
    down(29, int(sys.argv[2]))
else:
    globals()["down28"](int(sys.argv[2]))
print(time.monotonic_ns() - start)
