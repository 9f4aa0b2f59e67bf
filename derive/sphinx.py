"""A Sphinx extension: `.. derive:: y = 1/(1+e^-x)` becomes the checked derivation when the docs are built."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from derive.core.errors import DeriveError
from derive.handout import directive
from derive.handout.given import Givens, Section
from derive.write import html, latex, terminal
from derive.write.blocks import Block
from derive.write.wording import LANGUAGES, language

_FAILED = "derive-failed"  # in a document's metadata, which parallel readers hand back


class _AnyOptions(dict[str, Any]):
    """The directive checks its options itself. MyST would only warn of a bad one, and go on without it."""

    def __bool__(self) -> bool:
        return True

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> Any:
        return lambda value: (value or "").strip()


class Derive(SphinxDirective):
    """Its argument or its content is a question or a name from the catalog; or for `given`, definitions."""

    optional_arguments, final_argument_whitespace, has_content = 1, True, True
    option_spec = _AnyOptions()

    def run(self) -> list[nodes.Node]:
        project, source = str(self.config.language), "\n".join([*self.arguments, *self.content]).strip()
        givens: Any = self.env.temp_data.setdefault("derive-givens", Givens())
        try:
            blocks = directive.run(self.name.lower(), source, self.options, givens, self._section())
            with language(self.options.get("lang", project if project in LANGUAGES else "en")):
                return self._written(blocks, self.options.get("label"))
        except DeriveError as error:  # Sphinx reports any exception as a crash of its own
            logging.getLogger(__name__).error("%s", error, location=self.get_location())
            self.env.metadata[self.env.docname][_FAILED] = True
            self.env.note_reread()  # so that the next build reports it too
            return []

    def _section(self) -> Section:
        """Those that are open are the last at each level, since the rest is yet to be read."""
        node, found = self.state.document, []
        while node.children and isinstance(node := node.children[-1], nodes.section):
            found.append(id(node))
        return tuple(found)

    def _written(self, blocks: list[Block], label: str | None) -> list[nodes.Node]:
        """A label is one of Sphinx's own, so that the eq role cites it. LaTeX counts its equations itself."""
        number, counter, targets = "", "", []
        if label:
            if self.config.numfig and self.config.math_numfig:
                raise DeriveError("a label needs equations to be numbered by page; set math_numfig = False")
            domain: Any = self.env.get_domain("math")
            domain.note_equation(self.env.docname, label, location=self.get_location())
            number = str(domain.get_equation_number_for(label))
            counter = rf"\refstepcounter{{equation}}\label{{equation:{self.env.docname}:{label}}}"
            targets.append(nodes.raw("", f'<span id="{nodes.make_id(f"equation-{label}")}"></span>', format="html"))
        written = {
            "html": html.fragment(directive.numbered(blocks, number)),
            "latex": counter + latex.document(directive.numbered(blocks, r"\theequation")),
            "text": terminal.document(directive.numbered(blocks, number)),
        }
        return [*targets, *(nodes.raw("", f"\n{text}\n", format=name) for name, text in written.items())]


def _set_status(app: Sphinx, exception: Exception | None) -> None:
    if any(_FAILED in metadata for metadata in app.env.metadata.values()):
        app.statuscode = 1


def _add_style(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None) -> None:
    if 'class="derive"' in context.get("body", ""):
        context["metatags"] = f"{context.get('metatags', '')}<style>{html.STYLE}</style>\n"


def setup(app: Sphinx) -> dict[str, Any]:
    for name in directive.OPTIONS:
        app.add_directive(name, Derive)
    app.connect("html-page-context", _add_style)
    app.connect("build-finished", _set_status)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
