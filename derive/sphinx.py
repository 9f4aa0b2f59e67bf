"""A Sphinx extension: `.. derive:: y = 1/(1+e^-x)` becomes the checked derivation when the docs are built."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

from derive.api import diff, taylor
from derive.catalog.topics import is_name, show
from derive.core.errors import DeriveError, did_you_mean
from derive.records import Page
from derive.verbs import ask
from derive.write import html, latex, terminal
from derive.write.document import Document
from derive.write.wording import LANGUAGES, language

FORMULA_OPTIONS, OTHER_OPTIONS = ("wrt", "order", "assume", "at", "upstream", "around"), ("level", "lang")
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
    """Its argument or its content is a formula to differentiate, expand or work out, or a name from the catalog."""

    optional_arguments, final_argument_whitespace, has_content = 1, True, True
    option_spec = _AnyOptions()

    def run(self) -> list[nodes.Node]:
        project = str(self.config.language)
        try:
            self._check_options()
            document = self._document()
            blocks = (document.brief() if self.options.get("level", "").lower() == "brief" else document).blocks()
            with language(self.options.get("lang", project if project in LANGUAGES else "en")):
                writers = {"html": html.fragment, "latex": latex.document, "text": terminal.document}
                return [nodes.raw("", f"\n{write(blocks)}\n", format=name) for name, write in writers.items()]
        except DeriveError as error:  # Sphinx reports any exception as a crash of its own
            logging.getLogger(__name__).error("%s", error, location=self.get_location())
            self.env.metadata[self.env.docname][_FAILED] = True
            self.env.note_reread()  # so that the next build reports it too
            return []

    def _check_options(self) -> None:
        known = *FORMULA_OPTIONS, *OTHER_OPTIONS
        for name, value in self.options.items():
            if name not in known:
                hint = did_you_mean(name, known) or f"; the options are {', '.join(known)}"
                raise DeriveError(f"the directive has no option {name}{hint}")
            if not value:
                raise DeriveError(f"the option {name} needs a value")
        if (level := self.options.get("level", "full")).lower() not in ("full", "brief", "components"):
            raise DeriveError(f"the level is full, brief or components, not {level}")

    def _document(self) -> Document:
        source, options = "\n".join([*self.arguments, *self.content]).strip(), self.options
        is_word = re.fullmatch(r"[A-Za-z]{3,}([-_][A-Za-z]{2,})*", source) and "wrt" not in options
        if is_name(source) or is_word:  # a misspelt name would be read as a variable
            page = show(source)
            if unused := options.keys() & FORMULA_OPTIONS:
                raise DeriveError(f"{source} is a page of the catalog, and {min(unused)} is for a formula")
            return Page("", page.parts)  # the author's own heading stands above it
        wrt = [name.strip() for name in options["wrt"].split(";")] if "wrt" in options else None
        order = int(order) if (order := options.get("order", "1")).isdecimal() else order
        if "around" in options:
            order = order if "order" in options else 2
            return taylor(source, wrt and wrt[0], order, around=options["around"], assume=options.get("assume"))
        if not options.keys() & {"order", "at", "upstream"} and options.get("level", "").lower() != "components":
            return ask(source, wrt, assume=options.get("assume"))
        given = {name: options.get(name) for name in ("assume", "at", "upstream")}
        return diff(source, wrt, order, components=options.get("level", "").lower() == "components", **given)


def _set_status(app: Sphinx, exception: Exception | None) -> None:
    if any(_FAILED in metadata for metadata in app.env.metadata.values()):
        app.statuscode = 1


def _add_style(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None) -> None:
    if 'class="derive"' in context.get("body", ""):
        context["metatags"] = f"{context.get('metatags', '')}<style>{html.STYLE}</style>\n"


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("derive", Derive)
    app.connect("html-page-context", _add_style)
    app.connect("build-finished", _set_status)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
