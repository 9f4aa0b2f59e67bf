"""Notation that is known and has no meaning here, each with what to write in its place."""

EXPECTATION = r"expectations and variances are not supported; write the mean out, as in \frac{1}{N}\sum_i"
PROBABILITY = "a probability or a divergence is not worked out; write its formula, or give it a name such as p"

_ADVICE = {
    EXPECTATION: r"\mathbb{E} \mathbb{V} \E \Var \Cov Var var Cov cov Corr corr",
    PROBABILITY: r"\mathbb{P} \parallel \Pr \KL Pr Prob KL",
    "distributions are not supported; write out the density": r"\sim ∼",
    "integrals and limits are not supported": r"\int \iint \oint \lim \sup \inf ∫ lim sup",
    "to differentiate an objective, leave out the arg min or arg max": r"\arg \argmin \argmax arg argmin argmax",
    r"write the terms out, or use \sum": r"\dots \ldots \cdots \vdots \ddots ⋯",
    "remainders and rounding are not supported": r"\mod \bmod \pmod \lfloor \lceil ⌊ ⌈ mod div floor ceil round",
    r"its base differs from book to book; write \log_2 or \log_{10}": r"\lg lg ld",
    "write = with a new name on the left, or give the right side alone": (
        r"\approx \propto \simeq \leftarrow \gets \to \rightarrow \mapsto ≈ ∝ ← → ↦"
    ),
    "choose one sign": r"\pm \mp ± ∓",
    "write it with indices": r"\oplus \dagger ⊕ Concat concat",
    "a gradient is not stopped here; give the part a name of its own, and leave it undefined": "sg stopgrad detach",
    "leave it out, and give ranges as assumptions": r"\forall \exists ∀",
    "leave it out, with its note": r"\underset \overset \stackrel",
    r"write a vector in bold, as in \mathbf{x}": r"\underline \overrightarrow",
    "write factorial(n) or binomial(n, k)": r"\binom \choose !",
    "of its environments, only cases, matrices and alignments are known": r"\begin \end",
    "of its letters, only R, I and 1 are known": r"\mathbb",
}
ADVICE = {spelling: advice for advice, spellings in _ADVICE.items() for spelling in spellings.split()}


def refusal(spelling: str) -> str:
    return f"{spelling} cannot be read: {ADVICE[spelling]}"
