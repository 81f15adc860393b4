"""The sensor for Python, found through `PYTHONPATH`. A connection to its port gets a reading."""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys

PORTS = "MCP_ASSAY_SENSOR_PORTS"


def listen(first: int, count: int) -> None:
    """Serves readings on the first of the ports that no other process of the server has."""
    import json
    import socket
    import threading

    import assay_answers
    import assay_coverage
    import assay_signals
    import assay_sinks
    import assay_validators

    def serve(server: socket.socket) -> None:
        while True:
            with contextlib.suppress(Exception), server.accept()[0] as connection:
                # The server has started, and the programs that its tools run need no sensor.
                if os.environ.pop(PORTS, None):
                    assay_sinks.arm()
                reading = {
                    "answers": assay_answers.take(),
                    "signals": assay_signals.take(),
                    "code": assay_coverage.take(),
                }
                text = json.dumps(reading, default=str, ensure_ascii=False)
                connection.sendall(text.encode(errors="replace"))

    for port in range(first, first + count):
        with contextlib.suppress(OSError):
            server = socket.create_server(("127.0.0.1", port))
            threading.Thread(target=serve, args=[server], daemon=True).start()
            assay_answers.install()
            assay_sinks.install()
            assay_validators.install()
            assay_coverage.install()
            return


def run_shadowed() -> None:
    """Runs the `sitecustomize` that this one hides."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


run_shadowed()
# If it fails, the server runs without the sensor, which the auditor then reports.
with contextlib.suppress(Exception):
    listen(*map(int, os.environ[PORTS].split("+")))
