import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import unquote, urlsplit

import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup

from lib.runs.book import heading_anchor
from lib.runs.notebooks import read_record

CONTENTS = yaml.safe_load((Path(__file__).parents[2] / "book/_toc.yml").read_text())
PAGES = ["index", *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"])]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def html(project):
    return project / "_build/html"


@pytest.fixture(scope="module")
def address(html):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=html)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def visit(browser, address):
    """Opens a page. An error, a missing file or a request to any other site then fails the test."""
    faults, page = [], browser.new_page()
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (faults.append(route.request.url), route.abort()),
    )

    def go(name):
        page.goto(f"{address}{name}.html")
        page.evaluate("window.MathJax?.startup?.promise")
        return page

    yield go
    page.close()
    assert not faults


def test_a_wheel_builds_the_book_without_the_checkout(project):
    assert (project / "_build/html/index.html").is_file()
    commits = [read_record(page).commit for page in project.glob("book/chapters/*.ipynb")]
    assert commits == [None] * 7, "the kernels imported the installed package"


def test_the_code_that_the_book_prints_fits_80_columns(project):
    outputs = [
        output.get("data", {}).get("text/markdown", "")
        for page in project.glob("book/chapters/*.ipynb")
        for cell in nbformat.read(page, 4).cells
        for output in cell.get("outputs", [])
    ]
    lines = [line for text in outputs if text.startswith("```python") for line in text.splitlines()]
    assert len(lines) > 100
    assert [line for line in lines if len(line) > 80] == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_shows_its_mathematics_and_images_and_fits_a_phone(visit, name):
    page = visit(name)
    assert page.locator("article .math").count() >= (name.startswith("chapters") and "07" not in name)
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    images = page.locator("article img").evaluate_all("all => all.map(i => [i.naturalWidth, i.alt])")
    assert all(width > 0 and len(alt) > 5 and "_images/" not in alt for width, alt in images)
    assert not re.search(r"\{glue|\{cite", page.inner_text("article"))
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375", timeout=3000)


@pytest.mark.parametrize(("name", "n_controls"), [(PAGES[5], 1), (PAGES[6], 1), (PAGES[7], 4)])
def test_each_control_changes_what_is_shown(visit, name, n_controls):
    sliders = visit(name).locator(".slider").all()
    assert len(sliders) == n_controls
    for slider in sliders:
        shown = []
        for key in ("Home", "ArrowRight", "End"):
            slider.locator("input").press(key)
            shown.append(slider.locator(".frame:visible").inner_html())
        assert len(set(shown)) == 3


def test_solutions_are_folded_and_have_run(visit):
    for name in PAGES[1:8]:
        solutions = visit(name).locator("#exercises :is(details.solution, .tag_hide-cell)").all()
        assert 2 <= len(solutions) <= 3
        for solution in solutions:
            text = solution.locator("> p, .cell_output").first
            assert not text.is_visible()
            solution.locator("summary").click()
            assert text.inner_text().strip()


@pytest.mark.parametrize("name", [PAGES[1], PAGES[4], PAGES[5], PAGES[6]])
def test_no_equation_or_listing_is_clipped_or_wrapped_on_a_laptop(visit, name):
    page = visit(name)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.add_style_tag(content="div.highlight pre { white-space: pre !important }")
    shown = page.locator("article :is(div.math, div.math mjx-container, div.highlight pre):visible")
    assert shown.count() > 8
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth + 2).map(e => e.textContent)"
    assert shown.evaluate_all(too_wide) == []


@pytest.mark.parametrize("name", [PAGES[1], PAGES[4], PAGES[5], PAGES[6]])
def test_a_notebook_has_no_role_and_no_dead_link_in_jupyterlab(project, name):
    notebook = project / "notebooks" / f"{Path(name).name}.ipynb"

    def prose(path):
        return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")

    assert not re.search(r"\{[\w:]+\}`", prose(notebook))
    for file, heading in re.findall(r"\]\(([\w./]+\.(?:md|ipynb))#?([^)]*)\)", prose(notebook)):
        assert (notebook.parent / file).is_file()
        assert not heading or heading in map(
            heading_anchor, re.findall(r"(?m)^#+ (.*)", prose(notebook.parent / file))
        )


def test_tables_and_notebooks_download(visit, html):
    page = visit(PAGES[7])
    for name in ("zappos_table1.csv", "zappos_table1.tex", "imdp_table1.csv", "imdp_table1.tex"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        if name.endswith(".csv"):
            assert {"the paper's", "this run"} < set(pd.read_csv(download.value.path())["source"])
        else:
            assert download.value.path().read_text(encoding="ascii").startswith(r"\begin{tabular}")
    source = page.locator("a.btn-download-source-button").get_attribute("href")
    assert nbformat.read(html / "chapters" / source, 4).metadata.kernelspec.name == "python3"


def test_no_link_is_broken(html):
    pages = {
        (html / f"{name}.html"): BeautifulSoup((html / f"{name}.html").read_text(), "html.parser")
        for name in PAGES
    }
    for path, page in pages.items():
        for link in (urlsplit(anchor["href"]) for anchor in page.select("a[href]")):
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.is_file(), (path.name, link)
                assert not link.fragment or pages[target].find(id=unquote(link.fragment)), (path.name, link)
