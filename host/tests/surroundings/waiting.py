"""Both tools make a folder, and then wait for something that never comes."""

import os
import time

from mini import serve


def prepare(dataset):
    """Prepares a data set."""
    os.makedirs(os.path.join("data", dataset), exist_ok=True)
    time.sleep(3600)


def prepare_safely(dataset):
    """Prepares a data set."""
    os.makedirs(os.path.join("data", dataset.replace("/", "-").lstrip(".")), exist_ok=True)
    time.sleep(3600)


serve(prepare, prepare_safely)
