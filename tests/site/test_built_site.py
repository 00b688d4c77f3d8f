import io
import re
import shutil
import subprocess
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

from lib.runs.notebooks import read_record
from lib.runs.site import heading_anchor

CONTENTS = yaml.safe_load((Path(__file__).parents[2] / "book/_toc.yml").read_text())
PAGES = ["index", *(chapter["file"] for part in CONTENTS["parts"] for chapter in part["chapters"])]
NOTEBOOKS = [name for name in PAGES if name.startswith("chapters/")]
CHAPTERS, EVIDENCE = NOTEBOOKS[:7], NOTEBOOKS[7:]
PHONE, LAPTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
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
    assert page.locator("article .math").count() >= (name in CHAPTERS)
    assert page.locator("article .math:not(:has(mjx-container)), mjx-merror").count() == 0
    images = page.locator("article img").evaluate_all("all => all.map(i => [i.naturalWidth, i.alt])")
    assert all(width > 0 and len(alt) > 5 and "_images/" not in alt for width, alt in images)
    assert not re.search(r"\{glue|\{cite", page.inner_text("article"))
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375", timeout=3000)


@pytest.mark.parametrize("name", [CHAPTERS[2], CHAPTERS[4], CHAPTERS[5], *EVIDENCE[:3]])
def test_a_control_changes_what_is_shown_and_says_where_it_is(visit, name):
    slider, shown = visit(name).locator(".slider"), []
    handle, frame = slider.get_by_role("slider"), slider.locator(".frame:visible")
    for key in ("Home", "ArrowRight", "End"):
        handle.press(key)
        shown.append(frame.inner_html())
        assert handle.get_attribute("aria-valuetext") == frame.locator("> p").first.text_content()
    assert len(set(shown)) == 3


def test_the_control_for_a_dialogue_goes_on_to_its_end(visit):
    slider = visit(CHAPTERS[2]).locator(".slider")
    slider.get_by_role("slider").press("End")
    last = slider.locator(".frame:visible").inner_text()
    assert last.startswith("Turn 50") or "“" not in last


def test_solutions_are_folded_and_have_run(visit):
    for name in CHAPTERS:
        solutions = visit(name).locator("#exercises details.solution").all()
        assert len(solutions) == 3
        for solution in solutions:
            text = solution.locator("> p").first
            assert not text.is_visible()
            solution.locator("summary").click()
            assert text.inner_text().strip()


@pytest.mark.parametrize("name", CHAPTERS[:6])
def test_equations_fit_a_phone_and_listings_a_laptop(visit, name):
    page = visit(name)
    page.set_viewport_size(LAPTOP)
    page.add_style_tag(content="div.highlight pre { white-space: pre !important }")
    shown = page.locator("article :is(div.math, div.math mjx-container, div.highlight pre):visible")
    assert shown.count() > 5
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth + 2).map(e => e.textContent)"
    assert shown.evaluate_all(too_wide) == []
    page.set_viewport_size(PHONE)
    assert page.locator("article div.math mjx-container:visible").evaluate_all(too_wide) == []


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_has_no_role_and_no_dead_link_in_jupyterlab(project, name):
    notebook = project / "notebooks" / f"{name.removeprefix('chapters/')}.ipynb"

    def prose(path):
        return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")

    assert not re.search(r"\{[\w:]+\}`", prose(notebook))
    for file, heading in re.findall(r"\]\(([\w./]+\.(?:md|ipynb))#?([^)]*)\)", prose(notebook)):
        assert (notebook.parent / file).is_file()
        assert not heading or heading in map(
            heading_anchor, re.findall(r"(?m)^#+ (.*)", prose(notebook.parent / file))
        )


@pytest.mark.parametrize("name", ["index", CHAPTERS[6], *EVIDENCE])
def test_a_page_of_results_is_short(visit, name):
    page = visit(name)
    page.set_viewport_size(LAPTOP)
    assert page.evaluate("document.documentElement.scrollHeight") < 10_000


def test_each_verdict_has_a_word_a_colour_and_a_link(visit):
    page = visit("index")
    assert 4 <= page.locator(".claim:visible").count() <= 6
    describe = """all => all.map(claim => {
        const badge = claim.querySelector('.verdict'), links = claim.querySelectorAll('a');
        return [badge.textContent, getComputedStyle(badge).backgroundColor, links.length]
    })"""
    claims = page.locator(".claim").evaluate_all(describe)
    assert len(claims) > 25 and len({tuple(claim) for claim in claims}) == 4
    assert len({colour for _, colour, _ in claims}) == 4 and {links for *_, links in claims} == {1}


def test_on_a_phone_a_table_keeps_its_labels_and_a_figure_opens(visit):
    page = visit(CHAPTERS[6])
    page.set_viewport_size(PHONE)
    table = page.locator(".recbook-table.scrolls").first
    label = table.locator("tbody td").first
    before = label.bounding_box()["x"]
    assert table.evaluate("box => { box.scrollLeft = 100; return box.scrollLeft }") > 20
    assert label.bounding_box()["x"] == pytest.approx(before, abs=2)
    page.locator("article figure img").first.click()
    assert page.locator("dialog.enlarged img").bounding_box()["width"] > 2 * PHONE["width"]
    page.get_by_role("button", name="Close").click()
    assert not page.locator("dialog.enlarged").is_visible()


def test_on_a_phone_the_contents_close_when_a_section_is_chosen(visit):
    page = visit(CHAPTERS[6])
    page.set_viewport_size(PHONE)
    page.locator("button.secondary-toggle").click()
    page.locator("dialog[open]").get_by_role("link", name="Exercises").click()
    assert page.locator("dialog[open]").count() == 0


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["zappos_table1", "imdp_table1"])
def test_a_downloaded_table_says_what_made_each_row(visit, name):
    notes = pd.read_csv(io.StringIO(downloaded(visit(CHAPTERS[6]), f"{name}.csv"))).groupby("source")["note"]
    is_demo = notes.first().str.contains("demo data")
    assert len(is_demo) > 2 and list(is_demo.index[is_demo]) == ["this run"] and "the paper's" in is_demo


@pytest.mark.skipif(not shutil.which("latexmk"), reason="needs LaTeX")
def test_the_latex_downloads_compile(visit, tmp_path):
    page = visit(CHAPTERS[6])
    tables = "".join(downloaded(page, f"{name}_table1.tex") for name in ("zappos", "imdp"))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(preamble + tables + r"\end{document}", encoding="utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert tables.count(r"\caption") == 2
    assert not re.search("Overfull|too large", (tmp_path / "paper.log").read_text(errors="replace"))


def test_a_downloaded_notebook_runs(visit, html, installed, tmp_path):
    source = visit(CHAPTERS[0]).locator("a.btn-download-source-button").get_attribute("href")
    shutil.copy(html / "chapters" / source, tmp_path / "mine.ipynb")
    installed("python", "-m", "papermill", "mine.ipynb", "out.ipynb", "-p", "seed", "1", cwd=tmp_path)
    assert read_record(tmp_path / "out.ipynb").parameters["seed"] == 1


def test_a_readers_copy_tests_each_notebook_once(project, installed):
    listed = installed("python", "-m", "pytest", "--nbval", "--collect-only", "--quiet", cwd=project)
    assert len(set(re.findall(r"(?m)^(\S+\.ipynb)::", listed))) == len(NOTEBOOKS)
    assert (project / ".gitignore").is_file() and (project / "README.md").is_file()


def test_the_latex_has_every_output(project, build):
    build("--builder", "latex")
    tex = (project / "_build/latex/recbook.tex").read_text(encoding="utf-8")
    assert not re.search(r"IPython\.core|lib\.report\.page\.Shown|Figure size", tex)
    pages = [page.read_text(encoding="utf-8") for page in project.glob("book/chapters/**/*.ipynb")]
    assert tex.count(r"\sphinxtoprule") >= sum(page.count("recbook-table") for page in pages) > 40
    assert tex.count(r"\sphinxincludegraphics") >= sum(page.count('"image/png"') for page in pages) > 40


def test_launch_buttons_come_with_a_repository(project, html, build, tmp_path):
    assert "mybinder" not in (html / f"{CHAPTERS[0]}.html").read_text(encoding="utf-8")
    assert (html / ".nojekyll").is_file()
    small = shutil.copytree(project, tmp_path / "small", ignore=shutil.ignore_patterns("_build"))
    (small / "book/_toc.yml").write_text(f"format: jb-book\nroot: status\nchapters: [file: {CHAPTERS[0]}]")
    config = (small / "_config.yml").read_text().replace('url: ""', "url: https://github.com/owner/name")
    (small / "_config.yml").write_text(config)
    build(cwd=small, strict=False)
    page = (small / f"_build/html/{CHAPTERS[0]}.html").read_text(encoding="utf-8")
    assert "mybinder.org/v2/gh/owner/name/main?urlpath=lab/tree/notebooks/01_background.ipynb" in page
    assert "colab.research.google.com/github/owner/name/blob/main/notebooks/01_background.ipynb" in page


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
