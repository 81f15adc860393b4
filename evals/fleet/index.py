"""Builds the site for many reports, and times its list in headless Chromium."""

import json
import os
import queue
import random
import shutil
import subprocess
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .common import parser, report_files, require, write_wasi_list

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
--disable-background-networking --disable-component-update"""
WORDS = ["files", "notes", "search", "git", "database", "browser", "mail", "calendar", "cloud"]
results: queue.Queue[bytes] = queue.Queue()


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        results.put(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def multiply(out: Path, count: int) -> None:
    """Replaces a few real reports with `count` copies, each of its own name and age."""
    originals = [json.loads(path.read_bytes()) for path in report_files(out)]
    shutil.rmtree(out / "reports")
    (out / "reports").mkdir()
    chance = random.Random(1)
    for number in range(count):
        report = chance.choice(originals)
        report["listing"]["name"] = f"org.example/{chance.choice(WORDS)}-{number}"
        report["listing"]["description"] = " ".join(chance.choices(WORDS, k=12))
        released = time.gmtime(time.time() - chance.randrange(10**8))
        report["target"]["published_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", released)
        (out / f"reports/server-{number}.json").write_text(json.dumps(report))


def time_in_browser(site: Path, profile: Path) -> list[tuple[str, float, str]]:
    shutil.copy(Path(__file__).with_name("timer.mjs"), site)
    (site / "timer.html").write_text('<body><script type="module" src="timer.mjs"></script>')
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(site)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    flags = CHROMIUM_FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0)
    address = f"http://127.0.0.1:{server.server_port}/timer.html"
    command = ["chromium", *flags, f"--user-data-dir={profile}", address]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as browser:
        try:
            timings: list[tuple[str, float, str]] = json.loads(results.get(timeout=120))
            return timings
        finally:
            browser.terminate()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--count", type=int, default=25_000)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder, fleet = Path(scratch), [str(options.binary), "fleet"]
        targets, out = write_wasi_list(folder, 4), folder / "out"
        subprocess.run([*fleet, "run", "-q", str(targets), "--out", str(out)], check=True)
        multiply(out, options.count)
        began = time.monotonic()
        subprocess.run([*fleet, "index", "-q", str(out)], check=True)
        size = (out / "site/index.json").stat().st_size / 2**20
        print(f"built in {time.monotonic() - began:.0f} s; index.json has {size:.1f} MB")
        timings = time_in_browser(out / "site", folder / "browser")
    for action, milliseconds, status in timings:
        print(f"{action:<24} {milliseconds:6.0f} ms   {status}")
    require(timings[0][2].startswith(f"{options.count:,} of"), "the page lists every server")


if __name__ == "__main__":
    main()
