"""Every phrase that the engine can say is in the Korean table."""

import ast
import re
from pathlib import Path

import derive
from derive.catalog.topics import TOPICS, contents, handout
from derive.codegen.explain import explain
from derive.rules import algebra, calculus, identities, integrals, linear_algebra, matrices, probability, sums
from derive.rules.rule import Rule
from derive.write.blocks import Phrase
from derive.write.korean import KOREAN


def literals(node):
    if isinstance(node, ast.IfExp):
        return [*literals(node.body), *literals(node.orelse)]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def phrases_in_source():
    """The words of each Phrase and Form, and each string that is put in a variable called `words`."""
    for path in Path(derive.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(func=ast.Name(id="Phrase"), args=[words, *_]):
                    yield from literals(words)
                case ast.Call(func=ast.Name(id="Form"), args=[_, words, *_]):
                    yield from literals(words)
                case ast.Assign(targets=[ast.Name(id="_REASONS")], value=ast.Dict(values=reasons)):
                    yield from (reason.value for reason in reasons)
                case ast.Assign(targets=[ast.Name(id="words")], value=value) if "Phrase(words" in path.read_text(
                    "utf-8"
                ):
                    yield from literals(value)


def phrases_in_use(monkeypatch):
    said, make = [], Phrase.__init__
    monkeypatch.setattr(Phrase, "__init__", lambda self, words, *terms: said.append(words) or make(self, words, *terms))
    (
        handout(),
        contents(),
        explain(derive.parse("log(1 + e^x)")),
        derive.backprop((2, 2), example=True),
        derive.entropy([1]),
        derive.kl_divergence([1], [1], "nats"),
    )
    for source in "f(g(x)) + max(x, 1) + min(x, 2)", "1 if x == 0 else x", r"\sum_{i=1}^2 x^i", "2":
        derive.diff(source, "x", 5 if "sum" in source else 1)
    return said


def test_the_table_is_complete(monkeypatch):
    groups = [
        value if isinstance(value, tuple) else (value,)
        for m in (algebra, identities, linear_algebra, probability, calculus, integrals, matrices, sums)
        for value in vars(m).values()
    ]
    tabled = [rule for group in groups for rule in group if isinstance(rule, Rule)]
    rules = [
        *(rule.name for rule in tabled),
        *(term.words for rule in tabled for term in rule.terms if isinstance(term, Phrase)),
    ]
    titles = [title for title, _ in TOPICS.values()]
    english = {*phrases_in_source(), *phrases_in_use(monkeypatch), *rules, *titles}
    assert sorted(words for words in english - set(KOREAN) if re.search("[a-z]", words)) == []
