"""Controls that need no kernel and no network: every position is drawn beforehand, and a slider shows one."""

import io
from collections.abc import Mapping
from html import escape

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML

from lib.report.page import data_url

MOVE = "this.closest('.slider').querySelectorAll('.frame').forEach((f, i) => f.hidden = i != this.value)"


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
