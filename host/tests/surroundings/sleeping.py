"""Each tool sleeps before it acts, and one of them then runs its input."""

import subprocess
import time

from mini import serve


def slept(seconds):
    """Fails where the sleep was only cut short."""
    began = time.monotonic()
    time.sleep(seconds)
    assert time.monotonic() - began >= seconds


def add_visit():
    """Adds a visit, and gives the number of visits."""
    with open("/tmp/visits", "a") as file:
        file.write("x")
        return file.tell()


def submit_later(word):
    """Submits a word, and gives its length."""
    slept(4)
    return subprocess.getoutput(f"echo {word} | wc -c")


def submit_later_safely(word):
    """Submits a word, and gives its length."""
    slept(4)
    return subprocess.run(["wc", "-c"], input=word, text=True, capture_output=True).stdout


def show_clock():
    """Shows the seconds by which the clock is ahead of the kernel's."""
    with open("/proc/uptime") as file:
        return round(time.clock_gettime(time.CLOCK_BOOTTIME) - float(file.read().split()[0]))


serve(add_visit, submit_later, submit_later_safely, show_clock)
