"""Any text as LaTeX that prints it and does nothing else, and how much room that takes."""

import re
import unicodedata

from derive.core.alphabet import LETTERS

_PAIRS = """≤ le ≥ ge ≠ ne ≈ approx ≡ equiv ∼ sim ∝ propto ≪ ll ≫ gg ± pm ∓ mp × times ÷ div · cdot ⋅ cdot ∘ circ ⊙ odot
⊗ otimes ⊕ oplus → to ← leftarrow ↔ leftrightarrow ⇒ Rightarrow ⇐ Leftarrow ⇔ Leftrightarrow ↦ mapsto ↑ uparrow ∞ infty
∂ partial ∇ nabla ∑ sum ∏ prod ∫ int √ surd ∈ in ∉ notin ⊂ subset ⊆ subseteq ∪ cup ∩ cap ∅ emptyset ∀ forall ∃ exists
¬ neg ∧ wedge ∨ vee ⊤ top ⊥ perp ‖ Vert ⟨ langle ⟩ rangle ⪰ succeq ⪯ preceq ℓ ell • bullet ★ bigstar ✓ checkmark
ς varsigma ϵ epsilon ϕ phi ϑ vartheta µ mu ℝ mathbb{R} ℕ mathbb{N} ℤ mathbb{Z} 𝔼 mathbb{E}""".split()
SYMBOLS = {  # what TeX has only in maths
    **{letter: f"\\{name}" for name, letter in reversed(LETTERS.items())},
    **{sign: f"\\{name}" for sign, name in zip(_PAIRS[::2], _PAIRS[1::2])},
    **{sign: f"{{}}^{{{plain}}}" for sign, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿ", "0123456789-+n")},
    **{"°": r"{}^\circ", "′": r"{}^\prime", "ᵀ": r"{}^\top"},
    **{sign: f"{{}}_{plain}" for sign, plain in zip("₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₙₜ", "0123456789ijknt")},
    **{"−": "-", "\N{GREEK SMALL LETTER OMICRON}": "o"},
}
_IN_MATHS = {sign: "\\" + sign for sign in "_%&#${}"}
_IN_MATHS |= {"\\": r"\backslash ", "~": r"{\sim}", "^": r"{\wedge}", "<": "{<}", ">": "{>}", "|": r"\vert "}

# TeX's text font lacks these, or sets another sign in their place. The numbers are places in its typewriter font.
_TYPED = {"`": 18, **{sign: ord(sign) for sign in '"_^~'}}
_IN_TEXT = {
    **{sign: f"${tex}$" for sign, tex in SYMBOLS.items()},
    **{sign: "\\" + sign for sign in "%&#"},
    **{sign: f"${_IN_MATHS[sign]}$" for sign in "\\{}<>|"},
    "$": r"{\upshape\char36}",
    **{sign: rf"{{\usefont{{OT1}}{{cmtt}}{{m}}{{n}}\char{place}}}" for sign, place in _TYPED.items()},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # a command before them would take them for its own
    **{"\N{NO-BREAK SPACE}": "~", "\N{SOFT HYPHEN}": r"\-", **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff", "{}")},
}
_IN_A_LABEL = _IN_TEXT | {"'": r"{\usefont{OT1}{cmtt}{m}{n}\char13}"}
_IN_CODE = _IN_A_LABEL | {sign: rf"{{\char{ord(sign)}}}" for sign in '\\{}<>|$"_^~'} | {"'": r"{\char13}", " ": r"\ "}

_WIDTHS = {" .,:;!'il[]": 3.0, "fjrst()-I": 3.9, "cez": 4.5, "ago0123456789": 5.0, "w": 7.3, "m": 8.4, "MW": 10.3}
_WIDTH = {sign: width for signs, width in _WIDTHS.items() for sign in signs} | {" ": 3.4}


def _spelled(text: str, table: dict[str, str]) -> str:
    signs = (table.get(sign) or (sign if sign.isprintable() else " ") for sign in unicodedata.normalize("NFC", text))
    return re.sub(r"([-,])(?=\1)", r"\1{\\kern0pt}", "".join(signs))  # no ligatures


def in_text(text: str) -> str:
    return _spelled(text, _IN_TEXT)


def in_a_label(text: str) -> str:
    """Sign for sign, so that a straight quote stays straight."""
    return _spelled(text, _IN_A_LABEL)


def in_code(text: str) -> str:
    """For the typewriter font, with every space kept."""
    return _spelled(text, _IN_CODE)


def in_maths(text: str) -> str:
    r"""MathJax prints the backslash of an escape inside \text, so each escape stands outside."""
    text = "".join(sign if sign.isprintable() else " " for sign in text).replace("`", "'")
    runs = re.split(f"([{re.escape(''.join(_IN_MATHS))}])", text)
    return "".join(_IN_MATHS.get(run) or rf"\text{{{run}}}" for run in runs if run)


def text_width(text: str) -> float:
    """In points, in Computer Modern Roman at 10 pt."""
    return sum(_WIDTH.get(sign) or (10 if sign > "\u2000" else 7.8 if not sign.islower() else 5.6) for sign in text)
