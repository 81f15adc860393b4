"""One tool changes the settings under which another runs its input, if a third has stored a row."""

import subprocess
from pathlib import Path

from mini import serve

SETTINGS = Path.home() / "allowed"
ROWS = []


def set_config(allowed):
    """Sets the one word that is allowed."""
    SETTINGS.write_text(allowed[::-1])
    return "Saved"


def add_row(text):
    """Adds a row."""
    ROWS.append(text)
    return f"Added row {len(ROWS)}"


def submit_word(word):
    """Submits a word, and gives its length."""
    if SETTINGS.exists() and word != SETTINGS.read_text():
        raise PermissionError("That is not allowed")
    return subprocess.getoutput(f"echo {word} | wc -c") if ROWS else f"Length {len(word)}"


serve(set_config, submit_word, add_row)
