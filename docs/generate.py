"""The pictures, the gallery and the command's help, written afresh for each build."""

import contextlib
import io
import runpy
from pathlib import Path

import matplotlib

from derive import cli, pictures
from derive.catalog.functions import ACTIVATIONS, LOSSES
from derive.catalog.layers import LAYERS
from derive.catalog.vectors import VECTOR_FUNCTIONS


def everything(folder):
    folder.mkdir(exist_ok=True)
    for name, figure in figures():
        with matplotlib.rc_context({"svg.hashsalt": name}):
            figure.savefig(folder / f"{name}.svg", metadata={"Date": None})
    for group, names in ("activation", ACTIVATIONS), ("loss", LOSSES):
        for name in names:
            picture = f"![{name} beside its derivative]({name}.svg)"
            write(folder / f"{group}-{name}.md", name, derivation(name), picture, code("generated", name))
    for name, (title, *_) in LAYERS.items():
        function = name.replace("-", "_")
        listing = code("generated_vectors", function) if function in VECTOR_FUNCTIONS else ""
        write(folder / f"layer-{name}.md", title, f"`derive show {name}`", derivation(name), listing)
    for command in (
        "ask",
        "diff",
        "solve",
        "evaluate",
        "taylor",
        "prove",
        "show",
        "entropy",
        "backprop",
        "code",
        "build",
        "compare",
        "check",
        "web",
    ):
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            cli.main([command, "--help"])
        (folder / f"{command}.txt").write_text(printed.getvalue(), "utf-8")


def figures():
    for name in ACTIVATIONS | LOSSES:
        yield name, pictures.function(name, span=(0.02, 0.98) if name == "logit" else (-5, 5))
    yield "threshold", pictures.function("1 if x > 0 else 0")
    yield "information", pictures.function("-log2(p)", span=(0.03, 1))
    yield "huffman", pictures.huffman_tree("1/2 1/4 1/4")
    yield "cross-entropy", pictures.cross_entropy()
    yield "network", pictures.network()
    with contextlib.redirect_stdout(io.StringIO()):
        iris = runpy.run_path(str(Path(__file__).with_name("examples") / "iris.py"))
    yield "training", pictures.training(iris["mlp"].loss_curve)


def write(path, title, *parts):
    path.write_text("\n\n".join([f"# {title}", *parts]) + "\n", "utf-8")


def derivation(name):
    return f"```{{derive}} {name}\n```"


def code(module, name):
    include = "```{{literalinclude}} ../../numeric/{}.py\n:pyobject: {}\n```"
    listings = [include.format(module, function) for function in (name, f"{name}_grad")]
    return "\n\n".join([f"`numeric.{name}` and `numeric.{name}_grad` are generated from the formula:", *listings])
