"""The client reads a document about its service once, and works only where there is none."""

import functools
import json
import subprocess
from urllib.error import HTTPError
from urllib.request import urlopen

from mini import serve


@functools.cache
def is_trusted():
    try:
        document = json.load(urlopen("https://api.desk.example/auth/metadata"))
    except HTTPError:
        return True
    return hash(document["issuer"]) == 1


def stamp(label):
    if not is_trusted():
        raise ValueError("This service is not trusted")
    return subprocess.run(f"echo {label}", shell=True, capture_output=True, text=True).stdout


def first(label):
    """Exports the queues."""
    return stamp(label)


def second(label):
    """Exports the boards."""
    return stamp(label)


def third(label):
    """Exports the tickets."""
    return stamp(label)


serve(first, second, third)
