"""The grammar of expectations, divergences and entropies, and the letters that stand for them."""

from contextlib import suppress
from copy import copy
from functools import cached_property

from derive.core.chance import are_independent, distribution_of, random_names
from derive.core.errors import DeriveError
from derive.core.kinds import Sort
from derive.core.tree import Binder, Name, Node, free_names
from derive.read import conventions
from derive.read.conventions import COUNTERS, is_capital
from derive.read.cursor import outermost
from derive.read.distributions import BRACKETS, NOTHING, LawParser
from derive.read.names import read_base, read_name, with_scripts
from derive.read.signs import separator
from derive.read.tokens import CHANCES, Token
from derive.read.usage import Bracket, Use
from derive.read.vocabulary import Misuse, as_value

Draw = tuple[list[Node], Node]  # variables, and their law


class ChanceParser(LawParser):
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
        if name == Name("E") and not self.usage.is_value(name) and self._holds_random(use):
            return self._moment(token._replace(kind="expect"))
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
        return has_sign or has_list or self.context.has_random()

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
        is_summed = stem in "pq" and len(use.inside) == 1 and use.inside[0].text in self.usage.summed - COUNTERS
        return use.bracket is Bracket.NAME and (self._speaks_of_chance or is_summed or bool(by & {*use.name.below}))

    def _holds_random(self, use: Use) -> bool:
        """Tells E(X²) from the energy E(x)."""
        stems = {name.value.stem for name, kind in self.context.kinds.items() if kind.sort is Sort.RANDOM}
        return any(token.text in stems for token in use.inside)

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

    # Expectations

    def _moment(self, sign: Token) -> Node:
        draws = self._draws() if self.take("_") else []
        if len(draws) == 1 and not draws[0][0] and _is_a_data_set(draws[0][1]):
            draws = []
        if self.peek().kind in BRACKETS and separator(self.bracketed()) == "|" and not draws:
            body, draws = self._conditional(sign)
        else:
            body = self._averaged(sign)
        self._check_random(body, sign)
        if sign.kind == "expect":
            return self._under(draws, body, sign) if draws else Node("expected", (body,))
        if not draws:
            return Node("variance", (body,))
        return self._under(draws, (body - self._under(draws, body, sign)) ** 2, sign)

    def _check_random(self, body: Node, sign: Token) -> None:
        """Beside a random X_i, neither X nor X̄ is a constant. Nor is X_i beside a random X."""
        random = [name.value for name, kind in self.context.kinds.items() if kind.sort is Sort.RANDOM]
        scope = self.context.scope()
        for node in body.find("name"):
            if node.value in self.context.declared or random_names(node, scope):
                continue
            for other in (other for other in random if other.stem == node.value.stem):
                is_kin = _is_counted(other) != _is_counted(node.value) and not (other.below and node.value.below)
                if is_kin and node.value.accent in (other.accent, "bar"):
                    raise self.error(f"{other} is random, but nothing is said of {node.value}; define it", sign)

    def _conditional(self, sign: Token) -> tuple[Node, list[Draw]]:
        """𝔼[Y | X] is under P(Y | X). The random variables are those that were said to be, or else the capitals."""
        opener = self._open()
        body, *others = self._parts(self._value)
        givens, scope = self._givens(opener), self.context.scope()
        names = [name for name in free_names(body) if not givens.has(name)]
        random = random_names(body, scope) or list(filter(is_capital, names)) or ([] if names[1:] else names)
        if others or not (random := [name for name in random if name in names]):
            raise self.error(r"say what this expectation is over, as in \mathbb{E}_{p(y \mid x)}[y]", sign)
        return body, [(random, Node("probability", (NOTHING, givens), Name("P" if is_capital(random[0]) else "p")))]

    def _averaged(self, sign: Token) -> Node:
        """Its bracket, or the rest of its term."""
        if self.peek().kind not in BRACKETS:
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
        self._check_random(Node("tuple", tuple(pair)), sign)
        return Node("covariance" if pair[1:] else "variance", tuple(pair))

    def _draws(self) -> list[Draw]:
        """What stands under 𝔼: `x ∼ p, y ∼ q`, `x, y ∼ p`, `q(z)`, `q` or `x`."""
        if not (opener := self.take("{")):
            return [([], Node("probability", (NOTHING, NOTHING), read_base(self)))]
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
        for variables, law in reversed(self._joined(draws)):
            if law.op == "density":
                variables, law = [law.args[1]], law.args[0]
            if not variables:
                variables, law = self._implied(law, body, sign)
            if any(variable.op != "name" for variable in variables):
                raise self.error("an expectation is over a variable", sign)
            for k in reversed(range(len(variables))):
                body = Binder("expectation", body, variables[k], (_given(law, variables[:k]),)).node()
        return body

    def _joined(self, draws: list[Draw]) -> list[Draw]:
        """The bare names of 𝔼_{x, z} are variables, with one law between them."""
        if not draws[1:] or any(variables or law.args != (NOTHING, NOTHING) for variables, law in draws):
            return draws
        variables = [self.context.node(law.value) for _, law in draws]
        if are_independent(variables, self.context.scope()):
            return draws
        return [(variables, Node("probability", (NOTHING, NOTHING), Name("p")))]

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
            if len(uses := self._probabilities(law.value)) == 1:
                return list(uses[0].args[0].args), uses[0]
        raise self.error(r"say what this expectation is over, as in \mathbb{E}_{x \sim p}", sign)

    def _probabilities(self, name: Name) -> list[Node]:
        """Those of this name, anywhere in the source."""
        found, reader = [], copy(self)
        for use in self.usage.uses.values():
            if use.name == name and use.is_called and not any(token.kind == "expect" for token in use.inside):
                reader.index = use.end
                found.append(reader._probability(use.name))
        return list(dict.fromkeys(found))

    # Information

    def _divergence(self) -> Node:
        opener = self._open()
        p = self.law()
        if not (self.take_all("|", "|") or self.take("|", ",")):
            raise self.unexpected(r"\|")
        q = self.law()
        self.expect(BRACKETS[opener.kind], opener)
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


def _is_counted(name: Name) -> bool:
    return any(str(script) in COUNTERS for script in name.below)


def _is_a_data_set(law: Node) -> bool:
    """The 𝒟 of 𝔼_𝒟 stands for all that is random."""
    return law.args == (NOTHING, NOTHING) and law.value == Name("D")


def _given(law: Node, earlier: list[Node]) -> Node:
    """The law of one variable, given those that were drawn with it and come before it."""
    if law.op != "probability" or not earlier:
        return law
    return law.with_args([law.args[0], Node("tuple", (*earlier, *law.args[1].args))])
