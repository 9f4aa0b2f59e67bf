"""A formula as its author wrote it.

SymPy reorders terms and multiplies out on construction, which loses the author's order and can erase a step.
So every line of a derivation is a `Node`, which changes only when a rule changes it.

    op                        args                          value
    number                                                  an int or a Decimal, never negative
    name                                                    a Name
    index                                                   an Index
    entry                     tensor, indices               a Placement
    computed                  2i + k - 1                    an Index with the size of its axis; see core.affine
    range                     first, last                   a size that does not count from 1
    quotient                  two sizes                     rounded down
    extended                  entry, place, value, ...      the axis of time; see core.brackets
    pi, true, infinity
    tuple                     components                    p = (a, b) defines p_1 and p_2
    add, mul                  two or more                   a - b is add(a, neg(b))
    neg, div, pow
    exp, sigmoid, max, ...    see core.functions
    function                  any number                    the Op of one that is not listed there
    call                      arguments                     (Name, primes) of an unspecified function; see core.calls
    cases                     value, condition, value, ...  the first condition that holds decides
    < <= > >= == !=           left, right
    and, or                   two or more
    diff                      body, variable
    sum, prod                 body, index[, first, last]
    greatest, least           the same                      max and min over an index
    determinant               A_kk, k                       of the matrix in the last two axes of A
    inverse                   A_ij                          that entry of its inverse
    over                      body, index                   the vector with these entries
    partial                   over, indices                 the Name of an unspecified function of that vector
    delta                     two indices                   Kronecker's
    held                      diff, names                   with those held fixed; only in lines as they are shown
    iverson                   condition                     1 or 0; only in lines as they are shown
    transpose, trace, ...     see tensor.components         matrix notation, in which mul keeps its order

    integral                  body, x[, low, high]          without bounds, over all of x's values if it has a law
    limit                     body, x, point                the side: "+", "-" or ""
    between                   body, x[, low], high          [F] from low to high, or at one place; only in steps
    distribution              parameters                    its name in core.distributions
    density                   distribution, outcome         N(x | μ, σ²)
    probability               tuple of outcomes, of givens  the Name, as in p_θ(x, z | y); no outcomes in a bare p
    expectation               body, x, law                  a distribution, or a probability whose outcome is x
    expected, variance        body                          over whatever is random; see core.chance
    covariance                two bodies
    kl, cross_entropy         two laws
    entropy                   tuple, tuple of givens        of random variables, or of one law
    information               three tuples                  I(X; Y | Z)

An end of a sum or an integral, and the point of a limit, may be infinity or neg(infinity). An expectation under
p(x, y) is one under p(x) of one under p(y | x).

The reader leaves every script in its `Name`. Once `tensor.inference` knows which are indices, they stand in an entry.
"""

# ruff: noqa: F403
from derive.core.binders import *
from derive.core.entries import *
from derive.core.nodes import *
