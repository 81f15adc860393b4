"""Both tools give a program long arguments: one its caller's, and one its own."""

import subprocess

from mini import serve


def printed(*words):
    return subprocess.run(["printf", "%.9s", *words], capture_output=True, text=True).stdout


def join_names(first, middle, last, title):
    """Joins the parts of a name."""
    return printed(first, middle, last, title)


def pad_line(title):
    """Gives a padded line."""
    return printed("-" * 70_000)


serve(join_names, pad_line)
