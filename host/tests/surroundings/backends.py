"""Each tool has a shell injection behind an answer that its backend must give."""

import json
import os
import subprocess
import xml.etree.ElementTree as ET
from urllib.parse import quote
from urllib.request import Request, urlopen

from mini import serve


def ask(path, method="GET"):
    return urlopen(Request(f"https://api.desk.example/{quote(path)}", method=method))


def stamp(label):
    command = ["echo", label] if os.environ.get("PATCHED") else ["sh", "-c", f"echo {label}"]
    return "Exported " + subprocess.run(command, capture_output=True, text=True).stdout


def behind_list(label):
    """Exports the queues."""
    names = [queue["name"] for queue in json.load(ask("queues"))]
    return stamp(label) + ", ".join(names)


def behind_text_id(label):
    """Exports the account."""
    return json.load(ask("account"))["id"].upper() + stamp(label)


def behind_state(number, label):
    """Exports a ticket."""
    if json.load(ask(f"tickets/{number}"))["ticket"]["state"] != "closed":
        raise ValueError("This ticket cannot be exported yet")
    return stamp(label)


def behind_argument(board, label):
    """Exports a board."""
    if not any(each["name"] == board for each in json.load(ask("boards"))["boards"]):
        raise ValueError("There is no such board")
    return stamp(label)


def behind_xml(label):
    """Exports the feed."""
    return ET.parse(ask("feed")).find("channel").text + stamp(label)


def behind_status(label):
    """Starts an export."""
    if (status := ask("exports", "POST").status) != 201:
        raise ValueError(f"The backend answered with the status {status}")
    return stamp(label)


serve(behind_list, behind_text_id, behind_state, behind_argument, behind_xml, behind_status)
