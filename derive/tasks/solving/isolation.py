"""The strategy for one equation in one unknown: bring its occurrences together, and then undo what is done to it."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from math import gcd, lcm

from derive.calculus import cas
from derive.calculus.algebra import MULTIPLY_OUT
from derive.calculus.cost import ink
from derive.calculus.polynomial import Polynomials, factored
from derive.calculus.product import Product
from derive.calculus.tidy import negated, tidy
from derive.calculus.work import Move
from derive.core.functions import exp, sqrt
from derive.core.tree import IMPLIED, ONE, ZERO, Node, add, apply, chain_of, is_symbol, symbol, terms, unsigned
from derive.rules import equations as rules
from derive.tasks.solving.linear import Terms
from derive.tasks.solving.moves import Equation, NoSolution, either, equation
from derive.tasks.solving.signs import positive
from derive.tasks.solving.undoing import set_apart, undo
from derive.verify.ratio import Ratio, Undecided, Undefined
from derive.verify.relations import gap, invertible, nonzero
from derive.write.blocks import Phrase

MAX_MOVES = 20


def isolate(e: Equation) -> bool:
    """Whether the last line is now x = ..., or several equations of which one holds. If not, nothing changes."""
    start = len(e.work.steps), list(e.signs.known)
    for _ in range(MAX_MOVES):
        if e.line.op == "or" or is_solved(e.line, e):
            return True
        if not e.is_moving(e.line) or not any(move(e) for move in _moves(e)):
            break
    if not e.is_moving(e.line) and not e.provisos and e.signs.is_nonzero(e.space.tidy(gap(e.line))):
        raise NoSolution(e.line)
    del e.work.steps[start[0] :]
    e.signs.known, e.provisos = start[1], []
    return False


def is_solved(line: Node, e: Equation) -> bool:
    return line.args[0] == e.x and not e.is_moving(line.args[1])


def leave_as_condition(e: Equation) -> None:
    """Without common factors, and with a term on each side if there are two."""
    parts = Terms(e.space, tuple(e.space.unknowns))(e.line.args[0])
    if e.line.args[0].op == "matmul" and len(parts) == 2 and not e.line.find("sum"):  # (A - λB)u = 0
        e.rewrite(equation(e.space.tidy(add(*parts)), e.line.args[1]), MULTIPLY_OUT)
    cancel(e, only_numbers=len(_parts(e)) > 1)
    left, right = e.line.args
    if right == ZERO and sorted(term.op == "neg" for term in terms(left)) == [False, True]:
        e.take(rules.REARRANGE, equation(*map(unsigned, left.args)))


def by_sympy(e: Equation) -> bool:
    """SymPy gets a problem in scalars, with a name for each sum or entry. It does not say that it found every root."""
    line = add(*e.terms(gap(e.line)))
    parts = [part for part in line.walk(closed=["entry"]) if part.op in ("sum", "prod", "entry", "matmul")]
    if e.space.shape(line).rank or not is_symbol(e.x) or any(e.is_moving(part) and part != e.x for part in parts):
        return False
    names = {part: symbol("named", k) for k, part in enumerate(parts)}
    found = cas.roots(line.replace(names), names.get(e.x, e.x), None if names else e.space.scope)
    roots = [e.neat(root.replace({name: part for part, name in names.items()})) for root in found]
    if not roots:
        return False
    return e.work.attempt([Move(either([equation(e.x, root) for root in roots]), Phrase("put it in"), False, IMPLIED)])


def _moves(e: Equation) -> list[Callable[[Equation], bool]]:
    if _count(e, e.line) == 1 and not any(map(e.is_moving, e.line.find("sum"))):
        return [_cancel_numbers, undo, _multiply_out, _factor]
    linear = [_ratio, cancel, _clear_inverses, _zero_product, _collect, _multiply_out]
    return [*linear, _clear_exponentials, _join_logarithms, undo, _factor, _quadratic]


def _count(e: Equation, node: Node) -> int:
    if node == e.x or is_symbol(node):
        return 1 if node == e.x else 2 * e.is_moving(node)  # another entry of it cannot be undone
    return sum(_count(e, arg) for arg in node.args)


def _parts(e: Equation) -> list[Node]:
    moving, fixed = e.terms.apart(e.line)
    return list(terms(e.line.args[0])) if e.line.args[1] == ZERO else [*moving, *map(negated, fixed)]


def _cancel_numbers(e: Equation) -> bool:
    """2Ax - 2b = 0 loses its 2 before anything is moved."""
    sizes = {abs(Product.of(term).coefficient) for term in _parts(e)}
    return e.line.args[0].op == "add" and len(sizes) == 1 and sizes != {1} and cancel(e, only_numbers=True)


def cancel(e: Equation, only_numbers: bool = False) -> bool:
    """Clear the denominators that hold the unknown, and drop the factors that all terms share and are not 0."""
    parts = list(map(Product.of, _parts(e)))
    if not parts:
        return False
    numbers = [part.coefficient for part in parts]
    common = Product(Fraction(gcd(*(k.numerator for k in numbers)), lcm(*(k.denominator for k in numbers))))
    common.coefficient *= -1 if all(k < 0 for k in numbers) else 1
    needs: list[Node] = []
    for base in () if only_numbers else dict.fromkeys(base for part in parts for base in part.powers):
        least = min(part.powers.get(base, Fraction(0)) for part in parts)
        if not least or e.space.shape(base).rank:
            continue
        if least < 0 and (e.is_moving(base) or all(base in part.powers for part in parts)):
            common.times(base, least)
        elif least > 0 and (e.signs.is_nonzero(base) or not e.signs.is_moving(base)):
            common.times(base, least)
            needs += e.signs.for_nonzero(base)
    if (factor := common.node()) == ONE:
        return False
    inverse = tidy(1 / factor)
    result = _over(e, factor)
    rule, operand = (rules.DIVIDE, factor) if inverse.find("div") else (rules.MULTIPLY, inverse)
    return e.take(rule, result, operand, needs=needs, known=[nonzero(operand)])


def _clear_inverses(e: Equation) -> bool:
    """Remove an inverse that holds the unknown, and an invertible matrix that begins or ends every term."""
    algebra = e.space.algebra
    chains = [chain_of(algebra.split(term)[1]) for term in _parts(e)]
    if not e.space.shape(e.line).rank or not chains:
        return False

    def at(end: int) -> Node | None:
        ends = [chain[end] for chain in chains]
        found = [part for part in ends if "inv" in (part.op, part.T.op) and e.is_moving(part)]
        if len(set(ends)) == 1 and e.space.shape(ends[0]).rank == 2 and e.signs.is_invertible(ends[0]):
            found += ends if not e.is_moving(ends[0]) and all(chain[1:] for chain in chains) else []
        return algebra(apply("inv", found[0])) if found else None

    left, right = at(0), at(-1)
    if not (matrix := left or right):
        return False
    rule = rules.ON_EACH_SIDE if left == right else rules.FROM_THE_LEFT if left else rules.FROM_THE_RIGHT
    before, after = [left] if left else [], [matrix] if right == matrix else []

    def cleared(side: Node) -> Node:
        return e.space.tidy(add(*(algebra.product(*before, term, *after) for term in terms(side))))

    is_inside = any(chain[0].op == "sum" and e.is_moving(chain[0]) for chain in chains)
    return not is_inside and e.take(rule, e.line.map(cleared), matrix, known=[invertible(matrix)])


def _multiply_out(e: Equation) -> bool:
    if _is_open(e):
        return False
    result = e.line.map(lambda side: e.space.tidy(add(*e.terms(side))))
    if not (sums := list(filter(e.is_moving, e.line.find("sum")))):
        return e.rewrite(result, MULTIPLY_OUT)
    is_split = any(len(e.terms(total)) > 1 for total in sums)
    return e.rewrite(result, Phrase("split the sum" if is_split else "take constants out of the sum"))


def _is_open(e: Equation) -> bool:
    return all(len(e.terms(term)) == 1 and e.space.tidy(term) == e.space.tidy(e.terms(term)[0]) for term in _parts(e))


def _collect(e: Equation) -> bool:
    """Terms that are all multiples of the unknown, or of one function of it, become one."""
    moving, fixed = e.terms.apart(e.line)
    if not moving or not _is_open(e):
        return False
    space, is_turned = e.space, min(moving, key=ink).op == "neg"
    moving, fixed = (list(map(negated, part)) if is_turned else part for part in (moving, fixed))
    if (alike := space.tidy(add(*moving))) != ZERO and len(terms(alike)) < len(moving) - 1:  # some cancel
        moving = list(terms(alike))
    own = next(iter(_moving_factors(e, moving[0])), e.x)
    options = [(kernel, moving, False) for kernel in (e.x, own) if _count(e, kernel) == 1 and not kernel.find("sum")]
    if space.shape(e.x).rank == 2:
        options.insert(1, (space.algebra.transposed(e.x), list(map(space.algebra.transposed, moving)), True))
    for kernel, parts, is_on_the_right in options:
        if not (factor := e.terms.coefficient(parts, kernel)):
            continue
        if not space.shape(factor).rank:
            left = ZERO if factor == ZERO else space.tidy(factor * (e.x if is_on_the_right else kernel))
        elif is_on_the_right:
            left = space.algebra.product(e.x, space.algebra(space.algebra.transposed(factor)))
        else:
            left = space.algebra.product(factor, kernel)
        reason = Phrase("collect the terms in {}", e.x) if len(moving) > 1 else Phrase("take out {}", e.x)
        return e.rewrite(equation(left, space.tidy(add(*fixed))), reason)
    return False


def _ratio(e: Equation) -> bool:
    """a x^p = b x^q with powers that are not whole numbers: one of them is divided out."""
    parts = _parts(e)
    own = [Product(powers=_moving_factors(e, term)) for term in parts]
    if len(parts) != 2 or not all(term.powers for term in own) or e.space.shape(e.line).rank:
        return False
    if not any(base.op in ("pow", "exp") for term in own for base in term.powers):
        return False
    for divisor in (term.node() for term in reversed(own)):
        result = _over(e, divisor)
        if _count(e, result) == 1 and e.signs.is_nonzero(divisor):
            return e.take(rules.DIVIDE, result, divisor, known=[nonzero(divisor)])
    return False


def _over(e: Equation, divisor: Node) -> Node:
    """The line with each of its terms divided."""
    return e.line.map(lambda side: e.space.tidy(add(*(term / divisor for term in terms(side)))))


def _clear_exponentials(e: Equation) -> bool:
    """a eˣ + b e⁻ˣ is multiplied by eˣ."""
    exponents = [base.args[0] for term in _parts(e) for base in _moving_factors(e, term) if base.op == "exp"]
    falling = [negated(u) for u in exponents if u.op == "neg"]
    if len(exponents) < 2 or not falling:
        return False
    return e.take(rules.MULTIPLY, _over(e, 1 / exp(falling[0])), exp(falling[0]))


def _join_logarithms(e: Equation) -> bool:
    """a log u - a log v = c is u/v = exp(c/a)."""
    moving, fixed = e.terms.apart(e.line)
    parts = [Product.of(term) for term in moving]
    logarithms = [next(iter(_moving_factors(e, term)), ONE) for term in moving]
    if len(parts) < 2 or any(base.op != "log" or part.powers.pop(base) != 1 for part, base in zip(parts, logarithms)):
        return False
    if len({part.key() for part in parts}) > 1 or any(e.is_moving(part.node()) for part in parts):
        return False
    if any(map(e.is_moving, e.line.args[1:])) or len(terms(e.line.args[0])) > len(moving):
        return set_apart(e)
    whole = Product()
    for part, logarithm in zip(parts, logarithms):
        whole.times(logarithm.args[0], part.coefficient)
    if parts[0].powers:
        factor = Product(powers=parts[0].powers).node()
        return e.take(rules.DIVIDE, _over(e, factor), factor, needs=e.signs.for_nonzero(factor))
    return e.take(rules.EXPONENTIATE, equation(whole.node(), tidy(exp(add(*fixed)))))


def _moving_factors(e: Equation, node: Node) -> dict[Node, Fraction]:
    return {base: power for base, power in Product.of(node).powers.items() if e.is_moving(base)}


def _factor(e: Equation) -> bool:
    if e.space.shape(e.line).rank:
        return False
    whole = factored(gap(e.line))
    is_split = sum(map(abs, _moving_factors(e, whole).values())) > 1 or not e.is_moving(whole)
    return is_split and e.rewrite(equation(whole, ZERO), Phrase("factor"))


def _zero_product(e: Equation) -> bool:
    left, right = e.line.args
    bases = [base for base, power in Product.of(left).powers.items() if power > 0]
    if right != ZERO or len(bases) < 2 or e.space.shape(left).rank:
        return False
    options, scale = [], ONE
    for base in bases:
        moving, fixed = e.terms.apart(equation(base, ZERO))
        if moving and (slope := e.terms.coefficient(moving, e.x)) and e.signs.is_nonzero(slope):
            options.append(equation(e.x, e.neat(add(*fixed) / slope)))
            scale *= slope
        else:
            options.append(equation(base, ZERO))
    reason = Phrase("a product is 0 where a factor is")
    return e.take(rules.DIVIDE, either(options), scale, known=[nonzero(scale)], reason=reason)


def _quadratic(e: Equation) -> bool:
    """In the unknown, or in one function of it."""
    if e.space.shape(e.line).rank or not (found := _coefficients(e)) or len(found[1]) != 3:
        return False
    kernel, (c, b, a) = found
    square = e.neat(b**2 - 4 * a * c)
    if e.signs.fails(positive(square, strictly=False)):
        raise NoSolution(e.line)
    roots = [e.neat(add(negated(b), root) / (2 * a)) for root in (tidy(sqrt(square)), -tidy(sqrt(square)))]
    needs = [*e.signs.for_nonzero(a), positive(square, strictly=False)]
    result = either([equation(kernel, root) for root in roots])
    return e.take(rules.DIVIDE, result, a, needs=needs, known=[nonzero(a)], reason=Phrase("quadratic formula"))


def _coefficients(e: Equation) -> tuple[Node, list[Node]] | None:
    """What the line is a polynomial in, and the coefficients from the constant up."""
    with suppress(Undecided, Undefined):
        ring = Polynomials(gap(e.line))
        value, found = ring.ratio(gap(e.line)), []
        kernels = [node for node in ring.atoms if e.is_moving(node)]
        below = ring.factored(Ratio.of(value.bottom))
        if len(kernels) == 1 and not e.is_moving(below):
            top = value.top
            while not top.is_zero():
                top, rest = divmod(top, ring.atoms[kernels[0]].top)
                found.append(ring.factored(Ratio.of(rest, value.bottom)))
            return kernels[0], found
    return None
