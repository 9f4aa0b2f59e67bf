"""In the notes under cases/, ⟦right|wrong⟧ marks a slip. Each is planted alone, and must be the only alarm."""

import re
from pathlib import Path

import pytest

import derive

SLIP = re.compile(r"⟦(.*?)\|(.*?)⟧")
NOTES = {path.name: path.read_text("utf-8") for path in sorted(Path(__file__).with_name("cases").iterdir())}
LEAST_HELD = {"traps.md": 0.45, "more_traps.md": 0.4, "traps_in_words.md": 0.3}  # as a share of the claims


def check(name, planted=None):
    text = SLIP.sub(lambda slip: slip[2 if slip.start() == planted else 1], NOTES[name])
    return derive.check(text=text, format=Path(name).suffix)


@pytest.mark.parametrize("name", NOTES)
def test_a_true_note_raises_no_alarm(name):
    report = check(name)
    assert report.wrong == []
    claims = [finding.verdict for finding in report if finding.verdict != "definition"]
    assert claims.count("holds") >= LEAST_HELD.get(name, 0.9) * len(claims)


@pytest.mark.parametrize(
    ("name", "start"), [(name, slip.start()) for name in NOTES for slip in SLIP.finditer(NOTES[name])]
)
def test_a_planted_slip_is_blamed_on_its_line(name, start):
    assert [finding.line for finding in check(name, start).wrong] == [NOTES[name].count("\n", 0, start) + 1]


@pytest.mark.parametrize(
    "text",
    [
        r"For large $x$, $\log(1+e^x) = x$ in float32.",
        r"Is $\log(a+b) = \log a + \log b$?",
        r"The Gini index is $G = 1 - p^2 - q^2 = 2pq$.",
        r"Let $S = -p\log p - q \log q$. Then $\frac{dS}{dp} = \log\frac{q}{p}$.",
        r"Let $p = \sigma(a/T)$. With unit temperature, $\frac{\partial p}{\partial a} = p(1-p)$.",
    ],
)
def test_what_may_rest_on_words_is_undecided(text):
    assert derive.check(text=text, format="md")[-1].verdict == "undecided"


@pytest.mark.parametrize(
    "text",
    [
        "Take $u = g(s,t) = s - t$.\n\n# Ratios\n\nNow $u = g(s,t) = s/t$, so $\\partial u / \\partial s = 1/t$.",
        r"Let $g(s,t) = st$. With $s = 3, t = 4$, $g(s,t) = 12$. Next, $g(s,t) = s + t$.",
        r"Let $c(t) = t^2$. Later, $\frac{d}{dt}(ct^3) = 3ct^2$.",
        r"Let $h(t) = t^4$. Then $\frac{d^3h}{dt^3}(t) = 24t$.",
        r"$r(x) = \min(x, kx)$, with $k > 1$. For $x > 0$, $r(x) = x$.",
        r"$r = m + e_1$. Then $\frac{d}{dm} (r - m)^2 = -2(r - m)$.",
        r"$(2,3) \cdot (1,4) = 14$",
        r"Let $v = (6,8)$. Then $|v| + 1 = 11$.",
        r"$1 + 2\frac{3}{4} = 3.75$",
        r"$\Theta(n) + \Theta(n) = \Theta(n)$",
        r"Let $L = (y - t)^2$. Some put a half in front. Then $\frac{\partial L}{\partial y} = y - t$.",
        r"That makes $2^{20} \cdot 10^3 = 10^9$ bytes.",
        "$u = A^T v$.\n\n# Loss\n\n" r"$L = u \sum_k t_k$, so $\frac{\partial L}{\partial u} = 1$.",
        r"A student wrote $(a + b)^2 = a^2 + ab + b^2$.",
        r"The slide had “$(a + b)^2 = a^2 + ab + b^2$”.",
        r"Take $(a + b)^2 = a^2 + ab + b^2$. This is wrong.",
        r"Spot the mistake below. $$(a + b)^2 = a^2 + ab + b^2$$",
    ],
)
def test_what_is_no_slip_raises_no_alarm(text):
    assert derive.check(text=text).wrong == []


def test_the_same_words_in_another_sense_spare_no_slip():
    text = r"Let $L = (y - t)^2$. It grows if $y$ is wrong. So $\partial L / \partial y = y - t$. It hurts wrong ones."
    assert len(derive.check(text=text).wrong) == 1
