"""Greek letters and accents, as the readers and the writers both know them."""

from collections.abc import Container
from dataclasses import replace
from itertools import chain, count

from derive.core.nodes import Name

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon"
_SMALL += " phi chi psi omega"
_CAPITAL = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"

GREEK = {**dict(zip(_SMALL.split(), "αβγδεζηθικλμνξπρστυφχψω")), **dict(zip(_CAPITAL.split(), "ΓΔΘΛΞΠΣΦΨΩ"))}
LETTERS = {"varphi": "φ", "vartheta": "ϑ", "varrho": "ϱ", "varepsilon": "ε", **GREEK, "ell": "ℓ"}

# Name.accent: (LaTeX command, combining character)
ACCENTS = {
    "hat": ("hat", "\u0302"),
    "bar": ("bar", "\u0304"),
    "tilde": ("tilde", "\u0303"),
    "dot": ("dot", "\u0307"),
    "vec": ("vec", "\u20d7"),
}
FONTS = ("mathbf", "boldsymbol", "mathcal")
ITALIC = "mathit"  # the font of a variable e or pi, which must not pass for the constant
MARKS = {"prime": "'", "star": "*"}  # accents that follow the letter
BARE = "bare"  # the font of a short word that is typed as plain letters, as the hh of W_{hh} is
BARS, SET = "||", "{}"  # Name.brackets of the size of a set: written |B|, or implied by a sum over B
SIGNS = ("+", "-", "*")  # as labels
_SPELLED = {letter: word for word, letter in LETTERS.items()}


def squared(name: Name) -> Name:
    """σ² as one name."""
    return replace(name, stem=LETTERS.get(name.stem, name.stem) + "²", spelling="")


def root_of(name: Name) -> Name | None:
    """The σ of the name σ²."""
    return replace(name, stem=word_for(name.stem[0]), spelling="") if name.stem[1:] == "²" else None


def word_for(letter: str) -> str:
    """sigma, for σ"""
    return _SPELLED.get(letter, letter)


def unused_stem(taken: Container[str], *options: str) -> str:
    """The first of `options` that is free, or else the first of them repeated."""
    return next(stem for stem in chain(options, (options[0] * k for k in count(2))) if stem not in taken)
