"""Build the site with `sphinx-build -W docs docs/_build`."""

import sys
from pathlib import Path

from docutils import nodes

from derive.web import site
from derive.write.html import mathml

sys.path.insert(0, str(Path(__file__).parent))
import generate

project, copyright, html_title = "derive", "the derive authors", "derive"
extensions = ["myst_parser", "sphinx.ext.autodoc", "derive.sphinx"]
exclude_patterns = ["_build", "examples", "_generated/*.txt"]
myst_enable_extensions, myst_heading_anchors = ["dollarmath"], 3
autodoc_typehints = "none"
html_theme, html_static_path, html_css_files = "furo", ["_static"], ["site.css"]
html_math_renderer = "mathml"  # Sphinx's own renderer loads MathJax from a CDN


def write_maths(translator, node):
    block = isinstance(node, nodes.math_block)
    markup = mathml(node.astext(), block)
    translator.body.append(f'<div class="math">{markup}</div>' if block else markup)
    raise nodes.SkipNode


def setup(app):
    app.add_html_math_renderer("mathml", (write_maths, None), (write_maths, None))
    app.connect("builder-inited", lambda app: generate.everything(Path(app.srcdir, "_generated")))
    if "web" in app.tags:  # it needs npm
        app.connect("build-finished", lambda app, error: error or site.build(Path(app.outdir, "try")))
