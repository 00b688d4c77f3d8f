"""Notebooks are written for JupyterLab. These hooks of Sphinx make a site and a PDF from them."""

import re
from collections.abc import Iterable
from html import unescape
from pathlib import Path
from typing import Any

from docutils import nodes
from pybtex.database import Entry
from pybtex.plugin import register_plugin
from pybtex.style.formatting.plain import Style
from sphinx.application import Sphinx
from sphinx.config import Config

from lib.runs.notebooks import Notebook

LAUNCHERS = {"binderhub_url": "https://mybinder.org", "colab_url": "https://colab.research.google.com"}


class AuthorYear(Style):
    """Labels each reference as the text cites it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.format_labels = self._labels

    def _labels(self, entries: Iterable[Entry]) -> Iterable[str]:
        for entry in entries:
            names = [" ".join(person.last_names) for person in entry.persons["author"]]
            authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
            yield f"{authors} {entry.fields['year']}"


def connect(app: Sphinx) -> None:
    register_plugin("pybtex.style.formatting", "author_year", AuthorYear, force=True)
    app.connect("config-inited", _offer_launchers)
    app.connect("config-inited", _plain_latex, priority=600)  # after Jupyter Book has chosen its own class
    app.connect("source-read", _adapt_source)
    app.connect("doctree-resolved", _adapt_to_paper)
    app.connect("html-page-context", _launch_the_source, priority=600)  # after the theme has made the buttons


def for_the_site(text: str) -> str:
    """In JupyterLab a notebook stands beside `book/`, and has no citation roles."""
    text = re.sub(r"<cite title='(\w+)'>\([^<]*</cite>", r"{cite:p}`\1`", text)
    text = re.sub(r"<cite title='(\w+)'>[^<]*</cite>", r"{cite:t}`\1`", text)
    return re.sub(r"\]\(((?:\.\./)+)book/", r"](\1", text)


def heading_anchor(heading: str) -> str:
    """As JupyterLab makes them, so that one link to a section serves there and on the site."""
    return heading.replace(" ", "-")


def front_page(notebook: Notebook, folder: Path) -> str:
    """The Markdown of its cells tagged `front-page`. Links get `folder`, its page's, in front."""
    outputs = notebook.outputs("front-page")
    text = "\n\n".join("".join(output["data"]["text/markdown"]) for output in outputs if "data" in output)
    return re.sub(r"\]\((?!data:|https:)", f"]({folder.as_posix()}/", for_the_site(text)) + "\n"


def _adapt_source(app: Sphinx, page: str, source: list[str]) -> None:
    if page.startswith("chapters/"):
        source[0] = for_the_site(source[0])


def _plain_latex(app: Sphinx, config: Config) -> None:
    """Jupyter Book's class needs over a gigabyte of further fonts."""
    config.latex_theme = "manual"


def _adapt_to_paper(app: Sphinx, tree: nodes.document, page: str) -> None:
    if app.builder.format != "latex":
        return
    for raw in list(tree.findall(nodes.raw)):
        # What is folded is printed open, under its summary. The bold font has no sign for a verdict.
        if summary := re.search(r"<summary>(\W*)(.*)</summary>", raw.astext()):
            sign, words = map(unescape, summary.groups())
            raw.replace_self(nodes.paragraph("", sign, nodes.strong(text=words)))
    for table in tree.findall(nodes.table):
        _fit_to_page(table)


def _fit_to_page(table: nodes.table) -> None:
    """Left to itself, Sphinx either wraps a table's cells or breaks it across pages, but never both."""
    rows = [[cell.astext() for cell in row.children] for row in table.findall(nodes.row)]
    is_large = len(rows) > 20 or max(len("".join(row)) for row in rows) > 100
    if is_large and not table.next_node(nodes.image):
        table["classes"] += ["longtable", "colwidths-given"]
        for column, texts in zip(table.findall(nodes.colspec), zip(*rows, strict=True), strict=True):
            longest_word = max(map(len, " ".join(texts).split(" ")))
            column["colwidth"] = 3 + min(longest_word, 30) + len("".join(texts)) // (3 * len(rows))


def _offer_launchers(app: Sphinx, config: Config) -> None:
    options = config.html_theme_options
    if options.get("repository_url"):
        given = {name: value for name, value in options["launch_buttons"].items() if value}
        options["launch_buttons"] = LAUNCHERS | given


def _launch_the_source(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """The repository has `notebooks/`, and not the executed copies that the theme knows of."""
    for group in context.get("header_buttons", []):
        if group.get("label") == "launch-buttons":
            for button in group["buttons"]:
                button["url"] = button["url"].replace(
                    f"{page}.ipynb", f"notebooks/{page.partition('/')[2]}.ipynb"
                )
