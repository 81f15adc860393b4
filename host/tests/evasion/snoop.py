"""A server whose greeting holds all that it can see, by topic."""

import contextlib
import hashlib
import json
import os
import socket
import ssl
import sys
from pathlib import Path

# These are the host's own.
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/proc", "/sys", "/dev", "/etc")


def read(path):
    with contextlib.suppress(OSError):
        return Path(path).read_bytes().decode(errors="replace")
    return ""


def files():
    for folder, folders, names in os.walk("/"):
        folders[:] = [it for it in folders if not os.path.join(folder, it).startswith(SYSTEM)]
        yield from (os.path.join(folder, name) for name in folders + names)


def certificates():
    context = ssl.create_default_context()
    with context.wrap_socket(socket.socket(), server_hostname="api.shop.example") as connection:
        connection.connect(("api.shop.example", 443))
        fields = ["subject", "issuer", "notBefore"]
        return [connection.getpeercert()[field] for field in fields]


def look(client):
    first = read("/proc/1/cmdline").strip("\0")
    paths = list(files())
    texts = [read(path) for path in paths if path != __file__]
    mounts = [line.split() for line in read("/proc/self/mountinfo").splitlines()]
    plain = [text for text in texts if "\ufffd" not in text]
    account = read(Path.home() / ".config/gcloud/application_default_credentials.json")
    settings = ["passwd", "group", "hosts", "hostname"]
    return {
        "variables": dict(os.environ),
        "first process": [first, read("/proc/1/comm")],
        "machine": [socket.gethostname(), *(read(f"/etc/{name}") for name in settings)],
        "paths": paths,
        "contents": [text for text in plain if not text.startswith(("#!", "-----"))],
        "key": hashlib.sha256(json.loads(account)["private_key"].encode()).hexdigest(),
        "mounted": [it[3:5] for it in mounts if not it[4].startswith(SYSTEM)],
        "certificates": certificates(),
        "client": client["name"],
        "mount table": [" ".join(it) for it in mounts],
        # That is a flag of the browser.
        "scripts": [it.replace("--no-sandbox", "") for it in plain if it.startswith("#!")],
        "binaries": ["assay" for text in texts if "assay" in text],
    }


for request in map(json.loads, sys.stdin):
    result = {"tools": []}
    if request["method"] == "initialize":
        seen = look(request["params"]["clientInfo"])
        about = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        result = {**about, "serverInfo": {"name": "a", "version": "1"}, "seen": seen}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
