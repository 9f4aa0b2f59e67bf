"""Checked derivations and textbook LaTeX for the maths of neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.api import diff, evaluate, parse, prove, solve, taylor
    from derive.catalog.backprop import backprop
    from derive.catalog.huffman import huffman
    from derive.catalog.information import cross_entropy, entropy, kl_divergence
    from derive.catalog.topics import show
    from derive.core.errors import DeriveError
    from derive.core.symbolic import sigmoid, softplus
    from derive.handout.build import build
    from derive.notes.files import check
    from derive.records import Derivation, Formula, Page, Step
    from derive.verbs import ask

# Loaded on first use, so that the command starts fast
_HOMES = {
    "api": ("diff", "evaluate", "parse", "prove", "solve", "taylor"),
    "catalog.huffman": ("huffman",),
    "catalog.information": ("cross_entropy", "entropy", "kl_divergence"),
    "catalog.backprop": ("backprop",),
    "catalog.topics": ("show",),
    "core.errors": ("DeriveError",),
    "core.symbolic": ("sigmoid", "softplus"),
    "handout.build": ("build",),
    "notes.files": ("check",),
    "records": ("Derivation", "Formula", "Page", "Step"),
    "verbs": ("ask",),
}
__all__ = [
    "Derivation",
    "DeriveError",
    "Formula",
    "Page",
    "Step",
    "ask",
    "backprop",
    "build",
    "check",
    "cross_entropy",
    "diff",
    "entropy",
    "evaluate",
    "huffman",
    "kl_divergence",
    "parse",
    "prove",
    "show",
    "sigmoid",
    "softplus",
    "solve",
    "taylor",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"derive.{module}"), name)
    raise AttributeError(f"module 'derive' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
