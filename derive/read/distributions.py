"""The grammar of a law: a named distribution, its density, or an unspecified probability."""

from collections.abc import Callable

from derive.core.alphabet import ITALIC
from derive.core.distributions import DISTRIBUTIONS, Distribution
from derive.core.tree import PI, Name, Node, factors, terms
from derive.read.analysis import AnalysisParser
from derive.read.conventions import is_bold, is_capital
from derive.read.names import read_name, with_scripts
from derive.read.signs import LAWS, separator
from derive.read.tokens import Token
from derive.read.vocabulary import Misuse, as_value

BRACKETS = {"(": ")", "[": "]", r"\{": r"\}", "{": "}"}
NOTHING = Node("tuple")


class LawParser(AnalysisParser):
    # Brackets

    def _open(self) -> Token:
        if opener := self.take(*BRACKETS):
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
        self.expect(BRACKETS[opener.kind], opener)
        return Node("tuple", tuple(givens))

    # Laws

    def law(self) -> Node:
        """A named distribution, or an unspecified one with its bracket or without."""
        if sign := self.take("law"):
            return self._distribution(sign)
        name = with_scripts(self, Name("P")) if self.take("chance") else read_name(self)
        return self._probability(name) if self.at("(") else Node("probability", (NOTHING, NOTHING), name)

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
        for term in covariance.args if covariance.op == "dot" else terms(covariance):
            for factor in factors(term):
                base = factor.args[0] if factor.op in ("pow", "transpose", "div") else factor
                if base.op in ("identity", "diag", "matrix") or (
                    base.op in ("add", "mul", "dot") and self._is_matrix(base)
                ):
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
