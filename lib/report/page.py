"""What a notebook shows besides plots: code, tables, downloads, values for its prose, and controls."""

import base64
import inspect
import io
import textwrap
from collections.abc import Mapping
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.core.formatters import format_display_data
from IPython.display import HTML, Markdown, display

Columns = Mapping[str, tuple[str, str]]  # a name's heading and format
BREAK = "\u2028"  # starts a new line in a cell
TEX = {"\u00a0±\u00a0": r" $\pm$ ", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "–": "--"}
GLUED = "application/papermill.record/"  # before a media type, keeps an output off the page
MOVE = "this.closest('.slider').querySelectorAll('.frame').forEach((f, i) => f.hidden = i != this.value)"


def source(*objects: Any) -> Markdown:
    code = "\n\n".join(textwrap.dedent(inspect.getsource(item)) for item in objects)
    return Markdown(f"```python\n{code}```")


def say(text: str) -> None:
    """Prose with computed numbers, as Markdown. Unlike a glued value, it also shows in JupyterLab."""
    display(Markdown(inspect.cleandoc(text)))


def solution(text: str) -> None:
    """An exercise's, which starts folded."""
    say(f'<details class="solution">\n<summary>Solution</summary>\n\n{inspect.cleandoc(text)}\n\n</details>')


def folded(summary: str, content: HTML) -> HTML:
    return HTML(f"<details><summary>{escape(summary)}</summary>{content.data}</details>")


def glue_values(**values: Any) -> None:
    """Each becomes available to the page's prose as {glue:text}`name`.

    The output is that of `myst_nb.glue`, which takes a second to import, as it brings all of Sphinx.
    """
    for name, value in values.items():
        forms, metadata = format_display_data(value.item() if isinstance(value, np.generic) else value)
        hidden = {GLUED + media_type: form for media_type, form in forms.items()}
        display(hidden, raw=True, metadata=metadata | {"scrapbook": {"name": name, "mime_prefix": GLUED}})


def show(frame: pd.DataFrame, columns: Columns | None = None, missing: str = "–") -> HTML:
    """A table. A `<name>_ci` column joins its column as "± ..."."""
    table = (
        _formatted(frame, columns, missing).to_html(index=False, border=0, escape=True).replace(BREAK, "<br>")
    )
    return HTML(
        f'<div class="recbook-table mathjax_ignore tex2jax_ignore" style="overflow-x: auto">{table}</div>'
    )


def downloads(name: str, frame: pd.DataFrame, columns: Columns, missing: str = "–") -> HTML:
    """Links to the table that `show` gives: unrounded as CSV, and as LaTeX for the package booktabs."""
    tex = _formatted(frame, columns, missing).to_latex(index=False, escape=True)
    for sign, command in TEX.items():
        tex = tex.replace(sign, command)
    numbers = frame.filter([f"{column}{suffix}" for column in columns for suffix in ("", "_ci")])
    links = (
        f'<a download="{name}.{kind}" href="{data_url(text.encode(), "text/plain")}">{name}.{kind}</a>'
        for kind, text in {"csv": numbers.to_csv(index=False), "tex": tex}.items()
    )
    return HTML(f"<p>Download {' or '.join(links)}.</p>")


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _formatted(frame: pd.DataFrame, columns: Columns | None, missing: str) -> pd.DataFrame:
    def cell(row: dict[str, Any], name: str, spec: str) -> str:
        parts = [row[name], row.get(f"{name}_ci")]
        return "\u00a0±\u00a0".join(format(part, spec) for part in parts if pd.notna(part)) or missing

    columns = columns or {name: (name, ".3f" if frame[name].dtype.kind == "f" else "") for name in frame}
    rows = frame.to_dict("records")
    return pd.DataFrame(
        {heading: [cell(row, name, spec) for row in rows] for name, (heading, spec) in columns.items()}
    )


def slider(label: str, frames: Mapping[str, HTML], start: int = 0) -> HTML:
    """`frames` maps each position's heading to its content."""
    shown = "".join(
        f'<div class="frame"{" hidden" * (at != start)}><p><b>{escape(heading)}</b></p>{frame.data}</div>'
        for at, (heading, frame) in enumerate(frames.items())
    )
    handle = (
        f'<input type="range" max="{len(frames) - 1}" value="{start}" autocomplete="off" oninput="{MOVE}">'
    )
    return HTML(
        f'<div class="slider mathjax_ignore"><label>{escape(label)} {handle}</label>'
        f'<div aria-live="polite">{shown}</div></div>'
    )


def picture(alt: str) -> HTML:
    """The current figure, which the notebook then no longer shows by itself."""
    plt.savefig(content := io.BytesIO(), format="png", dpi=100)
    plt.close()
    return HTML(_image(content.getvalue(), alt, 'style="max-width: 100%"'))


def cards(pictures: pd.DataFrame) -> HTML:
    """From the columns `image` (a file's bytes), `alt`, `title` and `caption`."""
    each = (
        f'<div style="width: 136px"><b>{escape(card.title)}</b><br>'
        f"{_image(card.image, card.alt, 'width=136')}<br>{escape(card.caption)}</div>"
        for card in pictures.itertuples()
    )
    style = "display: flex; flex-wrap: wrap; gap: 1em; margin: 1em 0; font-size: 85%"
    return HTML(f'<div style="{style}">{"".join(each)}</div>')


def _image(content: bytes, alt: str, size: str) -> str:
    kind = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return f'<img src="{data_url(content, f"image/{kind}")}" alt="{escape(alt)}" {size}>'
