"""Everything that `derive show` knows, by name. A topic chooses the rules; the engine writes and checks the lines."""

from collections.abc import Callable, Sequence
from functools import partial

from derive.api import diff
from derive.catalog import entropy, layers, network, sigmoid
from derive.catalog.backprop import backprop
from derive.catalog.functions import ACTIVATIONS, FUNCTIONS, LOSSES, catalog_name, letters
from derive.core.errors import DeriveError, did_you_mean
from derive.core.tree import symbol
from derive.records import Page, Parts
from derive.write.blocks import Phrase, Table

TOPICS: dict[str, tuple[str, Callable[[], Parts]]] = {
    "two-logits": ("The sigmoid from two logits", sigmoid.two_logits),
    "logit": ("The logit", sigmoid.logit),
    "threshold": ("Why a threshold cannot learn", sigmoid.threshold),
    "sigmoid": ("The derivative of the sigmoid", sigmoid.sigmoid_derivative),
    "information": ("Information", entropy.information_content),
    "entropy": ("Entropy", entropy.entropy),
    "huffman": ("The Huffman code", entropy.huffman_code),
    "cross-entropy": ("Cross entropy", entropy.cross_entropy),
    "kl-divergence": ("KL divergence", entropy.kl_divergence),
    "gibbs": ("Gibbs' inequality", entropy.gibbs),
    "sigmoid-cross-entropy": ("The sigmoid cross entropy", sigmoid.sigmoid_cross_entropy),
    "sigmoid-cross-entropy-gradient": (
        "The gradient of the sigmoid cross entropy",
        sigmoid.sigmoid_cross_entropy_gradient,
    ),
    "mlp": ("The forward pass of an MLP", network.forward_pass),
    "backprop": ("Backpropagation", lambda: backprop().parts),
    **{name: (title, partial(layers.gradients, name)) for name, (title, *_) in layers.LAYERS.items()},
}
NAMES = tuple(dict.fromkeys([*TOPICS, *(name.replace("_", "-") for name in FUNCTIONS)]))
_SPELLINGS = {letters(name): name for name in NAMES}


def _key(name: str) -> str | None:
    """The one of `NAMES` that `name` spells."""
    return _SPELLINGS.get(letters(catalog_name(name) or " ".join(str(name).split())))


def is_name(text: str) -> bool:
    return _key(text) is not None


def show(name: str, sizes: Sequence[int] | None = None) -> Page:
    """A page of the catalog. `sizes` are those of the layers, for "mlp".

    >>> show("softplus").derivations[0].result
    sigmoid(x)
    """
    if not (key := _key(name)):
        hint = did_you_mean(str(name).lower(), NAMES) or "; `derive show` lists it"
        raise DeriveError(f"the catalog has no {name}{hint}")
    if sizes:
        if key != "mlp":
            raise DeriveError(f"{name} takes no sizes; only mlp does")
        return Page(TOPICS[key][0], network.forward_pass(sizes))
    if key in TOPICS:
        title, parts = TOPICS[key]
        return Page(title, parts())
    function = key.replace("-", "_")
    return Page(function, _function(function))


def _function(name: str) -> Parts:
    entry, output = FUNCTIONS[name], symbol("L" if name in LOSSES else "y")
    return (diff(entry.defining(output), entry.arguments[0]),)


def contents() -> Page:
    rows = [(Phrase("{}", name), Phrase(title)) for name, (title, _) in TOPICS.items()]
    groups = [
        Phrase(words, ", ".join(name.replace("_", "-") for name in group))
        for words, group in (("Activations: {}.", ACTIVATIONS), ("Losses: {}.", LOSSES))
    ]
    return Page("", (Table(((Phrase("name"), Phrase("topic")), *rows)), *groups))


def handout() -> Page:
    return Page("", tuple(map(show, NAMES)))
