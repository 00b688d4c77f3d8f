"""One HTML page on which a shop reviews its rules. It needs no network, and the shop's text stays text."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template

import pandas as pd
from matplotlib.figure import Figure

from lib.report import plots

MARK = "recbook_rules_review"  # on the page's first line, so that only such a page is ever replaced
CAPTION = (
    "Each point on the line is a table of rules, scored on the validation visits. Further right, it holds "
    "more of the visitors' next clicks. Further up, the model expects it to earn more."
)


def review_page(
    sections: Mapping[str, Sequence[str | pd.DataFrame]], details: pd.DataFrame, trade_off: pd.DataFrame
) -> str:
    """From `sections`, `details` and `tuning.trade_off` of an `Advice`."""
    written = [_section(heading, parts) for heading, parts in sections.items()]
    page = Template((files("lib.report") / "review.html").read_text(encoding="utf-8"))
    return page.substitute(
        mark=MARK,
        evidence="".join(written[:2]),
        plot=_plot(trade_off),
        caption=CAPTION,
        choice=written[2],
        rest="".join(written[3:]),
        rules=_rules(details),
    )


def _section(heading: str, parts: Sequence[str | pd.DataFrame]) -> str:
    def written(part: str | pd.DataFrame) -> str:
        if isinstance(part, pd.DataFrame):
            return f'<div class="wide">{part.to_html(border=0, classes="scores")}</div>'
        return f'<p class="detail">{escape(part)}</p>' if part.startswith(" ") else f"<p>{escape(part)}</p>"

    return f"<h2>{escape(heading)}</h2>\n" + "\n".join(map(written, parts))


def _plot(trade_off: pd.DataFrame) -> str:
    figure, image = Figure((7, 3.8), layout="constrained"), io.BytesIO()
    plots.relevance_and_gain(trade_off, figure.subplots())
    figure.savefig(image, format="png", dpi=200)
    return base64.b64encode(image.getvalue()).decode()


def _rules(details: pd.DataFrame) -> str:
    """JSON that cannot end its script element. Each column's distinct values are written once."""
    columns = {}
    for name, column in details.items():
        codes, values = pd.factorize(column)
        columns[name] = {"values": values.tolist(), "codes": codes.tolist()}
    return json.dumps(columns, separators=(",", ":")).replace("<", "\\u003c")
