"""Measures audits against a bare client and against mcp-fuzzer. Run it as root, on an idle machine.

It installs what it needs, then becomes an ordinary user in a network of loopback alone.
"""

import argparse
import ctypes
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ..corpus import manifest
from ..corpus.install import install
from .measure import Bench

SERVERS = ["filesystem", "memory", "time"]
PARTS = [*SERVERS, "everything", "demo", "scaling", "many-tools", "slow", "reports"]
FUZZER = "mcp-fuzzer==0.7.0"
CLONE_NEWNET = 0x40000000


def install_fuzzer(folder: Path) -> str:
    program = folder / "bin/mcp-fuzzer"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run(
            [folder / "bin/pip", "install", "-q", "--only-binary=:all:", FUZZER], check=True
        )
    return str(program)


def confine(user: pwd.struct_passwd, home: str) -> None:
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        sys.exit("error: cannot make a network namespace; run this as root")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.chown(home, user.pw_uid, user.pw_gid)
    os.initgroups(user.pw_name, user.pw_gid)
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    kept = {name: os.environ[name] for name in ("PATH", "DOCKER_HOST") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=home)
    Path(home, "work").mkdir()
    os.chdir(Path(home, "work"))


def measure(
    bench: Bench, parts: list[str], servers: dict[str, tuple[Path, manifest.Server]]
) -> None:
    folder = str(Path("data").absolute())
    for name, (program, server) in servers.items():
        command = [str(program), *(word.replace("{workdir}", folder) for word in server.args)]
        variables = {key: value.replace("{workdir}", folder) for key, value in server.env.items()}
        if name in SERVERS:
            bench.server(name, command, variables)
        else:
            bench.sleeping(command)
    others = {
        "demo": bench.demo,
        "scaling": bench.scaling,
        "many-tools": bench.many_tools_memory,
        "slow": bench.slow_tools,
        "reports": bench.reports,
    }
    for name in filter(others.__contains__, parts):
        others[name]()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m evals.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--binary", type=Path, default=Path("target/release/mcp-assay"))
    parser.add_argument(
        "--store", type=Path, default=Path(tempfile.gettempdir(), "mcp-assay-speed")
    )
    parser.add_argument("--user", default="nobody", help="who must be able to reach Docker")
    parser.add_argument("--engines", default="bubblewrap,gvisor,docker")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-peer", action="store_true", help="leave out mcp-fuzzer")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    healthy = [target for target in manifest.load(["healthy"]) if target.name in options.parts]
    servers = {target.name: (install(target, options.store), target.server) for target in healthy}
    fuzzer = None if options.no_peer or not servers else install_fuzzer(options.store / "peer")
    with tempfile.TemporaryDirectory() as home:
        binary = shutil.copy(options.binary, home)
        bench = Bench(binary, options.rounds, options.engines.split(","), fuzzer)
        if os.fork() == 0:
            confine(pwd.getpwnam(options.user), home)
            return measure(bench, options.parts, servers)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))


main()
