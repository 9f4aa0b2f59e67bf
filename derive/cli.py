"""The `derive` command. Nothing heavy is imported until a subcommand needs it."""

from __future__ import annotations

import argparse
import gc
import io
import re
import shutil
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import derive
from derive.core.errors import DeriveError

if TYPE_CHECKING:
    from derive.records import Document

Arguments = argparse.Namespace
FORMATS = ("text", "latex", "markdown", "html", "json")


def run() -> int:
    """The command in a process of its own, where the collector would spend a third of the time on SymPy's objects."""
    gc.set_threshold(200_000)
    warnings.formatwarning = lambda message, *_: f"derive: {message}\n"  # type: ignore[assignment]
    try:
        return main()
    finally:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    # To argparse, "-x^2" is an option. With a space in front it is a value.
    words = [" " + word if re.match(r"-(?![ho]$|-[a-z]|-?$)", word) else word for word in argv or sys.argv[1:]]
    if words and not re.fullmatch(r"-.*|[a-z]{3,}", words[0]):  # a word is a command, if a misspelt one
        words.insert(0, "ask")
    args = _parser().parse_args(words)
    try:
        return args.run(args) or 0
    except (DeriveError, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(f"derive: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="derive", description=derive.__doc__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, run: Callable[[Arguments], int | None], summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(run=run)
        return own

    ask = command("ask", _ask, "do what the notation asks for; `derive QUESTION` is short for this")
    _formula_options(ask)
    _output_options(ask)

    diff = command("diff", _diff, "differentiate a formula, step by step")
    _formula_options(diff)
    diff.add_argument("--order", type=int, default=1, metavar="N", help="differentiate N times")
    diff.add_argument("--at", metavar="VALUES", help="add the worked numbers, as in x=2,w=(1,0)")
    diff.add_argument("--upstream", metavar="G", help="derive a backward pass from this gradient of the output")
    _output_options(diff, "components")

    evaluate = command("evaluate", _evaluate, "work out sums, integrals, limits, expectations and divergences")
    _formula_options(evaluate, wrt=False)
    _output_options(evaluate)

    solve = command("solve", _solve, "solve an equation, or find an arg min or arg max")
    _formula_options(solve, wrt=False)
    solve.add_argument("--for", dest="unknown", action="append", metavar="X", help="an unknown, if it is not clear")
    _output_options(solve)

    taylor = command("taylor", _taylor, "expand a formula around a point")
    _formula_options(taylor)
    taylor.add_argument("--order", type=int, default=2, metavar="N", help="the highest power; by default, 2")
    taylor.add_argument("--around", default="0", metavar="A", help="a number or a name; by default, 0")
    _output_options(taylor)

    prove = command("prove", _prove, "prove an equation or an inequality, or give a counterexample")
    _formula_options(prove, wrt=False)
    _output_options(prove)

    show = command("show", _show, "show a derivation from the catalog, or list them")
    show.add_argument("name", nargs="?", help="a topic or a function, such as gibbs or mish")
    show.add_argument("sizes", nargs="*", type=int, help="for mlp: the sizes of the layers")
    show.add_argument("--all", action="store_true", help="the whole catalog")
    _output_options(show)

    entropy = command("entropy", _entropy, "work out the entropy of a distribution, or its Huffman code")
    entropy.add_argument("probabilities", nargs="+", metavar="P", help="such as 1/4, 0.25, 25%% or rain=1/4")
    kind = entropy.add_mutually_exclusive_group()
    kind.add_argument("--cross", nargs="+", metavar="Q", help="the cross entropy with a predicted distribution")
    kind.add_argument("--kl", nargs="+", metavar="Q", help="the KL divergence from a predicted distribution")
    kind.add_argument("--huffman", action="store_true", help="the Huffman code and its mean length, in bits")
    entropy.add_argument("--unit", choices=("bits", "nats"), default="bits")
    _output_options(entropy)

    backprop = command("backprop", _backprop, "derive the forward and backward pass of an MLP")
    backprop.add_argument("sizes", nargs="*", type=int, default=[4, 4, 3, 3], help="of the input and of each layer")
    backprop.add_argument("--activation", default="relu", metavar="FORMULA", help="a catalog name or a formula")
    backprop.add_argument("--loss", help="a catalog name, or a formula in x and z; by default, the cross entropy")
    backprop.add_argument(
        "--example", nargs="?", const=True, metavar="VALUES", help='add a step in numbers, such as "x=(1,2), t=(0,1)"'
    )
    _output_options(backprop)

    code = command("code", _code, "write a stable, self-contained module for a formula and its gradient")
    _formula_options(code)
    code.add_argument("--target", choices=("numpy", "torch", "jax"), default="numpy")
    code.add_argument("--order", type=int, metavar="N", help="derive all derivatives up to this order, with f_grad")
    code.add_argument("--inexact", action="store_true", help="take the plainest line, even if it misses the bound")
    code.add_argument("--explain", action="store_true", help="show the rewrites as a derivation instead")
    _output_options(code)

    build = command("build", _build, "make one document of Markdown notes with {derive} blocks")
    build.add_argument("notes", metavar="NOTES.md")
    build.add_argument("-o", "--output", required=True, metavar="FILE", help="a .pdf, .tex, .html or .md file")
    build.add_argument("--hide", action="append", default=[], metavar="WHAT", help="answers, steps, lines or reasons")
    build.add_argument("--solutions", metavar="FILE", help="write this too, in full, and hide the answers in the first")
    build.add_argument("--lang", choices=("en", "ko"), help="the language of derive's words")
    _paper_options(build)

    compare = command("compare", _compare, "call your function, and find where it differs from a formula")
    compare.add_argument("function", metavar="FILE.py:NAME", help="the file is run, as it is by import")
    _formula_options(compare, wrt=False)
    compare.add_argument("--library", choices=("numpy", "torch", "jax"), help="by default, the one the file imports")

    check = command("check", _check, "find the wrong lines in the maths of your notes")
    check.add_argument("paths", nargs="+", metavar="PATH", help="Markdown, LaTeX, reST, notebooks, text, or folders")
    check.add_argument("--all", action="store_true", help="list every link, not only the wrong ones")
    check.add_argument("--strict", action="store_true", help="take every link for a claim, and fail unless all hold")
    check.add_argument("--assume", action="append", metavar="TEXT", help='such as "0 < p < 1" or "W: m x n"')
    check.add_argument("--format", choices=("text", "json", "html"), default="text")
    check.add_argument("-o", "--output", metavar="FILE", help="also write the report to an .html or .json file")

    web = command("web", _web, "open derive as a web page, or write that page as a static site")
    web.add_argument("-o", "--output", metavar="DIR", help="write the site there, for any file host to serve")
    web.add_argument("--port", type=int, default=8421, metavar="N", help="by default, 8421; 0 takes any that is free")
    web.add_argument("--no-open", action="store_true", help="do not open a browser")
    return parser


def _formula_options(parser: argparse.ArgumentParser, wrt: bool = True) -> None:
    parser.add_argument(
        "formula", help='text or LaTeX, such as "y = 1/(1+e^-x)", or a catalog name; - reads standard input'
    )
    if wrt:
        parser.add_argument(
            "--wrt", action="append", metavar="X", help="the variable; may be left out if there is only one"
        )
    parser.add_argument("--assume", action="append", metavar="TEXT", help='such as "0 < p < 1" or "W: m x n"')


def _output_options(parser: argparse.ArgumentParser, *levels: str) -> None:
    parser.add_argument("--format", choices=FORMATS, default="text")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write a whole .tex, .pdf, .md, .html, .json or .txt file"
    )
    parser.add_argument("--lang", choices=("en", "ko"), default="en", help="the language of the words")
    parser.add_argument("--level", choices=("full", "brief", *levels), default="full", help="how many lines to show")
    _paper_options(parser)


def _paper_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--width", metavar="LENGTH", help="of the text in LaTeX or a PDF: column, or such as 8.5cm")
    parser.add_argument("--slides", action="store_true", help="in LaTeX or a PDF, frames for beamer")


def _source(args: Arguments) -> tuple[object, str | None]:
    from derive.catalog.functions import FUNCTIONS

    text = _standard_input() if args.formula == "-" else args.formula.strip()
    name = text.lower().replace("-", "_")
    return FUNCTIONS[name].named(name) if name in FUNCTIONS else text, ", ".join(args.assume) if args.assume else None


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DeriveError(f"standard input is not UTF-8, at byte {error.start}") from None


def _ask(args: Arguments) -> None:
    question, assume = _source(args)
    _emit(derive.ask(question, args.wrt, assume=assume), args)


def _diff(args: Arguments) -> None:
    formula, assume = _source(args)
    options = {"assume": assume, "at": args.at, "upstream": args.upstream, "components": args.level == "components"}
    _emit(derive.diff(formula, args.wrt, args.order, **options), args)


def _evaluate(args: Arguments) -> None:
    formula, assume = _source(args)
    _emit(derive.evaluate(formula, assume=assume), args)


def _solve(args: Arguments) -> None:
    formula, assume = _source(args)
    _emit(derive.solve(formula, args.unknown, assume=assume), args)


def _prove(args: Arguments) -> None:
    claim, assume = _source(args)
    _emit(derive.prove(str(claim), assume=assume), args)


def _taylor(args: Arguments) -> None:
    formula, assume = _source(args)
    wrt = args.wrt[-1] if args.wrt else None
    _emit(derive.taylor(formula, wrt, args.order, around=args.around.strip(), assume=assume), args)


def _show(args: Arguments) -> None:
    from derive.catalog.topics import contents, handout

    _emit(handout() if args.all else derive.show(args.name, args.sizes) if args.name else contents(), args)


def _entropy(args: Arguments) -> None:
    given = " ".join(args.probabilities)
    if args.huffman and args.unit != "bits":
        raise DeriveError("a Huffman code's length is in bits")
    if other := args.cross or args.kl:
        _emit((derive.cross_entropy if args.cross else derive.kl_divergence)(given, " ".join(other), args.unit), args)
    else:
        _emit(derive.huffman(given) if args.huffman else derive.entropy(given, args.unit), args)


def _backprop(args: Arguments) -> None:
    sizes, example = args.sizes, args.example or False
    if str(example).isdigit():  # as in --example 2 2 1
        sizes, example = [int(example), *sizes], True
    _emit(derive.backprop(sizes, args.activation, args.loss, example=example), args)


def _code(args: Arguments) -> None:
    from derive.api import for_code
    from derive.codegen.explain import explain
    from derive.codegen.modules import module
    from derive.read.variables import variable_name
    from derive.tensor.indexing import has_tensors
    from derive.write.document import replace_file

    wrt = tuple(args.wrt or ())
    formula = derive.parse(*_source(args), variables=wrt)
    if args.explain:
        if has_tensors(formula := for_code(formula), list(map(variable_name, wrt))):
            raise DeriveError("--explain is for formulas in scalars")
        return _emit(explain(formula), args)
    source = module(formula, args.target, wrt, args.order, args.inexact)
    return replace_file(args.output, source.encode()) if args.output else print(source, end="")


def _build(args: Arguments) -> None:
    options = {name: getattr(args, name) for name in ("hide", "solutions", "lang", "width", "slides")}
    derive.build(args.notes, args.output, **options)


def _compare(args: Arguments) -> int:
    from derive.comparison.command import run as compare

    formula, assume = _source(args)
    return compare(args.function, formula, args.library, assume)


def _check(args: Arguments) -> int:
    from derive.notes.files import run as check

    return check(args.paths, args.format, args.output, args.all, args.strict, ", ".join(args.assume or ()) or None)


def _web(args: Arguments) -> None:
    from derive.web import server, site

    return site.build(args.output) if args.output else server.serve(args.port, opens=not args.no_open)


def _emit(document: Document, args: Arguments) -> None:
    document = document.brief() if args.level == "brief" else document
    if args.output:
        document.save(args.output, args.lang, width=args.width, slides=args.slides)
    elif args.format == "latex":
        print(document.latex(args.lang, width=args.width, slides=args.slides))
    elif args.width or args.slides:
        raise DeriveError("--width and --slides are for LaTeX and PDF; add --format latex, or -o with such a file")
    elif args.format == "text":
        print(document.text(shutil.get_terminal_size((120, 24)).columns, args.lang))
    else:
        print(getattr(document, args.format)(args.lang))
