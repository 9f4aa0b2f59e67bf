"""Notation that can be read in two ways is refused, with the way to write each.

Each check yields the token to blame and a message. Those that need the grammar stand in the parser.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from derive.core.alphabet import LETTERS
from derive.read import conventions
from derive.read.cursor import Cursor
from derive.read.primes import open_primes
from derive.read.roles import Role, guess
from derive.read.tokens import CLOSERS, OPENERS, OPERANDS, Token
from derive.read.unsupported import ADVICE, refusal
from derive.read.usage import Usage, Use

Doubts = Iterator[tuple[Token, str]]


def check_spelling(usage: Usage) -> None:
    """What is in doubt whether the names are scalars or matrices."""
    _refuse(usage, _words, _commas, _mixed_numbers, _lost_carets, _sum_signs, _upright_letters)
    _refuse(usage, _superscripts, _primes, _compositions, _imaginary_units)


def check_scalars(usage: Usage) -> None:
    """For a source in which nothing else shows a vector or a matrix."""
    _refuse(usage, _matrix_products, _determinants, _inner_products)


def _refuse(usage: Usage, *checks: Callable[[Usage], Doubts]) -> None:
    for check in checks:
        for token, message in check(usage):
            raise usage.error(message, token)


def _places(usage: Usage, kind: str) -> Iterator[Cursor]:
    """A cursor at each token of this kind."""
    cursor = Cursor(usage.source, usage.tokens)
    for cursor.index, token in enumerate(usage.tokens):
        if token.kind == kind:
            yield cursor


def _words(usage: Usage) -> Doubts:
    """A word beside an operand may be an operator that is not known, or prose."""
    for use in usage.uses.values():
        word, token = use.name.stem, use.token
        if len(word) == 1 or word[0] == "Δ" or word in LETTERS or word.lower() in usage.context.functions:
            continue
        if usage.is_declared(word):
            continue
        is_beside = use.following.kind in OPERANDS or usage.tokens[use.start + 1].kind == "["
        if is_beside and word in ADVICE and not usage.stands_alone(use.name):
            yield token, refusal(word)
        elif usage.is_written(use, "\\"):
            text = usage.source[token.position :].partition("{")[2].partition("}")[0]
            if text != text.strip() or word in conventions.PROSE:
                yield token, f'"{word}" is prose; leave it out, and give conditions as assumptions'
            elif is_beside and not use.bracket and usage.is_written(use, r"\operatorname"):
                yield token, f"unknown function {word}"
        elif is_beside and not use.bracket and word.isalpha() and word not in conventions.ABBREVIATIONS:
            yield token, f"{word} may be a function, a factor or prose; write {word}*... for a product"


def _commas(usage: Usage) -> Doubts:
    """0,5 and 1,000"""
    in_list = [False]  # for each bracket that is open
    for k, (before, token, after) in enumerate(zip(usage.tokens, usage.tokens[1:], usage.tokens[2:]), 1):
        if token.kind in OPENERS:
            has_base = [other.kind for other in usage.tokens[k + 3 : k + 5]] == ["number", ")"]  # log(8,2)
            in_list.append(has_base if before.text == "log" else before.kind in ("function", "name", "_", "in", "law"))
        elif token.kind in CLOSERS and in_list[1:]:
            in_list.pop()
        is_between = before.kind == after.kind == "number" and not (token.spaced or after.spaced)
        if token.kind == "," and is_between and (not in_list[-1] or re.match(r"0\d\d", after.text)):
            yield token, "a comma between digits may be a decimal point or mark thousands; write 0.5 or 1000"


def _mixed_numbers(usage: Usage) -> Doubts:
    r"""2\frac{1}{2} and 2½"""
    advice = r"this may be a mixed number or a product; write (2 + \frac{1}{2}) or 2 \cdot \frac{1}{2}"
    for cursor in _places(usage, "frac"):
        whole = cursor.peek(-1)
        if cursor.index == 0 or not whole.text.isdigit() or cursor.peek(-2).kind in ("^", "_"):
            continue
        fraction = "".join(cursor.peek(k).text for k in range(1, 7))
        if (parts := re.match(r"\{(\d+)\}\{(\d+)\}|(\d)(\d)", fraction)) and _is_proper(*filter(None, parts.groups())):
            yield cursor.peek(), advice
    for cursor in _places(usage, "/"):
        position = cursor.peek().position
        is_one_character = unicodedata.decomposition(usage.source[position]).startswith("<fraction>")
        if is_one_character and usage.source[position - 1 : position].isalnum():
            yield cursor.peek(), advice


def _is_proper(top: str, bottom: str) -> bool:
    return (len(top), top) < (len(bottom), bottom)


def _lost_carets(usage: Usage) -> Doubts:
    """Text that is copied from a PDF has e−x, ex and x2 for the powers."""
    if "\\" in usage.source:
        return
    names = Counter(use.name.stem for use in usage.uses.values() if use.name.below)
    for use in usage.uses.values():
        after, next_after = usage.tokens[use.start + 1], usage.tokens[min(use.start + 2, len(usage.tokens) - 1)]
        is_negative = after.kind == "-" and next_after.kind in ("name", "(") and not next_after.spaced
        if str(use.name) == "e" and not usage.is_declared("e") and not after.spaced:
            if is_negative or after.kind == "name":
                yield after, "a caret may be missing after e; write e^(-x) for a power, or use spaces or *"
        elif re.fullmatch(r"\D[23]", use.token.text) and not usage.is_declared(use.token.text):
            is_only = all(other.name == use.name or not other.name.below for other in usage.of_stem(use.name.stem))
            if is_only and len(usage.of_stem(use.name.stem)) > names[use.name.stem]:
                stem, digit = use.token.text[0], use.token.text[1]
                yield use.token, f"{use.token.text} may be a power or a name; write {stem}^{digit} or {stem}_{digit}"


def _sum_signs(usage: Usage) -> Doubts:
    """The letters Σ and Π look like the signs ∑ and ∏."""
    for stem, sign in ("Sigma", r"\sum_i"), ("Pi", r"\prod_i"):
        uses = usage.of_stem(stem)
        if usage.is_declared(stem) or any(use.exponent or conventions.is_bold(use.name) for use in uses):
            continue
        for use in uses:
            is_pasted = not usage.is_written(use, "\\") and not usage.stands_alone(use.name)
            if (use.is_entry or is_pasted) and use.following.kind in OPERANDS and not usage.follows_transpose(use):
                yield use.token, f"{usage.typed(use)} may be a matrix or the sign {sign}; write that, or give a shape"


def _upright_letters(usage: Usage) -> Doubts:
    """Some books set a random variable upright or sans-serif, and its value in italics."""
    for stem, uses in usage.stems.items():
        upright = [use for use in uses if usage.is_written(use, (r"\mathrm", r"\mathsf"))]
        italic = {use.name for use in uses if not usage.is_written(use, "\\")}
        for use in upright if len(stem) == 1 and stem not in "deT" else ():
            if use.name in italic:
                yield use.token, f"{stem} is written in two fonts, but a font does not make a new name"


def _superscripts(usage: Usage) -> Doubts:
    """A superscript that is a word, or a letter that is never used as a number, may be a label."""
    bases: dict[str, list[Use]] = defaultdict(list)
    for use in usage.uses.values():
        if use.exponent and str(use.name) != "e" and usage.tokens[use.start - 1].kind not in ("^", "_"):
            if _is_word(use, usage):
                yield use.exponent[0], "this superscript may be a label or a power; write a subscript, or * in a power"
            kinds = [token.kind for token in use.exponent]
            if kinds == ["+"] or (kinds == ["-"] and use.following.spaced):
                yield use.exponent[0], "this sign may be a label or open a power; write a label as a subscript"
            if kinds in (["name"], ["number"], ["name", "+", "number"], ["name", "-", "number"]):
                bases[use.exponent[0].text].append(use)
    loose = {
        letter: uses
        for letter, uses in bases.items()
        if len(usage.of_stem(letter)) <= len(uses) and not usage.is_declared(letter)
    }
    latin = (uses for letter, uses in loose.items() if len(letter) == 1 and letter.islower())
    tags = Counter(name for uses in latin for name in {use.name for use in uses if use.is_entry})  # x_i^a - x_i^p
    for letter, uses in loose.items():
        if letter == "k" and letter not in usage.summed and all(use.name in usage.context.declared for use in uses):
            continue  # X is the variable itself, so X^k is its power
        if _labels(letter, uses) or (letter.isalpha() and any(tags[use.name] > 1 for use in uses)):
            name, letter = usage.typed(uses[0]), LETTERS.get(letter, letter)
            ways = f"write {name}^{{({letter})}} for a label, {name}^({letter}) for a power"
            transposes = f", or {name}^T for a transpose" if letter == "t" else ""
            yield uses[0].exponent[0], f"the {letter} on {name} may be a label or a power; {ways}{transposes}"


def _is_word(use: Use, usage: Usage) -> bool:
    first, *others = use.exponent
    if any(token.kind != "name" or token.text in LETTERS or usage.is_declared(token.text) for token in use.exponent):
        return False
    if not others:
        return len(first.text) > 1 and first.text.isalpha() and "\\" in usage.source
    if any(token.spaced for token in others):
        return False
    is_loose = all(usage.is_only_raised(token.text) for token in use.exponent)  # the gt of w^{gt}
    return is_loose or conventions.is_capital(use.name) or conventions.is_bold(use.name) or len(others) > 1


def _labels(letter: str, uses: list[Use]) -> bool:
    """Whether books raise this letter on these names as a label."""
    names = {use.name for use in uses if use.name.stem not in conventions.DECAYS}
    on_array = any(conventions.is_capital(name) or conventions.is_bold(name) for name in names)
    if letter in conventions.NEVER_POWERS:
        return True
    rows = (use for use in uses if use.name in names or use.name.stem in conventions.WEIGHTS)
    if letter == "t" and any(use.following.kind in ("name", "accent") for use in rows):  # w^t x
        return True
    if letter in (*conventions.STEPS, "1"):
        return on_array or len(names) > 1
    if len(letter) == 1 and letter.islower():
        return any(map(conventions.is_bold, names))
    return on_array and letter in ("pi", *conventions.PARAMETERS)


def _primes(usage: Usage) -> Doubts:
    """Those that are surely transposes have been turned into such."""
    for use in () if usage.has_transposes else open_primes(usage):
        if use.following.kind in ("name", "accent", "(") or use.following.text == "*":
            name = usage.typed(use)
            yield use.token, f"{name}' may be a transpose or another name; write {name}^T, or {name}_prime"


def _compositions(usage: Usage) -> Doubts:
    for use in usage.uses.values():
        if use.following.text in (r"\circ", "∘") and use.name.stem in conventions.LIKELY_FUNCTIONS:
            is_array = conventions.is_bold(use.name) or use.is_entry or usage.has_shape(use.name)
            if not is_array:
                yield use.following, r"this may be a composition or a product; write f(g(x)), or u \odot v"


def _imaginary_units(usage: Usage) -> Doubts:
    """The i of e^{ix}"""
    subscripts = {str(script) for use in usage.uses.values() for script in use.name.below}
    letters = {letter for letter in conventions.IMAGINARY if not usage.is_declared(letter)} - subscripts - usage.summed
    for use in usage.of_stem("e"):
        for token in use.exponent:
            if token.text in letters:
                yield (
                    token,
                    f"{token.text} may be the imaginary unit, but numbers here are real; use another letter",
                )


def _matrix_products(usage: Usage) -> Doubts:
    """W x, x W, X β, A x and K⁻¹"""
    for use in usage.uses.values():
        is_entry = use.is_entry or len(use.name.below) > 1 or usage.is_summed(use.name)
        if not is_entry and not usage.has_shape(use.name) and _multiplies(use, usage):
            yield use.token, _shape_wanted(usage.typed(use), "a matrix", "m x n")


def _multiplies(use: Use, usage: Usage) -> bool:
    """Whether a letter that is usual for a matrix stands beside what may be a vector."""
    name, before, after = use.name, usage.preceding.get(use.token.position), usage.uses.get(use.following.position)
    is_factor = not use.bracket or guess(use, usage) is Role.FACTOR
    if [token.kind for token in use.exponent] == ["-", "number"] and use.exponent[1].text == "1":
        return is_factor and conventions.is_capital(name) and name.stem not in conventions.COUNTS
    if name.stem in conventions.LIKELY_MATRICES - conventions.MATRICES:
        return after is not None and after.name.stem in conventions.INPUTS and not after.exponent and not use.exponent
    if name.stem not in conventions.MATRICES or (name.stem == "X" and name.below):  # β₁X₁
        return False
    if name.stem == "W" and before and before.name.stem in conventions.VECTORS | conventions.BATCHES:
        return True
    if use.bracket:
        return is_factor and name.stem != "X"
    if after is None or str(after.name) == "e":
        return False
    return name.stem == "W" or after.name.stem == "W" or not conventions.is_capital(after.name)


def _determinants(usage: Usage) -> Doubts:
    """log |K| and |Σ|"""
    for use in usage.uses.values():
        if use.start and usage.tokens[use.start - 1].kind in ("|", "|(") and conventions.is_capital(use.name):
            is_likely = re.search("log|ln", usage.before(use, 3)) or use.name.stem in conventions.COVARIANCES
            if usage.has_shape(use.name) or use.name.below[1:]:
                continue
            if is_likely:
                yield use.token, _shape_wanted(usage.typed(use), "a matrix under a determinant", "n x n")
            if usage.context.nabla:
                yield use.token, "these bars may be a determinant or act on each entry; write det or abs"


def _inner_products(usage: Usage) -> Doubts:
    """w · x_i, and the w · x of an author who writes other products without a sign."""
    is_marked = any(use.is_value and use.following.kind in ("name", "function") for use in usage.uses.values())
    for cursor in _places(usage, "*"):
        left, right = usage.ending_at.get(cursor.index), usage.uses.get(cursor.peek(1).position)
        if cursor.peek().text in (r"\cdot", "·", "⋅", "@") and left and right:
            for weights, sample in (left, right), (right, left):
                is_whole = weights.name.stem in conventions.WEIGHTS and not weights.name.below
                is_sample = sample.name.stem == "x" and (sample.is_entry or is_marked)
                if is_whole and is_sample and not usage.has_shape(weights.name):
                    yield weights.token, _shape_wanted(usage.typed(weights), "a vector", "n")


def _shape_wanted(name: str, kind: str, shape: str) -> str:
    return f'{name} may be {kind} or a number; assume "{name}: {shape}" or "{name} in R"'
