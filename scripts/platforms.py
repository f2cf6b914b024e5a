"""Where nextclose installs. Refuses any other Python or platform; with `resolve`, checks the lock for each.

It runs before anything is installed, on whichever Python it is given.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

# TensorFlow's wheels set these, and h5py's keep it from Python 3.14.
PYTHONS = ("3.11", "3.12", "3.13")
PLATFORMS = {
    ("Linux", "x86_64"): "x86_64-manylinux_2_28",
    ("Linux", "aarch64"): "aarch64-manylinux_2_28",
    ("Darwin", "arm64"): "aarch64-apple-darwin",
    ("Windows", "AMD64"): "x86_64-pc-windows-msvc",
}


def objection(python, system, machine):
    if python not in PYTHONS:
        return (
            f"nextclose needs Python {PYTHONS[0]} to {PYTHONS[-1]}, and this is {python}: "
            f"remove .venv, and run make with PYTHON=python{PYTHONS[-1]}."
        )
    if (system, machine) not in PLATFORMS:
        return f"TensorFlow has no build for {system} on {machine}: use docker compose instead."
    return None


def unresolved():
    command = [str(Path(sys.executable).with_name("uv")), "pip", "compile", "pyproject.toml", "--quiet"]
    command += ["--extra", "distributed", "--constraint", "requirements.lock", "--only-binary", ":all:"]
    for python in PYTHONS:
        for target in PLATFORMS.values():
            chosen = ["--python-version", python, "--python-platform", target]
            environment = dict(os.environ, MACOSX_DEPLOYMENT_TARGET="14.0")
            if subprocess.run(command + chosen, env=environment, stdout=subprocess.DEVNULL).returncode:
                return f"requirements.lock does not resolve for Python {python} on {target}."
    print(f"requirements.lock resolves for {len(PYTHONS)} Pythons on {len(PLATFORMS)} platforms.")
    return None


if __name__ == "__main__":
    this = ".".join(platform.python_version_tuple()[:2]), platform.system(), platform.machine()
    sys.exit(unresolved() if sys.argv[1:] == ["resolve"] else objection(*this))
