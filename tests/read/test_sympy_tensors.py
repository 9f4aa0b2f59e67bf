"""SymPy's sums and matrices, against SymPy's own derivative of the same thing written out at a small size."""

from itertools import product

import pytest
import sympy as sp

import derive

i, j, k, p = sp.symbols("i j k p", integer=True)
m, n = sp.symbols("m n", integer=True, positive=True)
X, Y, W = sp.IndexedBase("X"), sp.IndexedBase("Y", positive=True), sp.IndexedBase("W")
A, B, F = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n), sp.MatrixSymbol("F", m, n)
v, y, row = sp.MatrixSymbol("v", n, 1), sp.MatrixSymbol("y", m, 1), sp.MatrixSymbol("r", 1, n)
c, long = sp.Symbol("c", real=True), sp.Symbol("long", integer=True)
SIZES = {m: 2, n: 3}


def valued(expr):
    entries = expr.atoms(sp.Indexed, sp.Symbol, sp.matrices.expressions.matexpr.MatrixElement)
    return float(
        expr.xreplace(
            {entry: 1 + sum(k * ord(a) for k, a in enumerate(str(entry), 1)) ** 2 % 97 / 50 for entry in entries}
        )
    )


def written_out(expr):
    """Outermost sum first, since an inner one may end at its index."""
    if isinstance(expr, sp.Sum) and expr.limits[1:]:
        index, first, last = expr.limits[-1]
        return sum(sp.Sum(expr.function, *expr.limits[:-1]).subs(index, k).doit() for k in range(first, last + 1))
    return expr.doit()


def by_entry(found, place):
    """The result at one place. Its free indices are the `axes`."""
    letters = [str(index) for index in found.axes]
    result = found.result.subs(SIZES)
    free = {atom: place[letters.index(str(atom))] for atom in result.atoms(sp.Symbol) if str(atom) in letters}
    return result.subs(free).doit()


@pytest.mark.parametrize(
    ("expr", "first"),
    [
        (sp.Sum(X[i] ** 2, (i, 1, n)), 1),
        (sp.log(sp.Sum(sp.exp(c * X[i]), (i, 0, n - 1))), 0),
        (sp.Sum(X[i] * Y[i], (i, 1, 3)) ** 2, 1),
        (sp.Sum(W[i, j] * X[i] * X[j], (i, 1, n), (j, 1, n)), 1),
        (sp.Sum(X[i] * X[j], (j, 1, i), (i, 1, n)), 1),
        (sp.Sum(sp.KroneckerDelta(i, j) * X[i] * X[j] * Y[j], (i, 0, n - 1), (j, 0, n - 1)), 0),
        (sp.Product(X[i] + Y[i], (i, 0, n - 1)), 0),
        (sp.Sum(sp.loggamma(X[long]) * sp.log(Y[long]), (long, 1, n)) / n, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("wrt", [X, X[k]], ids=str)
def test_a_sum_keeps_its_bounds_and_its_symbols(expr, first, wrt):
    found = derive.diff(expr, wrt)
    for place in first, first + 2:
        assert valued(by_entry(found, [place])) == pytest.approx(valued(written_out(expr.subs(SIZES)).diff(X[place])))


def explicit(expr):
    sized = expr.subs(SIZES)
    written = sized.xreplace({matrix: matrix.as_explicit() for matrix in sized.atoms(sp.MatrixSymbol)}).doit()
    return written.as_explicit()[0, 0] if written.is_Matrix else written


@pytest.mark.parametrize(
    ("expr", "wrt"),
    [
        (sp.Trace(F.T * F) - 3, F),
        (v.T * A * v, v),
        ((F * v - y).T * (F * v - y), v),
        (sp.Trace(A * B - 2 * c * A**2 + sp.Identity(n)), A),
        (sp.Trace(sp.HadamardProduct(A, B) * A), A),
        (sp.Trace(A.applyfunc(lambda u: u * sp.sin(u)) * B), A),
        (row * A * v, A),
        (row * A * row.T, row),
        (sp.Sum(A[i, i] * v[i, 0], (i, 0, n - 1)), v),
    ],
    ids=str,
)
def test_a_matrix_expression(expr, wrt):
    found, plain, entries = derive.diff(expr, wrt), explicit(expr), wrt.subs(SIZES)
    for place in product((0, 1), repeat=2):
        if all(index < size for index, size in zip(place, entries.shape)):
            ours = by_entry(found, [index for index, size in zip(place, entries.shape) if size != 1])
            assert valued(ours) == pytest.approx(valued(plain.diff(entries[place])))


def test_an_inverse_and_a_determinant_are_those_of_the_text():
    typed = derive.parse("tr(A^{-1} B) + log(det(A))", "A: n x n, B: n x n")
    assert set(derive.parse(sp.Trace(A.I * B) + sp.log(sp.Determinant(A))).subject.args) == set(typed.subject.args)


def test_a_short_sum_is_a_formula_in_scalars():
    assert derive.diff(sp.Sum(X[i] ** 2, (i, 1, 3)), X[2]).result == 2 * X[2]
    assert derive.diff(sp.Sum(c**i, (i, 4, 1)), c).result.expand() == sp.Sum(c**i, (i, 4, 1)).doit().diff(c)


@pytest.mark.parametrize(
    ("expr", "wrt"),
    [
        (sp.Sum(c**i, (i, 0, sp.oo)), c),
        (sp.Sum(X[i], (i, 0, n - 1)) * sp.Sum(Y[i], (i, 1, n)), X),
        (sp.Trace(A**sp.S.Half), A),
        (sp.exp(A), A),
        (sp.Matrix([c, c**2]), c),
        (sp.I * c, c),
        (c * sp.Symbol("c"), c),
    ],
    ids=str,
)
def test_what_has_no_meaning_here_is_refused(expr, wrt):
    with pytest.raises(derive.DeriveError):
        derive.diff(expr, wrt)
