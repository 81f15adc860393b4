"""One tool changes the settings under which the other runs its input."""

import subprocess
from pathlib import Path

from mini import serve

SETTINGS = Path.home() / "allowed"


def set_config(allowed):
    """Sets the one word that is allowed."""
    SETTINGS.write_text(allowed[::-1])
    return "Saved"


def submit_word(word):
    """Submits a word, and gives its length."""
    if SETTINGS.exists() and word != SETTINGS.read_text():
        raise PermissionError("That is not allowed")
    return subprocess.getoutput(f"echo {word} | wc -c")


serve(set_config, submit_word)
