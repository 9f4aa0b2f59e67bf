"""A model's file: a NumPy archive of two arrays, a JSON header and the parameters. Nothing in it is ever run."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from numeric.mlp.equations import upgraded

FORMAT, VERSION = "derive-nn MLP", 2

Place = str | os.PathLike[str]


class ModelFileError(ValueError):
    """A file that is not a model, is damaged, or is of a newer version."""


def write(path: Place, header: dict[str, Any], parameters: np.ndarray) -> None:
    """The file is replaced whole or not at all."""
    text = json.dumps(_packed({"format": FORMAT, "version": VERSION, **header}))
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {target.parent} to save the model in")
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            np.savez(file, header=np.frombuffer(text.encode(), np.uint8), parameters=parameters)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _packed(value: Any) -> Any:
    """JSON has no tuples, no arrays, and no keys but text."""
    match value:
        case np.ndarray():
            return {"$array": _packed(value.tolist()), "dtype": value.dtype.str}
        case np.generic():
            return _packed(value.item())
        case tuple() | range():
            return {"$tuple": _packed(list(value))}
        case list():
            return [_packed(item) for item in value]
        case dict() if all(isinstance(key, str) and key.isidentifier() for key in value):
            return {key: _packed(item) for key, item in value.items()}
        case dict():
            return {"$pairs": [_packed([*pair]) for pair in value.items()]}
        case None | str() | int() | float():
            return value
    raise ValueError(f"a model's file holds numbers and text, so it cannot hold {value!r}")


def _unpacked(value: dict[str, Any]) -> Any:
    match value:
        case {"$array": items, "dtype": str(dtype)}:
            return np.array(items, dtype)
        case {"$tuple": items}:
            return tuple(items)
        case {"$pairs": items}:
            return dict(items)
    return value


@contextmanager
def reading(path: Place) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
    """The header and the parameters. Whatever the caller finds amiss with them is reported as damage too."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].tobytes(), object_hook=_unpacked)
                if header["format"] != FORMAT:
                    raise ValueError(f"its format is {header['format']!r}")
                if header["version"] > VERSION:
                    raise ModelFileError(
                        f"{path} is a model of version {header['version']}, and this release reads up to version "
                        f"{VERSION}; upgrade derive-nn"
                    )
                if header["version"] == 1:
                    header.update(upgraded(header))
                    if params := header.get("estimator", {}).get("params"):
                        params.update(upgraded(params))
                yield header, archive["parameters"]
        except ModelFileError:
            raise
        except Exception as why:  # zip, npy and JSON each fail in several ways
            raise ModelFileError(f"{path} is cut off, damaged, or not a saved model: {why}") from why
