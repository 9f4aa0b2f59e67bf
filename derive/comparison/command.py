"""`derive compare`: the function is named in a file, which is run as a module."""

import importlib.util
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from derive.comparison.libraries import library_of
from derive.comparison.search import compare
from derive.core.errors import DeriveError, did_you_mean


def run(place: str, source: Any, library: str | None, assume: str | None) -> int:
    file, _, name = place.rpartition(":")
    if not (file.endswith(".py") and name):
        raise DeriveError(f"name the function as FILE.py:NAME, not {place!r}")
    module = _loaded(Path(file))
    faults = compare(_named(module, name, file), source, library=library or library_of(vars(module)), assume=assume)
    print(faults)
    return 1 if faults else 0


def _loaded(path: Path) -> ModuleType:
    """As a script, it may import its neighbours. Its `__main__` block is not run."""
    spec = importlib.util.spec_from_file_location(f"_compared_{path.stem}", path.resolve(strict=True))
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise DeriveError(f"running {path} raised {type(error).__name__}: {error}") from error
    return module


def _named(module: ModuleType, name: str, file: str) -> Any:
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            raise DeriveError(f"{file} has no {name}{did_you_mean(part, dir(found))}")
        found = getattr(found, part)
    if inspect.isclass(found):
        raise DeriveError(f"{name} is a class; name an instance of it, or a function")
    return found
