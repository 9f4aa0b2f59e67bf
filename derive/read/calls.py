"""The grammar of a function and its arguments, with brackets or without."""

from derive.core.functions import E
from derive.core.tree import Name, Node, apply, derivative, mul, rational
from derive.read.conventions import PROBABILITIES, RATES
from derive.read.operands import OperandParser
from derive.read.tokens import CONSTRUCTS, Token
from derive.read.vocabulary import INVERSES, Misuse, Word, as_value
from derive.records import OF_ARRAYS

_OPENS_ARGUMENT = (*"name accent number frac root function { | |( <( -".split(), *CONSTRUCTS, "begin matrix")
_LETTERED = {"gamma": Word(lambda u: apply("gamma", u)), "beta": Word(lambda a, b: apply("beta", a, b))}


class FunctionParser(OperandParser):
    def _function(self, token: Token, name: Name | None = None) -> Node:
        """A known function, or with `name` one that the source defines or leaves unspecified."""
        word, base, power, primes = token.text, None, None, self.primes()
        self.context.log = "ln" if word == "ln" else self.context.log
        for _ in range(2):
            if word == "log" and self.take("_"):
                base = self.number() if self.at("number") else self._argument()
            elif self.take("^"):
                power = -self.number() if self.take("-") else self._argument()
        if power and rational(power) == -1:
            if word not in INVERSES:
                raise self.error(f"the inverse of {word} is not known", token)
            word, power = INVERSES[word], None
        outer, self.keywords = self.keywords, {}
        is_conditional = name in self.context.names and self.context.names[name].value.separators.strip(",")
        args = self._conditional_arguments() if is_conditional else self._arguments(token)
        keywords, self.keywords = self.keywords, outer
        if keywords and (name or not args):
            raise self.error(f"give the arguments of {word} by position", token)
        if name and not (name in self.context.names and self.context.names[name].value.parameters):
            if primes and args[1:]:
                raise self.error(f"{name} has several arguments, so a prime does not say which it is by", token)
            size = self.context.kind(name).takes
            if size and (primes or args[1:]):
                raise self.error(f"{name} takes one vector", token)
            node = Node("functional" if size else "call", tuple(map(as_value, args)), (name, primes))
            return node**power if power else node
        if name and len(args) != len(self.context.names[name].value.parameters):
            raise self.error(f"{name} is defined with another number of arguments", token)
        if primes and args[0].op != "name":
            args[0] = self.context.define(self.context.fresh().value, as_value(args[0]))
        if name:
            node = self.context.call(name, [as_value(arg) for arg in args])
        else:
            node = self._known(word, [*args, *filter(None, [base if base != E else None])], keywords)
        node = derivative(node, args[0], primes)
        return node**power if power else node

    def _known(self, word: str, args: list[Node], keywords: dict[str, Node]) -> Node:
        if word in ("max", "min") and len(args) == 1 and self.context.matrices and not keywords:
            return Node(word, (as_value(args[0]),))
        if word == "sinc" and self.context.is_code:
            self.doubt("array libraries and SymPy differ on sinc; write sin(pi*x)/(pi*x) or sin(x)/x", self.peek(-1))
        function = _LETTERED.get(word) or self.context.functions[word]
        self.context.met_matrices |= word in ("inv", "dot") or word.endswith("softmax")
        node = self.context.apply(function, word, args, keywords)
        return Node("dot", node.args, OF_ARRAYS) if node.op == "dot" else node

    def method(self, owner: Node) -> Node:
        """x.clamp(min=0) is clamp(x, min=0)."""
        _, token, opener = self.next(), self.next(), self.next()
        outer, self.keywords = self.keywords, {}
        with self.inside(token):
            args, keywords, self.keywords = [] if self.take(")") else self.items(opener), self.keywords, outer
            if args and token.text in ("max", "min", "log"):
                raise Misuse(f"the argument of .{token.text} may be an axis; write it with indices")
            return self._known(token.text, [owner, *args], keywords)

    def _conditional_arguments(self) -> list[Node]:
        """Of a function that was defined as π(a | s)."""
        opener, outer, self.in_bars = self.expect("("), self.in_bars, True
        args = [self.expression()]
        while self.take(",", ";", "|"):
            args.append(self.expression())
        self.expect(")", opener)
        self.in_bars = outer
        return args

    def _arguments(self, function: Token) -> list[Node]:
        r"""Without brackets, the plain factors that follow: \log 2x, but \log x \log y and \log y (1 - y)."""
        is_log = function.text in ("log", "ln")
        scripted = self.at("{", "name", "}") and self.peek(3).kind in "^_"
        if not scripted and (opener := self.take("(", "[", "{", r"\{")):
            args = self.items(opener)
            if is_log and "\\" in self.source and (self.at("^", "{", "-") or self.at("^", "-")):
                raise self.error("it is unclear whether this power is inside the logarithm; add brackets")
            return args
        if self.peek().kind not in _OPENS_ARGUMENT:
            raise self.error(f"{function.text} needs an argument", function)
        negative, parts = self.take("-"), [as_value(self.power())]
        if is_log and parts[0].op in ("probability", "density") and not negative and not self.at("/"):
            return self._lone_probability(function, parts[0])
        while self.peek().kind in ("name", "accent") and not self._is_called(self.index + 1):
            parts.append(as_value(self.power()))
        if is_log and self.at("(") and not self.peek().spaced and self.peek(-1).kind == "name":
            raise self.error("it is unclear whether this bracket is inside the logarithm; add brackets")
        self._check_reach(function, parts)
        return [-mul(*parts) if negative else mul(*parts)]

    def _lone_probability(self, function: Token, probability: Node) -> list[Node]:
        r"""The R of \log \pi(a | s) R is outside the logarithm, but a second probability may be inside."""
        after = self.peek()
        if after.kind in ("law", "chance", "prod") or (after.kind == "name" and after.text in PROBABILITIES):
            self.doubt(f"it is unclear how far the argument of {function.text} reaches; put it in brackets", function)
        return [probability]

    def _check_reach(self, function: Token, parts: list[Node]) -> None:
        r"""Books print both \log p/q and \ln x/x, and both \log \frac{1}{N} \sum and \log y \log z."""
        after, bottom = self.peek(), self.peek(1)
        own = {str(name.value.stem) for part in parts for name in part.find("name")}
        is_divided = after.kind == "/" and not after.spaced and bottom.kind in ("name", "number")
        is_unclear = is_divided and bottom.text not in own
        is_rate = parts[-1].op in ("pi", "number") or str(parts[-1].value) in RATES
        is_unclear |= is_rate and after.kind in ("(", "[")
        if function.text in ("log", "ln"):
            is_unclear |= after.kind in (*CONSTRUCTS, "frac", "root", "name", "accent")
            is_unclear |= after.kind == "function" and after.text not in ("log", "ln")
            is_unclear |= after.kind in ("(", "[") and parts[-1].op == "div"
            is_unclear |= any(part.op != "number" and part.find("call", "sigmoid", "sum") for part in parts[:-1])
        if is_unclear:
            self.doubt(f"it is unclear how far the argument of {function.text} reaches; put it in brackets", function)
