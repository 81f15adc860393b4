"""Runs deploy/job.yaml on a real one-node cluster, kills a pod, and compares with one machine.

Run it as root. cluster.sh lists what it needs; so are bubblewrap and a static BusyBox.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from . import image
from .common import REPOSITORY, outcomes, parser, require, write_wasi_list

HERE = Path(__file__).parent
PATIENCE = 900


def kubectl(*arguments: str, send: object = None) -> str:
    command = ["kubectl", *arguments]
    return subprocess.check_output(command, input=json.dumps(send), text=True)


def program(name: str) -> Path:
    return Path(shutil.which(name) or sys.exit(f"error: {name} is not installed"))


def write_list(folder: Path, count: int) -> Path:
    (folder / "notes").mkdir(parents=True)
    (folder / "notes/a.txt").write_text("A note\n")
    shutil.copy(HERE / "notes.sh", folder)
    targets = write_wasi_list(folder, count)
    with targets.open("a") as lines:
        lines.writelines(f"--name native-{n} sh notes.sh ./notes\n" for n in range(4))
    return targets


def start_job(binary: Path, fleet: Path) -> None:
    busybox = dict.fromkeys(["sh", "sed", "head", "tr", "sleep", "true"], program("busybox"))
    image.load("mcp-assay.test/pause:1", {"sleep": program("busybox")}, ["sleep", "86400"])
    programs = {"mcp-assay": binary, "bwrap": program("bwrap"), **busybox}
    image.load("mcp-assay:latest", programs, ["mcp-assay"])

    size, modes = {"storage": "1Gi"}, ["ReadWriteMany"]
    volume = {"capacity": size, "accessModes": modes, "hostPath": {"path": str(fleet)}}
    claim = {"resources": {"requests": size}, "accessModes": modes}
    for kind, spec in [("PersistentVolume", volume), ("PersistentVolumeClaim", claim)]:
        head = {"apiVersion": "v1", "kind": kind, "metadata": {"name": "mcp-assay-fleet"}}
        kubectl("create", "-f", "-", send={**head, "spec": spec})
    print(kubectl("create", "-f", str(REPOSITORY / "deploy/job.yaml")), end="")


def wait_for_job(fleet: Path) -> tuple[dict[str, Any], str]:
    """Kills the first pod that has written a report. Gives the Job's status and that pod's name."""
    killed, deadline = "", time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        status = json.loads(kubectl("get", "job/mcp-assay-fleet", "-o", "json"))["status"]
        if {"Complete", "Failed"} & {entry["type"] for entry in status.get("conditions", [])}:
            return status, killed
        if not killed and outcomes(fleet):
            running = kubectl("get", "pods", "--field-selector=status.phase=Running", "-o", "name")
            for killed in running.split()[:1]:
                kubectl("delete", killed, "--grace-period=0", "--force")
                print(f"killed {killed} with {len(outcomes(fleet))} reports written", flush=True)
        time.sleep(0.2 if not killed else 2)
    sys.exit(f"error: the Job did not end in time\n{kubectl('describe', 'pods')}")


def run_alone(binary: Path, folder: Path, count: int) -> None:
    targets = write_list(folder / "fleet", count)
    command = [str(binary), "fleet", "run", "-q", str(targets), "--sandbox=bubblewrap"]
    subprocess.run([*command, "--out", str(folder / "single")], check=True)
    os.chown(folder / "fleet", 1000, 1000)


def compare(binary: Path, folder: Path) -> None:
    fleet, single = folder / "fleet", folder / "single"
    start_job(binary, fleet)
    status, killed = wait_for_job(fleet)
    print(kubectl("get", "nodes,jobs,pods"))
    merged = outcomes(fleet)
    require(status.get("completedIndexes") == "0-3", "all four shards completed")
    require(bool(killed) and status.get("failed", 0) >= 1, "a pod was killed, and replaced")
    require(bool(merged["native-0"]["findings"]), "the native sandbox works in a pod")
    require(merged == outcomes(single), f"all {len(merged)} results equal those of one machine")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--count", type=int, default=200, help="how many WASI targets")
    arguments.add_argument("--in-cluster", type=Path, help="set by the command itself")
    options = arguments.parse_args()
    if options.in_cluster:
        return compare(options.binary, options.in_cluster)
    folder = tempfile.mkdtemp(prefix="mcp-assay-cluster-")
    run_alone(options.binary, Path(folder), options.count)
    again = [sys.executable, "-m", "evals.fleet.kubernetes", *sys.argv[1:], "--in-cluster", folder]
    if subprocess.run(["bash", str(HERE / "cluster.sh"), folder, *again]).returncode:
        sys.exit(f"The cluster's logs are in {folder}/logs")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
