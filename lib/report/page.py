"""What a notebook shows besides plots: source code, tables, and values for its prose."""

import inspect
import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, Markdown
from myst_nb import glue


def source(*objects: Any) -> Markdown:
    code = "\n\n".join(textwrap.dedent(inspect.getsource(item)) for item in objects)
    return Markdown(f"```python\n{code}```")


def glue_values(**values: Any) -> None:
    """Each becomes available to the page's prose as {glue:text}`name`."""
    for name, value in values.items():
        glue(name, value.item() if isinstance(value, np.generic) else value, display=False)


def show(frame: pd.DataFrame, columns: Mapping[str, tuple[str, str]] | None = None) -> HTML:
    """A table. `columns` maps a name to a heading and a format; a `<name>_ci` column joins it as "± ..."."""
    columns = columns or {name: (name, ".3f" if frame[name].dtype.kind == "f" else "") for name in frame}
    cells = {
        heading: [_cell(row, name, spec) for row in frame.to_dict("records")]
        for name, (heading, spec) in columns.items()
    }
    table = pd.DataFrame(cells).to_html(index=False, border=0, escape=True)
    return HTML(f'<div class="mathjax_ignore tex2jax_ignore" style="overflow-x: auto">{table}</div>')


def _cell(row: dict[str, Any], name: str, spec: str) -> str:
    parts = [row[name], row.get(f"{name}_ci")]
    return "\u00a0±\u00a0".join(format(part, spec) for part in parts if pd.notna(part)) or "–"
