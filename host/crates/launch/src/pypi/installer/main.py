"""Fills a virtual environment from inside the sandbox, in steps that the auditor runs in turn.

`fetch` has the network and runs no code of any package. Where pip wants to build one, it sets the
source aside and stops. `build` makes that source into a wheel, offline. Then `fetch` runs again.
The last line printed is the result, as JSON.
"""

from __future__ import annotations

import compileall
import glob
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import parse_qs, unquote, urlsplit

SET_ASIDE = 75
QUIET = ["--quiet", "--no-input", "--disable-pip-version-check", "--no-cache-dir"]
NO_BUILD = ["--no-build-isolation", "--use-pep517"]
GIT_URL = re.compile(r"(?:^|(?<=[@\s]))git\+(\S+)")


def finish(**result: object) -> NoReturn:
    print(json.dumps(result))
    sys.exit(0)


def find_pip(root: Path) -> str:
    """Returns a folder or wheel from which pip can be imported."""
    spec = importlib.util.find_spec("pip")
    if spec and spec.origin:
        return str(Path(spec.origin).parent.parent)
    for folder in (
        sysconfig.get_path("stdlib") + "/ensurepip/_bundled",
        "/usr/share/python-wheels",
    ):
        for wheel in glob.glob(folder + "/pip-*.whl"):
            return wheel
    own = root / "work/pip"
    if not own.exists():
        if not shutil.which("uv"):
            sys.exit(f"{sys.executable} has no pip; install pip (python3-pip) or uv")
        # This pip will hold the user's credentials, so only the user's own index may supply it.
        index = os.environ.get("MCP_ASSAY_OWN_INDEX")
        command = ["uv", "pip", "install", "-q", "--no-build", "--python", sys.executable]
        command += ["--index-url", index] if index else []
        subprocess.run([*command, "--target", str(own), "pip"], check=True)
    return str(own)


def pip(root: Path, options: list[str], packages: list[str], aside: Path | None = None) -> bool:
    """Runs pip in the empty environment. False if it set a source aside."""
    runner = str(Path(__file__).with_name("run_pip.py"))
    command = [str(root / "venv/bin/python"), "-I", "-B", runner, find_pip(root), str(aside or "")]
    # Packages are arguments: in a file, pip would fill in `${NAME}` from the user's credentials.
    code = subprocess.run([*command, *options, *QUIET, "--", *packages], check=False).returncode
    if code not in (0, SET_ASIDE):
        sys.exit(1)
    return code == 0


def check_out(requirement: str, folder: Path) -> str:
    """Clones the repository that a requirement names, as pip cannot, and names the clone."""
    named = GIT_URL.search(requirement)
    if not named:
        return requirement
    url = urlsplit(named[1])
    path, _, revision = url.path.rpartition("@") if "@" in url.path else (url.path, "", "HEAD")
    address, revision = f"{url.scheme}://{url.netloc}{path}", unquote(revision)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()

    def git(*args: str) -> bool:
        return subprocess.run(["git", *args], cwd=folder, check=False).returncode == 0

    # A commit may be abbreviated, and only then is it looked up in the history.
    is_commit = re.fullmatch("[0-9a-f]{4,40}", revision)
    is_cloned = (
        git("clone", "-q", "--no-checkout", "--", address, ".")
        and (
            (is_commit and git("checkout", "-q", revision, "--"))
            or (
                git("fetch", "-q", "--", "origin", revision) and git("checkout", "-q", "FETCH_HEAD")
            )
        )
        and git("submodule", "-q", "update", "--init", "--recursive")
    )
    if not is_cloned:
        sys.exit("the repository could not be checked out; check its address and revision")
    source = (folder / parse_qs(url.fragment).get("subdirectory", [""])[0]).resolve()
    if folder.resolve() not in (source, *source.parents):
        sys.exit("the subdirectory lies outside the repository")
    return requirement.replace(named[0], source.as_uri())


def ask_for_build(root: Path, aside: Path, requirement: str) -> NoReturn:
    needs = json.loads((aside / "needs.json").read_text())
    if needs:
        pip(root, ["download", "--only-binary=:all:", f"--dest={aside}/tools", *NO_BUILD], needs)
    (aside / "requirement").write_text(requirement)
    (aside / "wheel").mkdir()
    finish(build=aside.name)


def fetch(root: Path, plan: dict[str, Any]) -> NoReturn:
    environment, work = root / "venv", root / "work"
    venv.create(environment, symlinks=True, clear=True)
    sources = sorted(work.glob("source-*"))
    aside = work / f"source-{len(sources)}"
    built = {
        (source / "requirement").read_text(): str(wheel)
        for source in sources
        for wheel in source.glob("wheel/*.whl")
    }
    work.mkdir(exist_ok=True)

    requirements = []
    for item in plan["requirements"]:
        text = item["text"]
        if item["is_source"] and text not in built:
            only_it = ["download", "--no-deps", f"--dest={work}/downloads", *NO_BUILD]
            if not pip(root, only_it, [check_out(text, work / "checkout")], aside):
                ask_for_build(root, aside, text)
        requirements.append(built[text] + item["extras"] if text in built else text)

    # The packages stay out of the environment for as long as pip runs in it.
    staged, report = work / "staged", work / "report.json"
    if any("${" in line or "\n" in line for line in plan["constraints"]):
        sys.exit("a constraint holds a variable or a line break; write NAME==VERSION")
    (work / "constraints.txt").write_text("\n".join(plan["constraints"]))
    install = ["install", "--ignore-installed", "--no-compile", "--no-warn-script-location"]
    install += ["--no-warn-conflicts", f"--prefix={staged}", f"--report={report}", *NO_BUILD]
    install += [f"--constraint={work}/constraints.txt", *plan["options"]]
    install += [f"--find-links={source}/wheel" for source in sources]
    if requirements and not pip(root, install, requirements, aside):
        ask_for_build(root, aside, "")
    for folder in ("lib", "lib64"):
        for site in staged.glob(f"{folder}/*/site-packages"):
            move_into(site, environment / "lib" / site.relative_to(staged / folder))
        shutil.rmtree(staged / folder, ignore_errors=True)
    move_into(staged, environment)

    site = next(environment.glob("lib/*/site-packages"))
    for project in plan["projects"]:
        link_project(environment, site, project)
    installed = json.loads(report.read_text("utf-8"))["install"] if report.exists() else []
    first = Path(requirements[0]).name if requirements else ""
    shutil.rmtree(work, ignore_errors=True)
    # The install is read-only later, so this is the only chance to save the work of every start.
    compileall.compile_dir(site, quiet=2, workers=1)
    # pip has checked these versions against the index. A wheel's own folder may claim any.
    releases = {
        item["metadata"]["name"]: {
            "version": item["metadata"]["version"],
            "digest": item["download_info"].get("archive_info", {}).get("hash"),
        }
        for item in installed
        if item.get("requested")
    }
    finish(wheel=first if ".whl" in first else None, releases=releases)


def move_into(source: Path, target: Path) -> None:
    for entry in source.glob("*"):
        if (target / entry.name).is_dir():
            move_into(entry, target / entry.name)
        else:
            entry.replace(target / entry.name)


def link_project(environment: Path, site: Path, project: dict[str, Any]) -> None:
    """Makes an editable install of a local project without running its build backend."""
    stem = f"{project['name'].replace('-', '_')}-{project['version']}"
    (site / f"{stem}.pth").write_text("\n".join(project["paths"]))
    (site / f"{stem}.dist-info").mkdir(exist_ok=True)
    metadata = f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n"
    (site / f"{stem}.dist-info/METADATA").write_text(metadata)
    for name, target in project["scripts"].items():
        module, _, function = target.split("[")[0].strip().partition(":")
        script = environment / "bin" / name
        script.write_text(
            f"#!/usr/bin/env python\nimport sys\nfrom {module} import {function.split('.')[0]}\n"
            f"sys.exit({function}())\n"
        )
        script.chmod(0o755)


def build(root: Path, name: str) -> NoReturn:
    source = root / "work" / name
    code = shutil.copytree(source / "code", Path(tempfile.mkdtemp(), "code"), symlinks=True)
    offline = ["--no-index", f"--find-links={source}/tools", "--use-pep517"]
    pip(root, ["wheel", "--no-deps", *offline, f"--wheel-dir={source}/wheel"], [str(code)])
    finish()


if __name__ == "__main__":
    step, first_argument, second_argument = sys.argv[1:]
    if step == "fetch":
        fetch(Path(first_argument), json.loads(second_argument))
    else:
        build(Path(first_argument), second_argument)
