"""Whether a name before a bracket is a function, as in h(2x), or a factor, as in y(1 - y).

The assumptions come first, then the other uses of the name, and last the conventions. What is left is refused.
"""

import re
from enum import Enum, auto

from derive.core.alphabet import LETTERS
from derive.core.kinds import Sort
from derive.core.tree import Name, Node
from derive.read import conventions
from derive.read.cursor import outermost
from derive.read.leibniz import MARKERS, PARTIAL
from derive.read.unsupported import EXPECTATION, PROBABILITY
from derive.read.usage import Bracket, Usage, Use


class Role(Enum):
    FACTOR = auto()
    FUNCTION = auto()  # an unspecified one
    SIGMOID = auto()
    SPECIAL = auto()  # one of `conventions.SPECIAL`
    INDICATOR = auto()
    UNCLEAR = auto()


def role_of(use: Use, usage: Usage) -> Role:
    """The role of a name that the source does not define as a function. It is never `UNCLEAR`."""
    if not usage.context.strict:
        return Role.SIGMOID if _is_sigma(use, usage) else Role.FACTOR
    if use.is_value or _is_differential(use, usage):
        return Role.FACTOR
    if usage.context.kind(use.name).sort is Sort.FUNCTION:
        return Role.FUNCTION
    _check_operator(use, usage)
    role, name = guess(use, usage), usage.typed(use)
    ways = f'write {name}·(...) for a product, or assume "{name}: function"'
    if role is Role.SIGMOID and _may_be_a_spread(use, usage):
        raise usage.error(f"σ may not be the sigmoid here; write sigmoid(...) or softmax(...), or {ways}", use.token)
    if role is Role.UNCLEAR and usage.is_value(use.name):
        raise usage.error(f"{name} is used both as a variable and as a function; {ways}", use.token)
    if role is Role.UNCLEAR or (role is Role.FUNCTION and use.following.kind == "["):
        raise usage.error(f"{name} may be a function or a factor; {ways}", use.token)
    return role


def guess(use: Use, usage: Usage) -> Role:
    name, is_value = use.name, usage.is_value(use.name)
    if _is_sigma(use, usage):
        return Role.SIGMOID
    if _is_special(use, usage):
        return Role.SPECIAL
    if use.bracket is Bracket.LIST:
        return Role.FUNCTION
    if use.bracket is Bracket.TEST:
        if name.stem in conventions.INDICATORS and not is_value:
            return Role.INDICATOR
        return Role.FACTOR if is_value or name.stem in conventions.COEFFICIENTS else Role.UNCLEAR
    if use.primed:
        return _of_a_primed(use, usage)
    if is_value:
        return _of_a_value(use, usage)
    if use.raised:  # the π of V^π(s)
        return Role.UNCLEAR
    return Role.FUNCTION if use.key in usage.applied else _by_convention(use, usage)


def _is_special(use: Use, usage: Usage) -> bool:
    """Γ(x), B(a, b), ψ(x), Φ(x), and φ(x) beside Φ(x). A feature map has a script, a font or a vector."""
    name = use.name
    if name.stem not in conventions.SPECIAL or name != Name(name.stem) or usage.is_value(name):
        return False
    if name.stem == "Gamma":
        return True
    if name.font or usage.context.kind(name).sort is Sort.FUNCTION or use.following.kind != "(":
        return False
    if name.stem == "B":
        return outermost(list(use.inside)).count(",") == 1 and not use.primed
    has_vector = any(token.text in conventions.BOLD for token in use.inside) or usage.context.matrices
    is_map = (has_vector and not use.holds_vectors) or usage.follows_transpose(use)
    if is_map or use.bracket in (Bracket.LIST, Bracket.GIVEN, Bracket.TEST):
        return False
    if name.stem in ("phi", "varphi"):
        return any(_is_special(other, usage) for other in usage.of_stem("Phi"))
    is_activation = any(token.text in ("w", "W") for token in use.inside)
    is_one_of_two = any(other.bracket for stem in ("phi", "varphi") for other in usage.of_stem(stem))  # φ(x) ψ(x)
    return name.stem == "Phi" or not (is_activation or is_one_of_two)


def _is_sigma(use: Use, usage: Usage) -> bool:
    is_plain = use.name == Name("sigma") and use.end == use.start + 1
    return is_plain and use.bracket is not None and not usage.is_value(use.name)


def _may_be_a_spread(use: Use, usage: Usage) -> bool:
    """σ is also a standard deviation, a function that gives one, a scale in an exponent, and the softmax of σ(z)_i."""
    sigmas = usage.of_stem("sigma")
    is_variance = all([token.text for token in other.exponent] == ["2"] for other in sigmas)
    inside = {token.position for other in sigmas for token in other.inside}
    has_mean = any(mean.token.position not in inside for mean in usage.of_stem("mu"))
    names = {token.position for token in use.inside if token.position in usage.uses}
    is_scale = use.bracket is Bracket.SUM and len(names) > 1 and re.search(r"(e\^|exp)[({]?-$", usage.before(use, 4))
    return is_variance or has_mean or bool(is_scale) or use.beyond.kind == "_"


def _is_differential(use: Use, usage: Usage) -> bool:
    """The d of d(x^2)/dx."""
    has_variable = any(other.following.kind in ("name", "accent") for other in usage.of_stem(use.name.stem))
    return use.name == PARTIAL.value or (Node("name", value=use.name) in MARKERS and has_variable)


def _check_operator(use: Use, usage: Usage) -> None:
    if use.bracket is Bracket.GIVEN or (use.bracket is Bracket.TEST and use.name.stem in ("p", "P")):
        raise usage.error(PROBABILITY, use.token)
    is_energy = use.bracket is Bracket.NAME and not use.inside[0].text[0].isupper()  # E(x), but not E(X)
    if use.name.stem == "E" and not usage.is_value(use.name) and not is_energy:
        raise usage.error(EXPECTATION, use.token)


def _of_a_primed(use: Use, usage: Usage) -> Role:
    """f'(x) is a derivative, and w'(x - μ) is not."""
    if use.key in usage.applied:
        return Role.FUNCTION
    is_coefficient = use.bracket is Bracket.SUM and use.name.stem in conventions.COEFFICIENTS
    return Role.FACTOR if is_coefficient or conventions.is_bold(use.name) or usage.is_value(use.name) else Role.FUNCTION


def _of_a_value(use: Use, usage: Usage) -> Role:
    """A name that is a value elsewhere is a factor, unless something speaks for a function."""
    name = use.name
    if usage.has_shape(name):
        return Role.FACTOR
    if use.bracket is Bracket.NAME:
        return Role.UNCLEAR
    if conventions.is_bold(name) or any(token.text == name.stem for token in use.inside):
        return Role.FACTOR
    is_likely = use.bracket is Bracket.TERM and name.stem in conventions.LIKELY_FUNCTIONS
    return Role.UNCLEAR if is_likely or (name == Name("sigma") and not usage.is_declared("sigma")) else Role.FACTOR


def _by_convention(use: Use, usage: Usage) -> Role:
    name, stem = use.name, use.name.stem
    is_entry = use.is_entry or usage.is_summed(name)
    is_likely = stem in conventions.LIKELY_FUNCTIONS or name.font == "mathcal"
    if (stem in conventions.FUNCTIONS and not is_entry) or usage.is_written(use, r"\operatorname"):
        return Role.FUNCTION
    if is_likely and stem in conventions.ACTIVATIONS and not is_entry and any(part.text == "W" for part in use.inside):
        return Role.FUNCTION  # φ(Wx + b)
    is_bold_matrix = conventions.is_bold(name) and conventions.is_capital(name) and stem != "F"
    is_inverse = [token.kind for token in use.exponent] == ["-", "number"] and use.bracket is Bracket.SUM  # Ω⁻¹(y - μ)
    if is_bold_matrix or (is_inverse and not is_likely):
        return Role.FACTOR
    is_before_transpose = usage.before(use, 1) == ")" and use.beyond.kind == "^" and usage.has_transposes
    is_enclosed = usage.follows_transpose(use) or (is_before_transpose and not is_likely)  # (x - μ)ᵀ P (x - μ)
    if (is_enclosed and conventions.is_capital(name)) or (
        usage.context.matrices and stem in conventions.LIKELY_MATRICES and not is_likely
    ):
        return Role.FACTOR
    is_word = len(stem) > 1 and stem not in LETTERS
    if is_word and usage.is_written(use, "\\"):  # \text{LayerNorm}(x + y), or \text{lr}(g + 1)
        return Role.UNCLEAR if stem.islower() else Role.FUNCTION
    if usage.is_written(use, r"\mathrm") and not name.below:  # an upright letter names a function
        return Role.UNCLEAR
    from_one = [token.text for token in use.inside[:2]] in (["1", "-"], ["1", "+"])
    if use.holds_vectors and not (
        is_entry or is_likely or from_one or is_word
    ):  # y(wᵀx + b), but θ(wᵀx) and k(‖x - y‖)
        return Role.FACTOR if stem in conventions.SCALES else Role.UNCLEAR
    if use.bracket is Bracket.TERM and (is_likely or not is_entry):
        return Role.FUNCTION if is_likely else Role.UNCLEAR
    if is_entry:  # g_j (y_j - t_j), but φ_j(x - μ)
        return Role.UNCLEAR if stem in conventions.BASIS_FUNCTIONS else Role.FACTOR
    if is_likely or any(str(script) in conventions.PARAMETERS for script in name.below):
        return Role.UNCLEAR
    return Role.FACTOR if is_word or from_one or stem in conventions.COEFFICIENTS else Role.UNCLEAR
