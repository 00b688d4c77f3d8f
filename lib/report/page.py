"""What a notebook shows besides plots: code, computed prose, tables, downloads and controls."""

import base64
import inspect
import io
import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Markdown, display

Columns = Mapping[str, tuple[str, str]]  # a name's heading and format
BREAK = "\u2028"  # starts a new line in a cell
TEX = {"\u00a0±\u00a0": r" $\pm$ ", "±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "–": "--"}
MOVE = (  # in the element itself, as JupyterLab has none of the site's scripts
    "const frames = this.closest('.slider').querySelectorAll('.frame');"
    "frames.forEach((frame, at) => frame.hidden = at != this.value);"
    "this.setAttribute('aria-valuetext', frames[this.value].firstChild.textContent)"
)
CARDS_IN_A_ROW = 5  # on paper
MAX_TICKS = 11  # that are named under a control


@dataclass(frozen=True, repr=False)
class Shown:
    """An output in two forms: HTML for a browser, and Markdown, from which the PDF is made."""

    data: str
    markdown: str

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/html": self.data, "text/markdown": self.markdown}


def literal(text: str) -> str:
    """Markdown that reads as `text`, whatever is in it."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(re.split(r"[\r\n\t\u2028]", text)))


def source(*objects: Any) -> Markdown:
    code = "\n\n".join(textwrap.dedent(inspect.getsource(item)) for item in objects)
    return Markdown(f"```python\n{code}```")


def say(text: str) -> None:
    """Prose with computed numbers."""
    display(Markdown(inspect.cleandoc(text)))


def details(summary: str, markdown: str, kind: str = "more") -> str:
    """Markdown that starts folded, on the site and in JupyterLab."""
    return f'<details class="{kind}">\n<summary>{escape(summary)}</summary>\n\n{markdown}\n\n</details>'


def solution(text: str) -> None:
    """An exercise's."""
    say(details("Solution", inspect.cleandoc(text), "solution"))


def folded(summary: str, content: Shown) -> Shown:
    html = f"<details><summary>{escape(summary)}</summary>{content.data}</details>"
    return Shown(html, f"*{literal(summary)}:*\n\n{content.markdown}")


def show(frame: pd.DataFrame, columns: Columns | None = None, missing: str = "–", caption: str = "") -> Shown:
    """A table. A `<name>_ci` column joins its column as "± ..."."""
    cells = formatted(frame, columns, missing)
    table = cells.to_html(index=False, border=0, escape=True).replace(BREAK, "<br>")
    above = f'<p class="table-caption">{escape(caption)}</p>' if caption else ""
    html = (
        f'<div class="mathjax_ignore tex2jax_ignore">{above}'
        f'<div class="recbook-table" style="overflow-x: auto" tabindex="0">{table}</div></div>'
    )
    head, *body = ([literal(str(cell)) for cell in row] for row in (cells.columns, *cells.to_numpy()))
    return Shown(html, f"{literal(caption)}\n\n{_table(head, body)}")


def _table(head: list[str], body: list[list[str]]) -> str:
    """In Markdown."""
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *body)) if head else ""


def downloads(name: str, frame: pd.DataFrame, columns: Columns, caption: str, missing: str = "–") -> Shown:
    """The table of `show`: as LaTeX, and unrounded as CSV with each row's `note`."""
    tex = latex(frame, columns, caption, missing)
    numbers = frame.filter([*(f"{column}{suffix}" for column in columns for suffix in ("", "_ci")), "note"])
    links = (
        f'<a download="{name}.{kind}" href="{data_url(text.encode(), "text/plain")}">{name}.{kind}</a>'
        for kind, text in {"csv": numbers.to_csv(index=False), "tex": tex}.items()
    )
    return Shown(f"<p>Download {' or '.join(links)}.</p>", "The site has these tables as CSV and LaTeX.")


def latex(frame: pd.DataFrame, columns: Columns, caption: str, missing: str = "–") -> str:
    """The table of `show`, for the packages booktabs and graphicx. It shrinks to fit the line."""
    words = pd.DataFrame({"": [caption]}).style.format(escape="latex").hide().hide(axis=1).to_string()
    tabular = formatted(frame, columns, missing).to_latex(index=False, escape=True)
    fitted = rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{{tabular.strip()}}}"
    lines = [
        r"\begin{table}",
        rf"\caption{{{words.strip()}}}",
        r"\centering\scriptsize",
        fitted,
        r"\end{table}",
    ]
    tex = "\n".join(lines) + "\n"
    for sign, command in TEX.items():
        tex = tex.replace(sign, command)
    return tex


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def formatted(frame: pd.DataFrame, columns: Columns | None, missing: str = "–") -> pd.DataFrame:
    """Each cell as text."""

    def cell(row: dict[str, Any], name: str, spec: str) -> str:
        mean, half = row[name], row.get(f"{name}_ci")
        if pd.isna(mean) is True:
            return missing
        return (
            format(mean, spec) + (f"\u00a0±\u00a0{half:{spec.lstrip('+')}}" if pd.notna(half) else "")
            or missing
        )

    columns = columns or {name: (name, ".3f" if frame[name].dtype.kind == "f" else "") for name in frame}
    rows = frame.to_dict("records")
    cells = [[cell(row, name, spec) for name, (_, spec) in columns.items()] for row in rows]
    return pd.DataFrame(cells, columns=[heading for heading, _ in columns.values()])


def slider(label: str, frames: Mapping[str, Shown], start: int = 0) -> Shown:
    """`frames` maps each position's heading to its content. Up to any colon, a heading names its position."""
    headings = list(frames)
    shown = "".join(
        f'<div class="frame"{" hidden" * (at != start)}><p><b>{escape(heading)}</b></p>{frame.data}</div>'
        for at, (heading, frame) in enumerate(frames.items())
    )
    handle = (
        f'<input type="range" max="{len(frames) - 1}" value="{start}" autocomplete="off" oninput="{MOVE}" '
        f'aria-valuetext="{escape(headings[start])}" style="display: block; width: 100%; margin: 0.4em 0">'
    )
    named = headings if len(headings) <= MAX_TICKS else [headings[0], headings[-1]]
    ticks = "".join(f"<span>{escape(heading.partition(':')[0].split(' = ')[-1])}</span>" for heading in named)
    html = (
        '<div class="slider mathjax_ignore"><div style="max-width: 26em; margin-bottom: 0.8em">'
        f'<label style="display: block">{escape(label)}{handle}</label>'
        '<div aria-hidden="true" style="display: flex; justify-content: space-between; font-size: 85%">'
        f"{ticks}</div></div>{shown}</div>"
    )
    first = f"*On the site, a control moves this. Here is one position.* **{literal(headings[start])}**"
    return Shown(html, f"{first}\n\n{frames[headings[start]].markdown}")


def picture(alt: str) -> Shown:
    """The current figure, which the notebook then no longer shows by itself."""
    plt.savefig(content := io.BytesIO(), format="png", dpi=100)
    plt.close()
    return _image(content.getvalue(), alt, 'style="max-width: 100%"')


def cards(pictures: pd.DataFrame) -> Shown:
    """From the columns `image` (a file's bytes), `alt`, `title` and `caption`."""
    each = [(card, _image(card.image, card.alt, "width=128")) for card in pictures.itertuples()]
    html = "".join(
        f'<div style="width: 128px"><b>{escape(card.title)}</b><br>'
        f"{image.data}<br>{escape(card.caption)}</div>"
        for card, image in each
    )
    style = "display: flex; flex-wrap: wrap; gap: 0.7em; margin: 1em 0; font-size: 85%"
    rows = []
    for first in range(0, len(each), CARDS_IN_A_ROW):
        row = each[first : first + CARDS_IN_A_ROW]
        rows.append([image.markdown for _, image in row])
        rows.append([f"**{literal(card.title)}** {literal(card.caption)}" for card, _ in row])
    return Shown(f'<div style="{style}">{html}</div>', _table([""] * min(len(each), CARDS_IN_A_ROW), rows))


def _image(content: bytes, alt: str, size: str) -> Shown:
    address = data_url(content, "image/png" if content.startswith(b"\x89PNG") else "image/jpeg")
    return Shown(f'<img src="{address}" alt="{escape(alt)}" {size}>', f"![{literal(alt)}]({address})")
