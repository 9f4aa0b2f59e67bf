"""Only a true link holds. In each note, ⟦right|wrong⟧ marks what turns its last link from true to false."""

import re

import pytest

import derive

MARK = re.compile(r"⟦(.*?)\|(.*?)⟧")
SOFTMAX = r"Let $s_i = e^{a_i} / \sum_k e^{a_k}$. "
JACOBIAN = r"\frac{\partial s_i}{\partial a_j}"
SQUARE = r"Let $P, Q \in \mathbb{R}^{d \times d}$. "

SIZES = [
    r"$\sum_{k=1}^m k = ⟦m(m+1)/2|2m⟧$",
    r"$\prod_{k=1}^m 2 = ⟦2^m|m^2 - 1⟧$",
    r"$\sum_{i=1}^p \sum_{j=1}^q c = ⟦pq|p^2⟧ c$",
    r"$\sum_{i=1}^n x_i = \sum_{j=⟦1|0⟧}^n x_j$",
    r"$\sum_{i=1}^n x_i = \sum_{j=1}^⟦n|m⟧ x_j$",
    r"$\sum_{i=1}^{⟦n|n-1⟧} x_i = \sum_i x_i$",
    r"$\sum_{i=1}^⟦2|n⟧ x_i = x_1 + x_2$",
    r"$\frac{\partial}{\partial x_j} \sum_{i=1}^{⟦n|n-1⟧} x_i = 1$",
    r"Let $W \in \mathbb{R}^{m \times n}$. Then $\sum_j (W_{ij} + 1) = \sum_j W_{ij} + ⟦n|m⟧$.",
    r"$z_i = \sum_{j=1}^n W_{ij} x_j$, $\frac{\partial}{\partial W_{kl}} \sum_{i=1}^m z_i^2 = 2 ⟦z_k x_l|z_l x_k⟧$",
]
MATRICES = [
    r"$(W_2 W_1) x = ⟦W_2 W_1|W_1 W_2⟧ x$",
    r"Let $A_k \in \mathbb{R}^{d \times d}$. $(⟦\sum|\prod⟧_k A_k)^T = ⟦\sum|\prod⟧_k A_k^T$",
    r"Let $z \in \mathbb{⟦R|C⟧}$. $\lvert z \rvert^2 = z^2$",
    SQUARE + r"$(PQ)^{-1} = ⟦Q^{-1}P^{-1}|P^{-1}Q^{-1}⟧$",
    SQUARE + r"$(P + Q)^2 = P^2 + ⟦PQ + QP|2PQ⟧ + Q^2$",
    SQUARE + r"With $R = PQ$, $R^2 = ⟦P Q P Q|P^2Q^2⟧$",
    SQUARE + r"$P ⟦\cdot|\odot⟧ Q + Q = PQ + Q$",
    r"Let $a, b \in ⟦\R|\R^{3 \times 3}⟧$. $ab = ba$",
    r"Let $p$ and $q$ be ⟦numbers|$n \times n$ matrices⟧. $pq = qp$",
    r"For ⟦numbers|matrices⟧ $M$ and $N$, $MN = NM$",
    r"$MN = NM$. Here $M$ and $N$ are ⟦numbers|matrices⟧.",
    r"⟦스칼라|행렬⟧ $M$, $N$ 에 대해 $MN = NM$",
    r"Let $\Sigma, \Lambda ⟦>|\succ⟧ 0$. $\Sigma \Lambda = \Lambda \Sigma$",
    r"Let $u, v \in ⟦\mathbb{R}|\mathbb{R}^n⟧$. $\lvert u \cdot v \rvert = \lvert u \rvert \lvert v \rvert$",
    r"$\mathbf{a} ⟦\cdot|\times⟧ \mathbf{b} = \mathbf{b} ⟦\cdot|\times⟧ \mathbf{a}$",
    SQUARE + r"$\operatorname{tr}(PQ) = \operatorname{tr}(⟦QP|P^T Q⟧)$",
    SQUARE + r"$\det(2P) = ⟦2^d|8⟧ \det P$",
    SQUARE + r"$P + ⟦0|10^{-14}⟧ I = P$",
    SQUARE + r"With $c = 2$, $cPQ = ⟦2|3⟧PQ$",
    r"Let $P \in \mathbb{R}^{3 \times ⟦3|2⟧}$. $P + P^T = P^T + P$",
    r"Let $X \in \mathbb{R}^{n \times d}$. $⟦(X^T X)^{-1} X^T X|X (X^T X)^{-1} X^T⟧ = I$",
    r"$(\mathbf{P} \odot \mathbf{Q}) \mathbf{x} = (\mathbf{Q} ⟦\odot|⟧ \mathbf{P}) \mathbf{x}$",
    r"$\lVert c \mathbf{x} \rVert = ⟦\lvert c \rvert|c⟧ \lVert \mathbf{x} \rVert$",
    r"$g(\mathbf{x}) = ⟦\mathbf{x}^T \mathbf{x}|\sum_i x_i⟧$. $g(-\mathbf{x}) = g(\mathbf{x})$",
    r"$⟦z|\mathbf{u}⟧ = Wx$. $\nabla_W (\sum_i u_i^2 + \lVert W \rVert_F^2) = 2W$",
    r"$\mathbf{W}_1 ⟦+|⟧ \mathbf{W}_2 = \mathbf{W}_2 ⟦+|⟧ \mathbf{W}_1$",
]
CONDITIONS = [
    r"$(a + b)^2 = a^2 + b^2$. ⟦Here|Now let⟧ $a = 0$.",
    r"For $u > 0$ ⟦and $u < 5$|or $u < 0$⟧, $\sqrt{u^2} = u$.",
    r"For ⟦|$u < 0$ and for ⟧$u > 0$, $\sqrt{u^2} = u$.",
    r"For ⟦|$u = 1$ or ⟧$u = 2$, $u^2 + 1 = 5$.",
    r"$\sqrt{u^2} = u$ ⟦if|whether or not⟧ $u > 0$.",
    r"Let $u ⟦>|<⟧ 0$. Then $\ln u^4 = 4 \ln u$.",
    r"Let $u ⟦>|\neq⟧ 0$. Then $\ln u^4 = 4 \ln u$.",
    r"Let $u = ⟦|-⟧2$. Then $\ln u^4 = 4 \ln u$.",
    r"For ⟦positive|all real⟧ $u$, $e^{\ln u} = u$.",
    r"Let $u$ be ⟦positive|negative⟧. Then $(\sqrt{u})^2 = u$.",
    r"Let $a, b ⟦>|<⟧ 0$. Then $\sqrt{ab} = \sqrt{a}\sqrt{b}$.",
    r"$\ln u^4 = 4 \ln u$. Here $u ⟦>|<⟧ 0$.",
    r"Let $u ⟦>|<⟧ 0$. Then $\sqrt{u^2} = u$. Next let $u > 0$.",
    r"If $u ⟦>|<⟧ 0$ then $\sqrt{u^2} = u$, and if $u > 0$ then $v = u^3$.",
    r"$\sqrt{u^2} = u$ if $u > 0$, and $\sqrt{u^2} = ⟦-|⟧u$ if $u < 0$.",
    r"⟦If|Unless⟧ $u > 0$, $\sqrt{u^2} = u$.",
    r"Suppose $u > 0$. ⟦Then|Otherwise⟧ $\sqrt{u^2} = u$.",
    r"Let $u > 0$. ⟦Then|Now for all real $u$,⟧ $\sqrt{u^2} = u$.",
    r"Let $u ⟦<|>⟧ 5000$. Then $\sqrt{(u - 5000)^2} = 5000 - u$.",
    r"$\sum_i t_i = ⟦1|2⟧$, so $\sum_i t_i c = c$",
    r"$\sum_i ⟦p|a⟧_i c = c$",
    r"We take ⟦binary|natural⟧ logarithms. $\log 16 = 4$",
    r"Let $u = x^2$ and $y = xu$. $\frac{⟦\partial|d⟧ y}{⟦\partial|d⟧ x} = u$",
    SOFTMAX + rf"⟦Off the diagonal|For all $i$ and $j$⟧, ${JACOBIAN} = -s_i s_j$.",
    SOFTMAX + rf"⟦Off|On⟧ the diagonal, ${JACOBIAN} = -s_i s_j$.",
    SOFTMAX + rf"Take $i \ne j$. ⟦Then|In general⟧ ${JACOBIAN} = -s_i s_j$.",
    SOFTMAX + rf"\begin{{align}} {JACOBIAN} &= s_i(1 - s_j) && i = j \\ &= ⟦|s_i⟧ - s_i s_j && i \ne j \end{{align}}",
    SOFTMAX + rf"$${JACOBIAN} = s_i(1 - s_j) \quad i = j \\ = ⟦|s_i⟧ - s_i s_j \quad \text{{otherwise}}$$",
    r"$xy = 0$, so $(x + y)^3 = x^3⟦ + y^3|⟧$",
]
NUMBERS = [
    "$3^{50} = 71789798769185258877024⟦9|8⟧$",
    "$2^{400} + ⟦0|1⟧ = 4^{200}$",
    "$1 + ⟦0|1⟧ \\cdot 10^{-120} = 1$",
    "$10^{30} x + 1 = 10^{30} x + ⟦1|2⟧$",
    r"$1.5 \times 10^{-40} \cdot 2 = ⟦3|5⟧ \times 10^{-40}$",
    "$0.13 + 0.21 = 0.3⟦4|5⟧$",
    r"$y = (x - 3)^2 ⟦\geq|>⟧ 0$",
    r"$y = x^2 - x + 0.2⟦5|4⟧ \geq 0$",
    r"$\arcsin(\sin x) = ⟦\arcsin(\sin(\pi - x))|x⟧$",
]
PIECES = [
    "$p_i(u) + p_i(⟦u|v⟧) = 2 p_i(u)$",
    "Let $y = x^2$. Then $2y(x) = y(x) + y(⟦x|t⟧)$.",
    r"$\sqrt{u^2} = \begin{cases} u & u > 1 \\ \sqrt{u^2} & u < ⟦2|0⟧ \end{cases}$",
    r"$2 + 2 = 4$⟦| + 1⟧",
    r"$$(a + b)^2 = a^2 + 2ab + b^2 ⟦|\quad c⟧$$",
    r"$$⟦|1 + \text{ the cost of }⟧ 2 + 2 = 4$$",
    r"$(a + b)^2 = ⟦(b + a)^2|\int f⟧ = a^2 + 2ab + b^2$",
    r"$\sum_i x_i y_i = ⟦\sum_i y_i x_i|y_i \sum_i x_i⟧$",
    r"$\log xy = ⟦\log y + \log x|y \log x⟧$",
    r"$f(x) = x e^x$. $f'(x) = \frac{d}{dx} x e^x = ⟦(1 + x)|⟧ e^x$",
    r"$f(x) = x^2$⟦| if $x > 0$⟧. So $f(-2) = 4$",
]
NORMS = [
    r"Let $v \in \mathbb{⟦R|C⟧}^n$. $\|v\|^2 = v^T v$",
    SQUARE + r"$\|P\|_⟦F|2⟧^2 = \sum_i \sum_j P_{ij}^2$",
    SQUARE + r"$\lVert P \rVert⟦_F|⟧^2 = \sum_i \sum_j P_{ij}^2$",
    r"$\nabla_W ||W||_⟦F|2⟧^2 = 2W$",
    r"For a vector $v$, $\|v\|_⟦1|2⟧ = \sum_i \lvert v_i \rvert$",
    r"$\|v\|^2 = ⟦v^T v|v^2⟧$",
    r"Take ⟦the usual|any⟧ norm. $\|v\|^2 = v^T v$",
]
LENGTHS = [
    r"$⟦\sum|\max⟧_i x_i = \sum_j x_j$",
    r"$\max_i (-x_i) = -⟦\min|\max⟧_i x_i$",
    r"$\sum_{1 \le i \le n} i = ⟦n(n + 1)/2|2n⟧$",
    r"$\sum_{k=1}^{2n} k = n(2n ⟦+|-⟧ 1)$",
    r"Let $v \in \mathbb{R}^⟦2|n⟧$. $\|v\|^2 = v_1^2 + v_2^2$",
    r"Let $v \in \mathbb{R}^3$. $v^T v = v_1^2 + v_2^2⟦ + v_3^2|⟧$",
    r"Let $X \in \mathbb{R}^{n \times ⟦n|d⟧}$. $X (X^T X)^{-1} X^T = I$",
    r"$\sum_{k=1}^n \min(k, ⟦n|7⟧) = n(n + 1)/2$",
    r"$\sum_{k=8}^n k = ⟦\sum_{j=8}^n j|0⟧$",
    r"$\sum_{⟦i, j=2|i=1, j=2⟧}^n a_{ij} = \sum_{i=2}^n \sum_{j=2}^n a_{ij}$",
]
NAMES = [
    r"$\boldsymbol{v} - ⟦\mathbf{v}|v⟧ = 0$",
    r"${\bf v} + ⟦{\bf v}|v⟧ = 2{\bf v}$",
    r"Let $\mathbf{u} = 2\mathbf{v}$. Then $⟦\mathbf{u}|u⟧ - 2\mathbf{v} = 0$.",
    r"Let $\mathcal{L} = x^2$. Then $d⟦\mathcal{L}|L⟧/dx = 2x$.",
    r"$\frac{\Delta y}{\Delta x} \Delta x = ⟦\Delta y|\frac{y}{x} \Delta x⟧$",
    r"σ is the ⟦sigmoid|ReLU⟧. $\sigma(-x) = 1 - \sigma(x)$",
    r"$\sigma(-x) = 1 - \sigma(x)$, where $\sigma$ is the ⟦logistic|activation⟧ function.",
    r"We met the sigmoid. Let $\sigma$ be the ⟦same|standard deviation⟧. $\sigma(0) = 1/2$",
    r"With the ⟦sigmoid |⟧activation $\sigma$, $\sigma(0) = 1/2$.",
    r"Take $\sigma⟦| = \tanh⟧$. $\sigma(0) = 1/2$",
    r"$\sigma$는 ⟦시그모이드|활성화⟧ 함수이다. $\sigma(0) = 1/2$",
    r"Let $e$ be the ⟦base of the logarithm|error⟧. $\ln e = 1$",
    r"Let $\delta_{ij}$ be the ⟦Kronecker delta|distance⟧. $\sum_j \delta_{ij} x_j = x_i$",
    r"The $p_i$ are ⟦|not ⟧normalised. $\sum_i p_i c = c$",
    r"Angles are in ⟦radians|degrees⟧. $\frac{d}{dx} \sin x = \cos x$",
    r"Logarithms are to base ⟦10|2⟧. $\log 100 = 2$",
    r"Let $f$ and $g$ be ⟦numbers|functions⟧. $f \circ g = g \circ f$",
]
UNITS = [
    r"$2 \cdot 3 = 6$ ⟦weights|billion⟧",
    r"$1/4 = 0.25$ ⟦of them|per cent⟧",
    r"$5 \cdot 1000 = 5000 \text{ ⟦weights|kg⟧}$",
    r"Let $N = 3$⟦| million⟧. Then $2N = 6$.",
    r"$-\log 0.5 = 0.693$ ⟦nats|bits⟧",
    r"It is ⟦about|exactly⟧ $1/3 = 0.333$.",
    r"$2⟦ \cdot|⟧ \frac{1}{2} = 1$",
]
UPDATES = [
    r"Let $\eta = 0.1$. We ⟦keep|halve⟧ $\eta$. Then $10\eta = 1$.",
    r"$y = x^2$. ⟦|Then $y = y + 1$.⟧ $y - x^2 = 0$",
    r"$y = x^2$. ⟦|Then $y *= 2$.⟧ $dy/dx = 2x$",
    r"$y = x^2$. ⟦|Then $y \mapsto 2y$.⟧ $dy/dx = 2x$",
    r"$f(x) = x^2$. ⟦|Then $f(x) = f(x) + 1$.⟧ $f(2) = 4$",
    r"$f(x) = x^2$. ⟦|Now let $f$ be the cube.⟧ $f(2) = 4$",
    r"$y = x^2$. $y = y + 1$. Let $y = x^3$. $dy/dx = ⟦3x^2|2x⟧$",
    r"$⟦z|y⟧ = \int x$. $\frac{d}{dx}(xy) = y$",
    r"Let $u$ ⟦be a constant|depend on $x$⟧. $\frac{d}{dx}(ux) = u$",
    r"Let $y = y(x)$. $\frac{d}{dx} y^2 = ⟦2y \frac{dy}{dx}|0⟧$",
]
BOUNDS = [
    r"Take $x > 0$. ⟦Then|Now $x$ may have either sign, and⟧ $\sqrt{x^2} = x$.",
    r"Take $x > 0$. ⟦With|Without⟧ this assumption, $\sqrt{x^2} = x$.",
    r"$y = 1 - e^{-100(x - 9)^2} \geq ⟦0|0.5⟧$",
    r"⟦|Let $x \ne 0$.⟧ $(x + 1)^2 = x^2 + 1$⟦ at $x = 0$|, so $x < 1$⟧.",
    r"Let $x ⟦>|<⟧ 0$. $\sqrt{x^2} = x \Rightarrow x > 0$",
    r"For $x ⟦>|\geq⟧ 0$, $x / \lvert x \rvert = 1$",
    r"$y = (x - 7)^2 \geq ⟦0|0.001⟧$",
    r"For $x > 0$, $y = \ln x \leq ⟦8|7⟧ x^{0.05}$",
    r"$s = \sum_{i=1}^⟦5|n⟧ \sin^2 x_i \leq 5$",
]
NOTES = [*SIZES, *MATRICES, *CONDITIONS, *NUMBERS, *PIECES, *NORMS, *LENGTHS, *NAMES, *UNITS, *UPDATES, *BOUNDS]


def claims(text):
    return [finding for finding in derive.check(text=text) if finding.verdict != "definition"]


@pytest.mark.parametrize("note", NOTES)
def test_the_true_link_holds_and_the_false_one_does_not(note):
    assert claims(MARK.sub(r"\1", note))[-1].verdict == "holds"
    assert [finding.verdict for finding in claims(MARK.sub(r"\2", note))][-1:] != ["holds"]


@pytest.mark.parametrize(
    "claim", [r"\sin(x + y) = \sin x + \sqrt{y}", r"\frac{\partial L}{\partial y} = y - t", r"\sum_i x_i^2 = 2c"]
)
def test_to_repeat_a_claim_does_not_bear_it_out(claim):
    assert "holds" not in [finding.verdict for finding in claims(f"${claim}$. Again, ${claim}$.")]


def test_what_the_note_calls_a_mistake_is_not_assumed():
    assert claims(r"A common mistake is $(a+b)^2 = a^2 + b^2$. Then $(a+b)^2 - a^2 = b^2$")[-1].verdict != "holds"


def test_a_percentage_may_be_rounded():
    assert not derive.check(text=r"$2/3 = 67\%$").wrong
    assert derive.check(text=r"$2/3 = 76\%$").wrong


def test_the_link_shown_is_the_link_checked():
    slip, step = claims(r"$(a + 1)^2 = a^2 + a + 1 = a(a + 2) + 1$")
    assert (slip.verdict, step.verdict, step.link) == ("wrong", "holds", "(a + 1)^2 = a(a + 2) + 1")


@pytest.mark.parametrize(
    ("text", "condition"),
    [
        (r"$\ln u^4 = 4 \ln u$", "both sides have a value"),
        (r"For $u > 0$, $\ln u^4 = 4 \ln u$", "u > 0"),
        (r"$XY + YX = 2XY$", "X and Y are numbers"),
        (r"$\frac{d}{dx}(cu) = c \frac{du}{dx}$", "c is constant"),
    ],
)
def test_what_a_link_needs_is_shown(text, condition):
    assert [(finding.verdict, finding.condition) for finding in claims(text)] == [("holds", condition)]


@pytest.mark.parametrize(
    "text",
    [
        r"$\frac{\partial^2 f}{\partial x \partial y} = 2 \frac{\partial^2 f}{\partial y \partial x}$",
        r"$\ell(a + b) = \ell a + \ell b$",
    ],
)
def test_nothing_is_assumed_of_an_unspecified_function(text):
    assert claims(text)[-1].verdict == "undecided"


def test_the_shapes_that_were_inferred_are_shown():
    assert claims(r"$(c A x)^T = c x^T A^T$")[0].reading == "A is a matrix, x is a vector"


def test_a_counterexample_shows_sizes_and_the_digits_that_differ():
    assert claims(r"$\sum_{k=1}^m k = 2m$")[0].reason == "at m = 2 the left is 3 and the right is 4"
    assert claims("$2^{70} = 1180591620717411303425$")[0].reason.startswith(f"the left is {2**70} and")
