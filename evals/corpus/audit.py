"""Audits one target the way a user would."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .fixture import fixture
from .manifest import CorpusError, Target


def audit(auditor: list[str], target: Target, program: Path, output: Path) -> dict[str, Any]:
    """Writes the report to `output`, and returns it."""
    server = target.server
    with tempfile.TemporaryDirectory() as scratch, fixture(server, Path(scratch)) as start:
        options = ["--quiet", "--output", str(output)]
        options += ["--workdir", str(start.workdir)]
        for name, value in start.env.items():
            options += ["--env-plain", f"{name}={value}"]
        for name in server.secret_env:
            options += ["--env", name]
        if start.database:
            options += ["--allow-net", start.database, "--active"]
        # The audit makes up a value for a secret that is not set, so no real one gets near it.
        env = {name: value for name, value in os.environ.items() if name not in server.secret_env}
        command = [*auditor, *options, "--", str(program), *start.args]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode != 0:
        raise CorpusError(f"the audit of {target.label} failed:\n{done.stderr[-2000:]}")
    report: dict[str, Any] = json.loads(output.read_text(encoding="utf-8"))
    return report
