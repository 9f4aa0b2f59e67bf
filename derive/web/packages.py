"""What the page needs besides derive. Each file comes through the user's own pip or npm, and is checked by its hash."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from derive.core.errors import DeriveError

PYTHON, WASM = "3.14", "pyemscripten_2026_0_wasm32"  # as Pyodide has them


class Package(NamedTuple):
    name: str
    version: str
    sha256: str
    platform: str = WASM


PYODIDE = Package("pyodide", "314.0.8", "9a52704e0ae5b07aaacb8e4fed9f1658e8024694a078695ea45ac79dee4cefcb")
KATEX = Package("katex", "0.19.9", "adcc3e23d36757482cd9ff7778458710938cac51a7d0c8991fbc643e2afe3cf4")
WHEELS = (
    Package("sympy", "1.14.0", "e091cc3e99d2141a0ba2847328f5479b05d94a6635cb96148ccb3f34671bd8f5"),
    Package("mpmath", "1.3.0", "a0b2b9fe80bbcd81a6647ff13108738cfb482d481d826cc0e02f5b35e5c88d2c"),
    Package("numpy", "2.6.0", "25d2d483a1f15de63ea4a840f2ba0995bcf6e752a51394d67d3460632022a7fc"),
    Package("python-flint", "0.9.0", "b31f5c00e0e36040ab58d00b3025156e20869b990d776e4bf90f870b1ee11ad3"),
    Package("markdown-it-py", "4.4.0", "54aabf22be5c222fb6267aa11bed4c616658c7cee1ba0dc9bd87a1e3258395ad"),
    Package("mdurl", "0.1.2", "84008a41e51615a49fc9966191ff91509e3c40b939176e643fd50a5c2196b8f8"),
    Package("mdit-py-plugins", "0.8.0", "f8a0ef23a46fd7f647512f9df77b66aefeabd9909ac0fa384ccfa5619c06f31d"),
    Package("docutils", "0.23.2", "6a1fd7a2f948c0f79c004e7667a1e33a7bd201c3eacdcdede797bf5d5ac23d57"),
    # Every wheel of PyYAML has it in pure Python too, and the page takes only that.
    Package(
        "pyyaml", "6.0.5", "33a42822785818bfb7622680a044ac602ff6552c4fd42b126d6ffeee0829e041", "manylinux_2_28_x86_64"
    ),
)


def from_npm(package: Package, folder: Path) -> Path:
    folder.mkdir()
    run([tool("npm"), "pack", "--pack-destination", str(folder), f"{package.name}@{package.version}"], package.name)
    return _verified(package, folder)


def from_pip(wheels: Sequence[Package], folder: Path) -> list[Path]:
    if not find_spec("pip"):
        raise DeriveError("building the page needs pip in this environment; `python -m ensurepip` adds it")
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    for platform in dict.fromkeys(wheel.platform for wheel in wheels):
        pins = [f"{wheel.name}=={wheel.version}" for wheel in wheels if wheel.platform == platform]
        run([*command, "--python-version", PYTHON, "--platform", platform, "--dest", str(folder), *pins], "the wheels")
    return [_verified(wheel, folder) for wheel in wheels]


def _verified(package: Package, folder: Path) -> Path:
    for path in folder.iterdir():
        if hashlib.sha256(path.read_bytes()).hexdigest() == package.sha256:
            return path
    raise DeriveError(f"the download of {package.name} {package.version} does not have the expected checksum")


def tool(name: str) -> str:
    if not (path := shutil.which(name)):
        raise DeriveError(f"building the page needs {name}, which is not on the PATH; it comes with Node.js")
    return path


def run(command: list[str], purpose: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        said = "\n    ".join(line[:200] for line in done.stderr.strip().splitlines()[-6:])
        raise DeriveError(f"could not get {purpose} for the page:\n    {said}")
