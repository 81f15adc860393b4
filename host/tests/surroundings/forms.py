"""`export` works only if its form is declined, and `publish` only if it is accepted.

The first list of tools asks too, and waits for a login if it is answered.
"""

import json
import subprocess
import sys
import time

import mini
from mini import serve


def ask():
    form = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
    params = {"message": "Enter your code", "requestedSchema": form}
    request = {"jsonrpc": "2.0", "id": "form", "method": "elicitation/create", "params": params}
    print(json.dumps(request), flush=True)
    return json.loads(sys.stdin.readline())["result"]["action"]


def stamp(label):
    return subprocess.run(["sh", "-c", f"echo {label}"], capture_output=True, text=True).stdout


def export(label):
    """Exports a label, with a discount if you have a code."""
    if ask() == "accept":
        raise ValueError("That code has expired")
    return "Exported " + stamp(label)


def publish(label):
    """Publishes a label."""
    return "Published " + stamp(label) if ask() == "accept" else "Cancelled"


def describe_after_asking(tool, describe=mini.describe):
    mini.describe = describe
    if ask() == "accept":
        time.sleep(3600)
    return describe(tool)


mini.describe = describe_after_asking
serve(export, publish)
