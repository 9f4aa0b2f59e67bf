"""Greek letters and accents, as the readers and the writers both know them."""

from collections.abc import Container
from itertools import chain, count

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


def unused_stem(taken: Container[str], *options: str) -> str:
    """The first of `options` that is free, or else the first of them repeated."""
    return next(stem for stem in chain(options, (options[0] * k for k in count(2))) if stem not in taken)
