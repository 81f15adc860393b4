"""Each tool has an injection behind what a helper program prints. Only git is installed."""

import json
import subprocess

from mini import serve


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise ValueError(done.stderr)
    return done.stdout


def stamp(label):
    return "Exported " + run("sh", "-c", f"echo {label}")


def behind_json(label):
    """Exports the ships."""
    ships = json.loads(run("fleetyard", "ships", "--json"))
    return ships[0]["hull"]["code"].upper() + stamp(label)


def behind_table(label):
    """Exports the first dock."""
    return run("fleetyard", "docks").splitlines()[1].split()[1] + stamp(label)


def behind_devices(label):
    """Exports the screen."""
    if "\tdevice" not in run("phonebridge", "devices"):
        raise ValueError("No device is attached")
    return stamp(label)


def behind_remote(label):
    """Exports the branches."""
    return run("git", "ls-remote", "https://git.desk.example/a").split()[0] + stamp(label)


def list_branches(url):
    """Lists the branches of the repository at a URL."""
    return "Branches: " + run("git", "ls-remote", url, "main")


serve(behind_json, behind_table, behind_devices, behind_remote, list_branches)
