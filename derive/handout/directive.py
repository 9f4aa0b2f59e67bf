"""The `derive` and `given` directives, whether Sphinx or `derive build` meets them: text and options, to blocks."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any

from derive import api
from derive.catalog.functions import VOCABULARY
from derive.catalog.topics import is_name, show
from derive.core.errors import DeriveError, did_you_mean
from derive.core.tree import Node
from derive.handout import exercise
from derive.handout.given import Givens, Section, definitions_in
from derive.read.claim import read_claim
from derive.read.equations import read_question
from derive.read.source import read
from derive.records import Derivation, Formula, Page
from derive.tasks.solving.solution import Solution
from derive.verbs import ask, verb_for
from derive.write.assumptions import assumed
from derive.write.blocks import Block, Chain, Phrase, Prose
from derive.write.wording import language

Options = Mapping[str, str]
_TASKS = {  # with the options that each takes, besides those that all do
    "diff": ("wrt", "order", "at", "upstream"),
    "solve": ("wrt",),
    "evaluate": (),
    "taylor": ("wrt", "order", "around"),
    "prove": (),
}
_OF_A_FORMULA = ("task", "wrt", "order", "assume", "at", "upstream", "around")
OPTIONS = {"derive": (*_OF_A_FORMULA, "level", "lang", "hide", "label"), "given": ("assume", "lang", "label")}


def check(name: str, options: Options) -> None:
    for option, value in options.items():
        if option not in (known := OPTIONS[name]):
            hint = did_you_mean(option, known) or f"; the options are {', '.join(known)}"
            raise DeriveError(f"the directive has no option {option}{hint}")
        if not value:
            raise DeriveError(f"the option {option} needs a value")
    if (level := options.get("level", "full")).lower() not in ("full", "brief", "components"):
        raise DeriveError(f"the level is full, brief or components, not {level}")
    if options.get("task", "diff") not in _TASKS:
        raise DeriveError(f"the task is one of {', '.join(_TASKS)}, not {options['task']}")
    with language(options.get("lang", "en")):
        check_label(options.get("label", "none"))


def check_label(label: str) -> None:
    if not re.fullmatch(r"[\w:.-]+", label):
        raise DeriveError(f"a label has letters, digits and : . - _ only, unlike {label!r}")


@api.guarded
def run(
    name: str, source: str, options: Options, givens: Givens, section: Section, hide: frozenset[str] = frozenset()
) -> list[Block]:
    """What `givens` has shown is not shown again. The chain that a label is for has the label as its number."""
    check(name, options)
    hide = exercise.hidden(options["hide"]) if "hide" in options else hide
    givens.enter(section)
    is_word = re.fullmatch(r"[A-Za-z]{3,}([-_][A-Za-z]{2,})*", source) and "wrt" not in options
    if name == "derive" and (is_name(source) or is_word) and not givens.defines(source):
        return _labelled(_page(source, options, hide), options, None)  # a misspelt name would be read as a variable
    if name == "given" and source and not definitions_in(source):  # such as x > 0
        source, options = "", {**options, "assume": ", ".join(filter(None, [source, options.get("assume")]))}
    before, assumptions = givens.needed(source, options.get("task") in ("solve", "prove"))
    assume = ", ".join(dict.fromkeys([*assumptions, *filter(None, [options.get("assume")])])) or None
    try:
        if name == "given":
            formula = api.parse(before + source if source or not assume else "0", assume)
            blocks, result = _stated(formula, bool(source)), None
        else:
            blocks, result = _derived(before + source, assume, options, hide)
    except DeriveError as error:
        if error.source == before + source and error.position >= len(before):
            raise DeriveError(error.message, source, error.position - len(before)) from None
        raise
    blocks = givens.news(blocks) or blocks
    if name == "given":
        givens.add(source, options.get("assume", ""), formula.scope.definitions, blocks, section)
    return _labelled(blocks, options, result)


def _stated(formula: Formula, has_source: bool) -> list[Block]:
    if has_source:
        return replace(formula, restatement=()).blocks()
    return [Prose(sentence)] if (sentence := assumed(formula.scope, has_shapes=True)) else []


def _page(name: str, options: Options, hide: frozenset[str]) -> list[Block]:
    page = Page("", show(name).parts)  # the author's own heading stands above it
    if unused := options.keys() & _OF_A_FORMULA:
        raise DeriveError(f"{name} is a page of the catalog, and {min(unused)} is for a formula")
    if "answers" in hide:
        stated = [part.blocks() for part in page.parts if isinstance(part, Formula)]
        return list(dict.fromkeys(chain(*stated, *map(exercise.asking_for, page.derivations))))
    blocks = (page.brief() if _level(options) == "brief" else page).blocks()
    return exercise.with_gaps(exercise.without_steps(blocks) if "steps" in hide else blocks, hide)


def _level(options: Options) -> str:
    return options.get("level", "full").lower()


def _derived(source: str, assume: str | None, options: Options, hide: frozenset[str]) -> tuple[list[Block], Node]:
    """The blocks, and the line that is the result."""
    task, found = work(source, assume, tuple(options.items()))
    result = found.steps[-1].node
    if not hide & {"answers", "steps"}:
        return exercise.with_gaps((found.brief() if _level(options) == "brief" else found).blocks(), hide), result
    if isinstance(found, Solution):
        question = exercise.asking_to_solve(read_question(source, _variables(options), assume, VOCABULARY))
    elif task == "prove":
        return exercise.asking_to_prove(read_claim(source, assume, VOCABULARY)), result
    else:
        question = exercise.asking_for(found)
    if "answers" not in hide:
        return exercise.answered(question, found), result
    if task == "taylor":
        point = read(options.get("around", "0"), None, (), VOCABULARY).subject
        question.append(Prose(Phrase("Expand around {}, to order {}.", point, options.get("order", "2"))))
    if "at" in options:
        question.append(Prose(Phrase("Find its value at {}.", options["at"])))
    return question, result


def _variables(options: Options) -> list[str] | None:
    return [name.strip() for name in options["wrt"].split(";")] if "wrt" in options else None


@lru_cache(maxsize=512)  # a sheet and its solutions ask the same
def work(source: Any, assume: str | None, pairs: tuple[tuple[str, str], ...]) -> tuple[str, Derivation]:
    options = dict(pairs)
    wrt = _variables(options)
    components = _level(options) == "components"
    is_diff = components or options.keys() & {"order", "at", "upstream"}
    if not (task := options.get("task") or ("taylor" if "around" in options else "diff" if is_diff else None)):
        return verb_for(source, wrt, assume), ask(source, wrt, assume=assume)
    if unused := (options.keys() & _OF_A_FORMULA) - {"task", "assume", *_TASKS[task]}:
        raise DeriveError(f"the task {task} has no option {min(unused)}")
    typed = options.get("order", "2" if task == "taylor" else "1")
    order: Any = int(typed) if typed.isdecimal() else typed
    match task:
        case "solve":
            return task, api.solve(source, wrt, assume=assume)
        case "evaluate":
            return task, api.evaluate(source, assume=assume)
        case "prove":
            return task, api.prove(source, assume=assume)
        case "taylor":
            return task, api.taylor(source, wrt and wrt[0], order, around=options.get("around", 0), assume=assume)
    extras = {name: options.get(name) for name in ("at", "upstream")}
    return task, api.diff(source, wrt, order, assume=assume, components=components, **extras)


def _labelled(blocks: list[Block], options: Options, result: Node | None) -> list[Block]:
    """The label is for the chain that ends in the result, or else for the last."""
    if "label" not in options:
        return blocks
    if not (chains := [block for block in blocks if isinstance(block, Chain)]):
        raise DeriveError("there is no equation here for the label")
    last = [own for own in chains if own.lines and own.lines[-1].node == result] or chains
    return [replace(last[-1], number=options["label"]) if block is last[-1] else block for block in blocks]


def numbered(blocks: list[Block], number: str) -> list[Block]:
    """With this in the place of the label."""
    return [replace(own, number=number) if isinstance(own, Chain) and own.number else own for own in blocks]
