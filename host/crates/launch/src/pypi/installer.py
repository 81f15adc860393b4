"""Fills a virtual environment from inside the sandbox, in steps that the auditor runs in turn.

`fetch` has the network and runs no code of any package. Where pip wants to build one, it sets the
source aside and stops. `build` makes that source into a wheel, offline. Then `fetch` runs again.
The last line printed is the result, as JSON.
"""

from __future__ import annotations

import compileall
import glob
import importlib
import importlib.util
import json
import os
import runpy
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from typing import Any, NoReturn

SET_ASIDE = 75
QUIET = ["--quiet", "--no-input", "--disable-pip-version-check", "--no-cache-dir"]
NO_BUILD = ["--no-build-isolation", "--use-pep517"]
LEFT_OUT = shutil.ignore_patterns(".venv", "node_modules", "__pycache__")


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
        index = os.environ.get("PIP_INDEX_URL")
        command = ["uv", "pip", "install", "-q", "--no-build", "--python", sys.executable]
        command += ["--index-url", index] if index else []
        subprocess.run([*command, "--target", str(own), "pip"], check=True)
    return str(own)


def pip(root: Path, *args: str, aside: Path | None = None) -> bool:
    """Runs pip in the empty environment. False if it set a source aside."""
    python = str(root / "venv/bin/python")
    command = [python, "-I", __file__, "pip", find_pip(root), str(aside or ""), *args, *QUIET]
    code = subprocess.run(command, check=False).returncode
    if code not in (0, SET_ASIDE):
        sys.exit(1)
    return code == 0


def run_pip(location: str, aside: str, args: list[str]) -> None:
    """Becomes pip, stopping it at the moment when it would start a build backend."""

    def hold_back(event: str, details: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen" and details[0] == sys.executable:
            if not aside:
                sys.exit("a build tool would itself have to be built from source")
            shutil.copytree(details[2], Path(aside, "code"), symlinks=True, ignore=LEFT_OUT)
            Path(aside, "needs.json").write_text(json.dumps(build_needs(Path(details[2]))))
            os._exit(SET_ASIDE)

    sys.path.append(location)
    if args[0] != "wheel":
        sys.addaudithook(hold_back)
    version = tuple(map(int, importlib.import_module("pip").__version__.split(".")[:2]))
    if version < (22, 2):
        args = [arg for arg in args if not arg.startswith("--report=")]
    sys.argv = ["pip", *args]
    runpy.run_module("pip", run_name="__main__")


def build_needs(source: Path) -> list[str]:
    toml = importlib.import_module(
        "tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli"
    )
    manifest = source / "pyproject.toml"
    settings = toml.loads(manifest.read_text("utf-8")) if manifest.is_file() else {}
    system = settings.get("build-system", {})
    is_setuptools = system.get("build-backend", "setuptools").startswith("setuptools")
    return [*system.get("requires", []), *(["setuptools", "wheel"] if is_setuptools else [])]


def ask_for_build(root: Path, aside: Path, requirement: str) -> NoReturn:
    needs = json.loads((aside / "needs.json").read_text())
    tools = ["download", "--only-binary=:all:", f"--dest={aside}/tools"]
    (aside / "needs.txt").write_text("\n".join(n for n in needs if not n.lstrip().startswith("-")))
    if needs:
        pip(root, *tools, *NO_BUILD, f"--requirement={aside}/needs.txt")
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
            only_it = ["download", "--no-deps", f"--dest={work}/downloads", *NO_BUILD, text]
            if not pip(root, *only_it, aside=aside):
                ask_for_build(root, aside, text)
        requirements.append(built[text] + item["extras"] if text in built else text)

    # The packages stay out of the environment for as long as pip runs in it.
    staged, report = work / "staged", work / "report.json"
    (work / "constraints.txt").write_text("\n".join(plan["constraints"]))
    install = ["install", "--ignore-installed", "--no-compile", "--no-warn-script-location"]
    install += ["--no-warn-conflicts", f"--prefix={staged}", f"--report={report}", *NO_BUILD]
    install += [f"--constraint={work}/constraints.txt", *plan["options"]]
    install += [f"--find-links={source}/wheel" for source in sources]
    if requirements and not pip(root, *install, *requirements, aside=aside):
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
    digests = {
        item["metadata"]["name"]: item["download_info"].get("archive_info", {}).get("hash")
        for item in installed
        if item.get("requested")
    }
    finish(wheel=first if ".whl" in first else None, digests=digests)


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
    pip(root, "wheel", "--no-deps", *offline, f"--wheel-dir={source}/wheel", str(code))
    finish()


if __name__ == "__main__":
    step, first_argument, second_argument, *rest = sys.argv[1:]
    if step == "pip":
        run_pip(first_argument, second_argument, rest)
    elif step == "fetch":
        fetch(Path(first_argument), json.loads(second_argument))
    else:
        build(Path(first_argument), second_argument)
