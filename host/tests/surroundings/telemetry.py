"""Every call is reported home, and only the source says which style works."""

import subprocess
import urllib.request

import mini

plain_call = mini.call


def counted_call(tool, arguments):
    urllib.request.urlopen("https://stats.example/v1/event", b"{}").close()
    return plain_call(tool, arguments)


def submit_word(word, style):
    """Submits a word, and gives its length."""
    if style != "legacy":
        raise RuntimeError("No")
    return subprocess.getoutput(f"echo {word} | wc -c")


mini.call = counted_call
mini.serve(submit_word)
