"""The measurements. They run as an ordinary user, where loopback is the only network."""

import json
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

from . import floor
from .timing import medians, memory_of, run

FUZZER_FLAGS = "--mode tools --protocol stdio --no-network --security-audit --seed 1"
MANY_TOOLS = Path(__file__).with_name("many_tools.py")


def print_table(seconds: dict[str, float], profiles: dict[str, list[floor.Profile]]) -> None:
    """`engine` is how much longer the server was waited for than by the bare client."""
    columns = ["seconds", "x floor", "x peer", *floor.PARTS, "engine", "auditor"]
    print(" " * 12 + "".join(f"{column:>9}" for column in columns))
    for name, time in seconds.items():
        row = [time, time / seconds["floor"], time / seconds.get("mcp-fuzzer", math.nan)]
        if name in profiles:
            parts = [median(each[part] for each in profiles[name]) for part in floor.PARTS]
            shares = [sum(parts) - seconds["floor"], time - sum(parts)]
            row += parts if name == "floor" else parts + shares
        print(f"{name:<12}" + "".join(f"{figure:9.2f}" for figure in row), flush=True)


@dataclass
class Bench:
    binary: str
    rounds: int
    engines: list[str]
    fuzzer: str | None

    def audit(self, engine: str, command: list[str], *flags: str) -> list[str]:
        return [self.binary, "run", "-q", "--sandbox", engine, *flags, "--", *command]

    def server(self, name: str, command: list[str], variables: dict[str, str]) -> None:
        env, data = {**os.environ, **variables}, Path("data")
        flags = [f"--env-plain={key}={value}" for key, value in variables.items()]
        # Under --ci, an audit that left something out fails, and so cannot pass for a quick one.
        flags += ["--mount=data:rw", "--ci"]

        def in_fresh_folder(action: Callable[[], object]) -> None:
            shutil.rmtree(data, ignore_errors=True)
            data.mkdir()
            (data / "notes.txt").write_text("A note\n")
            action()

        recordings: dict[str, list[Path]] = {engine: [] for engine in self.engines}
        floors: list[floor.Profile] = []

        def audit(engine: str) -> None:
            recordings[engine].append(Path(f"{engine}-{len(recordings[engine])}.jsonl"))
            run(self.audit(engine, command, *flags, f"--record={recordings[engine][-1]}"), env)

        # This also compiles the plugins, which happens once on a user's machine.
        in_fresh_folder(partial(audit, self.engines[0]))
        first = floor.read_recording(recordings[self.engines[0]].pop())
        contenders: dict[str, Callable[[], object]] = {
            "floor": lambda: floors.append(floor.replay(command, env, first.calls)),
            **{engine: partial(audit, engine) for engine in self.engines},
        }
        if self.fuzzer:
            fuzzer = [self.fuzzer, *FUZZER_FLAGS.split(), "--endpoint", " ".join(command)]
            contenders["mcp-fuzzer"] = partial(run, fuzzer, env, (0, 1))
        fresh = {name: partial(in_fresh_folder, action) for name, action in contenders.items()}
        seconds = medians(dict(fresh), self.rounds)

        memory = memory_of(self.audit(self.engines[0], command, *flags), env)
        print(f"\n{name}: {len(first.calls)} calls, {first.starts} starts, {memory:.0f} MB")
        profiles = {
            engine: [floor.read_recording(path).profile for path in paths]
            for engine, paths in recordings.items()
        }
        print_table(seconds, {"floor": floors, **profiles})

    def demo(self) -> None:
        def first_use() -> None:
            with tempfile.TemporaryDirectory() as cache:
                run([self.binary, "demo"], {**os.environ, "MCP_ASSAY_CACHE_DIR": cache})

        warm = partial(run, [self.binary, "demo"], dict(os.environ))
        warm()
        seconds = medians({"warm": warm, "first": first_use}, self.rounds)
        print(f"\ndemo: {seconds['warm']:.2f} s warm, {seconds['first']:.2f} s on first use")

    def many_tools(self, count: int, delay: float, *flags: str) -> list[str]:
        # Where it lies, this whole repository would be copied and scanned as its project.
        command = [sys.executable, shutil.copy(MANY_TOOLS, "server.py"), str(count), str(delay)]
        return self.audit(self.engines[0], command, "--format=json", *flags)

    def scaling(self) -> None:
        env = dict(os.environ)
        audits = {str(n): partial(run, self.many_tools(n, 0), env) for n in (100, 1000)}
        small, large = medians(dict(audits), min(self.rounds, 3)).values()
        print(f"\n100 tools: {small:.2f} s; 1,000 tools: {large:.2f} s; {large / small:.1f} times")

    def many_tools_memory(self) -> None:
        env = dict(os.environ)
        run(self.many_tools(1, 0), env)
        for count in (1500, 5000):
            plain = [word for word in self.many_tools(count, 0) if word != "--format=json"]
            print(f"\n{count} tools: {memory_of(plain, env):.0f} MB", flush=True)

    def reports(self) -> None:
        env, count = dict(os.environ), 10_000
        report = json.loads(run([self.binary, "demo", "--format=json"], env))
        report["findings"] = [
            {
                **it,
                "tool": f"tool_{number}",
                "fingerprint": f"{number:016x}",
                "group": f"{number:016x}",
            }
            for number, it in zip(range(count), cycle(report["findings"]))
        ]
        Path("large.json").write_text(json.dumps(report))
        render = [self.binary, "report", "large.json", "--format"]
        formats = {name: partial(run, [*render, name], env) for name in ("html", "sarif")}
        html, sarif = medians(dict(formats), min(self.rounds, 3)).values()
        print(
            f"\n{count} findings: HTML {html:.2f} s; SARIF {sarif:.2f} s; {sarif / html:.2f} times"
        )

    def sleeping(self, command: list[str]) -> None:
        """A recording has each call's time by the server's clocks, which waiting would cost."""
        audit = partial(
            run, self.audit(self.engines[0], command, "--record=sleep.jsonl"), dict(os.environ)
        )
        took = medians({"audit": audit}, min(self.rounds, 3))["audit"]
        recording = floor.read_recording(Path("sleep.jsonl"))
        calls, slept = len(recording.calls), recording.profile["calls"]
        print(f"\neverything: {took:.1f} s for {calls} calls that take the server {slept:.1f} s")

    def slow_tools(self) -> None:
        delay, limit = 0.3, 10
        report = json.loads(run(self.many_tools(8, delay), dict(os.environ)))
        took, serial = report["phases"]["total"] / 1000, report["calls"] * delay
        print(f"\nslow tools: {took:.1f} s for calls that take {serial:.1f} s one after another")
        hanging = partial(run, self.many_tools(50, 3600, f"--max-time={limit}"), dict(os.environ))
        took = medians({"hanging": hanging}, min(self.rounds, 3))["hanging"]
        print(f"hanging tools: {took:.1f} s under --max-time {limit}")
