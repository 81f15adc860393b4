"""Packs programs of this machine into a container image, so that nothing has to be pulled."""

import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from pathlib import Path


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(content), 0o755
    archive.addfile(entry, io.BytesIO(content))


def _layer(programs: dict[str, Path]) -> bytes:
    files = {f"usr/bin/{name}": path for name, path in programs.items()}
    for path in programs.values():
        libraries = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", libraries):
            files["usr" + library.removeprefix("/usr")] = Path(library)
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in ("bin", "lib", "lib64"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, f"usr/{name}"
            archive.addfile(link)
        for name, path in files.items():
            _add(archive, name, path.read_bytes())
    return buffer.getvalue()


def load(tag: str, programs: dict[str, Path], entrypoint: list[str]) -> None:
    """Gives containerd an image with `programs` in /usr/bin, and the libraries that they need."""
    layer = _layer(programs)
    config = {
        "os": "linux",
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "config": {"Entrypoint": entrypoint, "Env": ["PATH=/usr/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": ["layer.tar"]}]
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        _add(archive, "layer.tar", layer)
        _add(archive, "config.json", json.dumps(config).encode())
        _add(archive, "manifest.json", json.dumps(manifest).encode())
    command = ["ctr", "--namespace", "k8s.io", "images", "import", "-"]
    subprocess.run(command, input=buffer.getvalue(), stdout=subprocess.DEVNULL, check=True)
