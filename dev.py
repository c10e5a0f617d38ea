"""Install factfill in .venv, then run its demo or its checks. Requires only Python.

python3 dev.py demo [DEMO OPTIONS]
python3 dev.py test [PYTEST ARGUMENTS]
"""

from __future__ import annotations  # an older Python may start this script

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
CHROMIUM_EXECUTABLES = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]


def run_module(*arguments: str, python: Path | str = VENV_PYTHON, cwd: Path | None = ROOT) -> None:
    """Run `python -m` with `arguments`, and exit with its status if it fails."""
    exit_status = subprocess.call([str(python), "-m", *arguments], cwd=cwd)
    if exit_status:
        sys.exit(exit_status)


def install_debian_package(package: str) -> None:
    """Install `package` if apt-get exists and the user is root."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        print(f"installing {package}", file=sys.stderr)
        subprocess.call(["apt-get", "update", "-qq"])
        subprocess.call(
            ["apt-get", "install", "-y", "-qq", "--no-install-recommends", package],
            env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
            stdout=subprocess.DEVNULL,
        )


def find_chromium() -> str | None:
    """Return the path of the browser for the review page's tests, or None."""
    override = os.environ.get("FACTFILL_CHROMIUM")
    candidates = [override] if override else CHROMIUM_EXECUTABLES
    return next(filter(None, map(shutil.which, candidates)), None)


def find_python() -> str:
    """Return the interpreter of .python-version, the latest that every dependency supports."""
    if "{}.{}".format(*sys.version_info) == PYTHON_VERSION:
        return sys.executable
    return shutil.which(f"python{PYTHON_VERSION}") or sys.exit(
        f"factfill needs Python {PYTHON_VERSION}; install it, and run this script with it"
    )


def install_project(extras: str) -> None:
    """Install factfill with `extras`, such as "[dev]", unless pyproject.toml is unchanged."""
    stamp = VENV / f"installed{extras}.toml"
    pyproject = (ROOT / "pyproject.toml").read_bytes()
    config = VENV / "pyvenv.cfg"
    is_current = config.exists() and f"version = {PYTHON_VERSION}." in config.read_text()
    if is_current and VENV_PYTHON.exists() and stamp.exists() and stamp.read_bytes() == pyproject:
        return
    print(f"installing factfill in {VENV}", file=sys.stderr)
    run_module("venv", *([] if is_current else ["--clear"]), str(VENV), python=find_python())
    run_module(
        "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}"
    )
    stamp.write_bytes(pyproject)


def main(command: str = "", *arguments: str) -> None:
    if command == "demo":
        install_project("")
        run_module("factfill", "demo", *arguments, cwd=None)
    elif command == "test":
        install_project("[dev]")
        if not find_chromium():
            install_debian_package("chromium")  # on failure, the browser tests print the fix
        run_module("ruff", "check")
        run_module("ruff", "format", "--check")
        run_module("mypy")
        run_module("pytest", "--numprocesses=2", "--dist=loadfile", *arguments)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
