"""Times several things in turn, so that a busy machine slows them all alike."""

import statistics
import subprocess
import time
from collections.abc import Callable

from ..corpus.memory import peak_megabytes


def medians(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            began = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - began)
    return {name: statistics.median(times) for name, times in seconds.items()}


def run(command: list[str], env: dict[str, str], codes: tuple[int, ...] = (0,)) -> bytes:
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in codes:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr.decode()[-2000:]}")
    return done.stdout


def memory_of(command: list[str], env: dict[str, str]) -> float:
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        megabytes = peak_megabytes(process)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed while its memory was measured")
    return megabytes
