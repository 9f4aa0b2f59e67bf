"""Notation that is known and has no meaning here, each with what to write in its place."""

EXPECTATION = r"E may be an expectation or a function; write \mathbb{E}[...] for an expectation"
PROBABILITY = r"this may be a probability or a divergence; write p(y \mid x) or D_{KL}(p \| q)"

_ADVICE = {
    "put its argument in brackets": "Var var Cov cov Pr Prob KL",
    "write it with Cov and Var": "Corr corr",
    "give a distribution as an assumption, or under an expectation": r"\sim ∼",
    "of its kind, only integrals and limits are known": r"\oint \sup \inf \limsup \liminf sup",
    r"a limit needs its variable, as in \lim_{x \to 0}": "lim",
    "use solve for the optimum, or leave out the arg min or arg max": r"\arg \argmin \argmax arg argmin argmax",
    r"write the terms out, or use \sum": r"\dots \ldots \cdots \vdots \ddots ⋯ ...",
    "remainders and rounding are not supported": r"\mod \bmod \pmod \lfloor \lceil ⌊ ⌈ mod div floor ceil round",
    r"its base differs from book to book; write \log_2 or \log_{10}": r"\lg lg ld",
    "write = with a new name on the left, or give the right side alone": (
        r"\approx \propto \simeq \leftarrow \gets \to \rightarrow \mapsto ≈ ∝ ← → ↦"
    ),
    "choose one sign": r"\pm \mp ± ∓",
    "write it with indices": r"\oplus \dagger ⊕ Concat concat",
    "leave it out, and give ranges as assumptions": r"\forall \exists ∀",
    "leave it out, with its note": r"\underset \overset \stackrel",
    r"write a vector in bold, as in \mathbf{x}": r"\underline",
    "of its environments, only cases, matrices and alignments are known": r"\begin \end",
    "of its letters, only R, I, 1, E, V, P and H are known": r"\mathbb",
}
ADVICE = {spelling: advice for advice, spellings in _ADVICE.items() for spelling in spellings.split()}


def refusal(spelling: str) -> str:
    return f"{spelling} cannot be read: {ADVICE[spelling]}"
