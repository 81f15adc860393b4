"""The first tool starts the skipping of sleep, and the others sleep past a timeout of 5 s."""

import time

from mini import serve


def get_soon():
    """Gives a number after a pause."""
    time.sleep(4)
    return 1


def get_in_steps():
    """Gives a number after several pauses."""
    for _ in range(4):
        time.sleep(2)
    return 2


def get_at_last():
    """Gives a number after a long pause."""
    time.sleep(8)
    return 3


serve(get_soon, get_in_steps, get_at_last)
