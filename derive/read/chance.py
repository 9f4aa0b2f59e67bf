"""The grammar of probability: distributions, densities, expectations, divergences and entropies."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from derive.core.alphabet import ITALIC
from derive.core.chance import distribution_of
from derive.core.distributions import DISTRIBUTIONS, Distribution
from derive.core.errors import DeriveError
from derive.core.kinds import Sort
from derive.core.tree import PI, Binder, Name, Node, factors, free_names, terms
from derive.read import conventions
from derive.read.analysis import AnalysisParser
from derive.read.conventions import is_bold, is_capital
from derive.read.cursor import outermost
from derive.read.names import read_base, read_name, with_scripts
from derive.read.signs import LAWS, separator
from derive.read.tokens import CHANCES, Token
from derive.read.usage import Bracket, Use
from derive.read.vocabulary import Misuse, as_value

_CLOSERS = {"(": ")", "[": "]", r"\{": r"\}", "{": "}"}
_NONE = Node("tuple")
Draw = tuple[list[Node], Node]  # variables, and their law


class ChanceParser(AnalysisParser):
    def _of_chance(self, sign: Token) -> Node:
        match sign.kind:
            case "law" if self.defines(Name(sign.text)):
                return self._function(sign, Name(sign.text))
            case "law":
                return self._distribution(sign)
            case "chance":
                return self._probability(with_scripts(self, Name("P")))
            case "entropy":
                return self._entropy()
            case "kl":
                return self._divergence()
            case "covariance":
                return self._covariance(sign)
        return self._moment(sign)

    def _by_letter(self, name: Name, token: Token) -> Node | None:
        """The p of p(x), the H of H(X) and the I of I(X; Y), where they are no plain functions or factors."""
        use = self.usage.uses.get(token.position)
        if not use or use.primed or use.exponent or not use.bracket or self.context.kind(name).sort is Sort.FUNCTION:
            return None
        if name == Name("H") and self._is_entropy(use):
            return self._entropy()
        if name == Name("I") and ";" in outermost(list(use.inside)):
            return self._information()
        return self._probability(name) if self.at("(") and self._is_probability(use) else None

    # What a letter stands for

    @cached_property
    def _laws(self) -> set[Name]:
        """The names that the source shows to be laws: they have a bar in their bracket, or stand where a law must."""
        uses = self.usage.uses.values()
        given = {use.name for use in uses if use.bracket is Bracket.GIVEN and use.name.stem not in ("H", "I")}
        drawn = {use.name for use in uses if use.start and self.tokens[use.start - 1].kind == "sim"}
        stated = (kind.distribution for kind in self.context.kinds.values())
        return given | drawn | {law.value for law in stated if law and law.op == "probability"}

    @cached_property
    def _speaks_of_chance(self) -> bool:
        has_sign = any(token.kind in (*CHANCES, "integral") for token in self.tokens)
        lists = (use for use in self.usage.uses.values() if use.bracket in (Bracket.LIST, Bracket.GIVEN))
        has_list = any(use.name.stem in (*conventions.PROBABILITIES, "H", "I") for use in lists)
        return has_sign or has_list or any(kind.sort is Sort.RANDOM for kind in self.context.kinds.values())

    def _is_probability(self, use: Use) -> bool:
        stem, is_value = use.name.stem, self.usage.is_value(use.name)
        if use.bracket is Bracket.GIVEN:
            return separator(list(use.inside)) == "|" and not any(token.is_double_bar for token in use.inside)
        if use.name in self._laws:
            return use.bracket is not Bracket.SUM
        if stem not in conventions.PROBABILITIES or use.bracket in (Bracket.SUM, Bracket.TERM):
            return False
        if use.bracket is Bracket.LIST or (use.bracket is Bracket.TEST and stem in "pP" and not is_value):
            return stem != "Q"  # Q(s, a) is a value
        by = {script for sign in self.usage.of_stem("∂") for script in sign.name.below}
        return use.bracket is Bracket.NAME and (self._speaks_of_chance or bool(by.intersection(use.name.below)))

    def _is_entropy(self, use: Use) -> bool:
        """H(x) and H(x, y) are functions like any other."""
        first = use.inside[0] if use.inside else use.token
        if use.bracket is Bracket.GIVEN or first.kind == "law":
            return True
        if self.usage.is_value(use.name) or use.bracket is Bracket.SUM:
            return False
        is_random = self.context.kind(Name(first.text)).sort is Sort.RANDOM
        is_likely = is_random or first.text[0].isupper() or first.text in conventions.PROBABILITIES
        return self.at("[") or (is_likely and self._speaks_of_chance)

    # Brackets

    def _open(self) -> Token:
        if opener := self.take(*_CLOSERS):
            return opener
        raise self.unexpected("a bracket")

    def _parts(self, read: Callable[[], Node]) -> list[Node]:
        """Up to a bar or the end of the bracket."""
        outer = self.in_bars, self.equals_compares
        self.in_bars = True
        parts = [read()]
        while self.take(",", "cap"):
            parts.append(read())
        self.in_bars, self.equals_compares = outer
        return parts

    def _event(self) -> Node:
        self.equals_compares = True
        return self.expression()

    def _value(self) -> Node:
        return as_value(self.sum())

    def _givens(self, opener: Token) -> Node:
        """What follows the bar, and the closing bracket. The θ of p(y | x; θ) is given as x is."""
        givens: list[Node] = []
        while self.take("|", ";"):
            givens += self._parts(self._event)
        self.expect(_CLOSERS[opener.kind], opener)
        return Node("tuple", tuple(givens))

    # Laws

    def law(self) -> Node:
        """A named distribution, or an unspecified one with its bracket or without."""
        if sign := self.take("law"):
            return self._distribution(sign)
        name = with_scripts(self, Name("P")) if self.take("chance") else read_name(self)
        return self._probability(name) if self.at("(") else Node("probability", (_NONE, _NONE), name)

    def _probability(self, name: Name) -> Node:
        opener = self._open()
        outcomes = [] if self.take("*") else self._parts(self._event)  # p(· | x)
        return Node("probability", (Node("tuple", tuple(outcomes)), self._givens(opener)), name)

    def _distribution(self, sign: Token) -> Node:
        """Or its density, if the bracket opens with an outcome."""
        record = LAWS[sign.text]
        if self.take("_"):  # t_ν
            return record(self._argument())
        has_outcome = separator(self.bracketed())
        opener = self._open()
        outcomes = self._parts(self.sum) if has_outcome else []
        if has_outcome:
            self.expect(has_outcome)
        parameters = self.items(opener)
        if record.takes_vector:
            parameters = [self._vector(parameters)]
        if len(parameters) != record.arity or len(outcomes) > 1:
            roles = record.roles.replace("{} ", "").replace(" {}", "")
            raise self.error(f"the {record.name} distribution takes its {roles}", sign)
        law = self._variant(record, parameters, outcomes)(*parameters)
        return Node("density", (law, outcomes[0])) if outcomes else law

    def _vector(self, parameters: list[Node]) -> Node:
        match parameters:
            case [Node("name" | "tuple") as vector]:
                return vector
            case [only] if only == PI:
                return self.context.node(Name("pi", font=ITALIC))
            case [_]:
                raise Misuse("give this vector of parameters a name, or list its entries")
        return Node("tuple", tuple(map(as_value, parameters)))

    def _variant(self, record: Distribution, parameters: list[Node], outcomes: list[Node]) -> Distribution:
        """One spelling serves for a number and for a vector."""
        if record.name == "categorical" and any(map(is_bold, outcomes)):
            return DISTRIBUTIONS["one-hot categorical"]
        if record.name == "multivariate normal" or (record.name == "normal" and self._is_matrix(parameters[1])):
            self.need_matrices("this covariance is a matrix")
            return DISTRIBUTIONS["multivariate normal"]
        if not record.takes_vector and any(map(self._is_vector, (*outcomes, *parameters))):
            way = r"write its covariance as in \sigma^2 I" if record.name == "normal" else "write a product of entries"
            raise Misuse(f"the {record.name} distribution is of one number here; for a vector, {way}")
        return record

    def _is_vector(self, node: Node) -> bool:
        return node.op == "zeros" or is_bold(node) or (node.op == "name" and self.context.kind(node.value).is_array)

    def _is_matrix(self, covariance: Node) -> bool:
        """σ²I and AΣAᵀ are, and xᵀΣx is not."""
        for term in terms(covariance):
            for factor in factors(term):
                base = factor.args[0] if factor.op in ("pow", "transpose", "div") else factor
                if base.op in ("identity", "diag", "matrix") or (base.op in ("add", "mul") and self._is_matrix(base)):
                    return True
                name = base.value if base.op == "name" else base.value[0] if base.op == "call" else None
                if name and (shape := self.context.kind(name).shape) is not None:
                    if shape:
                        return len(shape) > 1
                elif name and is_capital(name) and (is_bold(name) or name.stem not in ("N", "T", "M")):
                    return True
                elif factor.op == "transpose":
                    return False
        return False

    # Expectations

    def _moment(self, sign: Token) -> Node:
        draws = self._draws() if self.take("_") else []
        body = self._averaged(sign)
        if sign.kind == "expect":
            return self._under(draws, body, sign) if draws else Node("expected", (body,))
        if not draws:
            return Node("variance", (body,))
        return self._under(draws, (body - self._under(draws, body, sign)) ** 2, sign)

    def _averaged(self, sign: Token) -> Node:
        """Its bracket, or the rest of its term."""
        if self.peek().kind not in _CLOSERS:
            return as_value(self.term())
        if separator(self.bracketed()) == "|":
            raise self.error(r"for a condition, give the law, as in \mathbb{E}_{p(y \mid x)}[y]", sign)
        opener = self.next()
        body, *others = self.items(opener)
        if others:
            raise self.error("expected one value, not a list", opener)
        if opener.kind == "(" and sign.kind == "expect" and body.op == "add" and (self.at("^") or self.at("(")):
            raise self.error("it is unclear how far this expectation reaches; use square brackets", sign)
        return as_value(body)

    def _covariance(self, sign: Token) -> Node:
        pair = [as_value(part) for part in self.items(self._open())]
        if len(pair) > 2:
            raise self.error("a covariance is of two values", sign)
        return Node("covariance" if pair[1:] else "variance", tuple(pair))

    def _draws(self) -> list[Draw]:
        """What stands under 𝔼: `x ∼ p, y ∼ q`, `x, y ∼ p`, `q(z)`, `q` or `x`."""
        if not (opener := self.take("{")):
            return [([], Node("probability", (_NONE, _NONE), read_base(self)))]
        draws: list[Draw] = []
        while not draws or self.take(",", ";"):
            draws.append((self._drawn(), self.law()))
        self.expect("}", opener)
        return draws

    def _drawn(self) -> list[Node]:
        """Take `x ∼`, `x, y ∼` or `(x, y) ∼`, or nothing."""
        start = self.index
        with suppress(DeriveError):
            opener, names = self.take("("), [read_name(self)]
            while self.take(","):
                names.append(read_name(self))
            if (not opener or self.take(")")) and self.take("sim"):
                return [self.context.node(name) for name in names]
        self.index = start
        return []

    def _under(self, draws: list[Draw], body: Node, sign: Token) -> Node:
        for variables, law in reversed(draws):
            if law.op == "density":
                variables, law = [law.args[1]], law.args[0]
            if not variables:
                variables, law = self._implied(law, body, sign)
            if any(variable.op != "name" for variable in variables):
                raise self.error("an expectation is over a variable", sign)
            for k in reversed(range(len(variables))):
                body = Binder("expectation", body, variables[k], (_given(law, variables[:k]),)).node()
        return body

    def _implied(self, law: Node, body: Node, sign: Token) -> Draw:
        """The variables of a subscript that has no ∼."""
        if law.op == "probability":
            if law.args[0].args:
                return list(law.args[0].args), law
            own = Node("name", value=law.value)
            if stated := distribution_of(own, self.context.scope()):
                return [self.context.node(law.value)], stated
            if own in free_names(body) and law.value.stem not in conventions.PROBABILITIES:  # 𝔼_x
                return [self.context.node(law.value)], Node("probability", law.args, Name("p"))
            if len(uses := {use for use in body.find("probability") if use.value == law.value}) == 1:
                return list((use := uses.pop()).args[0].args), use
        raise self.error(r"say what this expectation is over, as in \mathbb{E}_{x \sim p}", sign)

    # Information

    def _divergence(self) -> Node:
        opener = self._open()
        p = self.law()
        if not (self.take_all("|", "|") or self.take("|", ",")):
            raise self.unexpected(r"\|")
        q = self.law()
        self.expect(_CLOSERS[opener.kind], opener)
        return Node("kl", tuple(law.args[0] if law.op == "density" else law for law in (p, q)))

    def _entropy(self) -> Node:
        opener = self._open()
        is_law = self.at("law") or self.peek().text in ("p", "q", "pi")
        parts = self._parts(self.law if is_law else self._value)
        parts = [part.args[0] if part.op == "density" else part for part in parts]
        givens = self._givens(opener)
        if is_law and (givens.args or len(parts) > 2):
            raise Misuse("an entropy is of one distribution, and a cross-entropy of two")
        if is_law and len(parts) == 2:
            return Node("cross_entropy", tuple(parts))
        return Node("entropy", (Node("tuple", tuple(parts)), givens))

    def _information(self) -> Node:
        opener = self._open()
        first = self._parts(self._value)
        self.expect(";")
        second = self._parts(self._value)
        return Node("information", (Node("tuple", tuple(first)), Node("tuple", tuple(second)), self._givens(opener)))


def _given(law: Node, earlier: list[Node]) -> Node:
    """The law of one variable, given those that were drawn with it and come before it."""
    if law.op != "probability" or not earlier:
        return law
    return law.with_args([law.args[0], Node("tuple", (*earlier, *law.args[1].args))])
