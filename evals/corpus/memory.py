"""Measures the auditor's own memory."""

import subprocess
import time
from pathlib import Path


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Waits for the process. Gives the most that it held, without what its children did."""
    peak = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak = max(peak, int(line.split()[1]))
        time.sleep(0.005)
    return peak / 1024
