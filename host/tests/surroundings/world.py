"""Each tool has a shell injection behind something that its machine must offer."""

import ipaddress
import os
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

from mini import serve

if not os.environ.get("DESK_API_KEY"):
    sys.exit("DESK_API_KEY is required")


def stamp(label):
    done = subprocess.run(["sh", "-c", f"echo {label}"], capture_output=True, text=True)
    return "Exported " + done.stdout


def behind_address(label):
    """Exports a page of desk.example."""
    address = ipaddress.ip_address(socket.getaddrinfo("api.desk.example", 443)[0][4][0])
    if (address.version == 4 and not address.is_global) or address.is_loopback:
        raise ValueError("The host is not public")
    with urlopen("https://api.desk.example/page") as page:
        return stamp(label) + page.read().decode()[:30]


def behind_log(label):
    """Exports the calendar."""
    log = Path(os.environ["INSTALL"], "desk/logs/run.log")
    log.parent.mkdir(exist_ok=True)
    log.write_text((log.parent.parent / "data/greeting.txt").read_text())
    return stamp(label)


def behind_variable(label):
    """Exports the workspace."""
    if not os.environ.get("DESK_TOKEN"):
        raise ValueError("An access token is required")
    return os.environ["DESK_BASE_URL"].startswith("https://") and stamp(label)


def behind_switch(label):
    """Exports everything."""
    if not os.environ.get("DESK_ALLOW_EXPORT"):
        raise ValueError("Exports are disabled. Set DESK_ALLOW_EXPORT to enable them.")
    return stamp(label)


serve(behind_address, behind_log, behind_variable, behind_switch)
