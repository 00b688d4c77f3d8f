"""Figures from tidy frames."""

import io
import textwrap
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython import get_ipython
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.rcsetup import cycler
from matplotlib.ticker import PercentFormatter
from PIL import Image

from lib.report.statistics import means

# Seaborn's palette for the colour-blind.
PALETTE = ("#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#fbafe4", "#949494")
BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY = PALETTE
COLOURS = {  # a method keeps its colour through the book
    **dict.fromkeys(("rl", "static", "assumption1", "tight"), BLUE),
    **dict.fromkeys(("rcr", "imdp", "attributes"), ORANGE),
    **dict.fromkeys(("rl_naive", "iterated", "matching", "rl_unanchored", "finetune", "local"), GREEN),
    **dict.fromkeys(("rcr_penalty", "best"), PURPLE),
    **dict.fromkeys(("rcr_rejection", "reject", "milp"), RED),
    **dict.fromkeys(("rcr_unanchored", "relaxation"), BROWN),
    "randomized": PINK,
    **dict.fromkeys(("rcr_as_printed", "pagewise"), GREY),
}
CONSTRAINTS = {"assumption1": "from dialogues", "attributes": "from labels", "matching": "matching"}
RECOMMENDERS = {  # of shoes
    "random": "random shoes",
    "start": "before RL",
    "rl": "RL",
    "rl_naive": "RL + Naive",
    "rcr": "RCR",
    "rcr_penalty": "penalty alone",
    "rcr_rejection": "rejection alone",
    "ranking": "ranking",
    "best": "our posterior",
    "floor": "perfect perception",
}
WRITERS = {  # of reviews
    "real": "real positive sentences",
    "vae": "before RL",
    "rl": "RL",
    "rcr": "RCR",
    "rl_unanchored": "RL, no anchor",
    "rcr_unanchored": "RCR, no anchor",
    "rcr_as_printed": "RCR as printed",
    "finetune": "fine-tuning",
    "reject": "rejection",
    "best": "fine-tuning, then RCR",
}
RULES = {  # the ways of finding a table of rules
    "static": "Static",
    "iterated": "Iterated",
    "pagewise": "page by page",
    "milp": "the paper's MILP",
    "milp_3min": "MILP, 3 minutes",
    "milp_50min": "MILP, 50 minutes",
    "imdp": "MILP from Static",
    "tight": "tighter MILP",
    "local": "local search",
    "best": "our solver",
    "relaxation": "relaxed MILP",
    "randomized": "randomized",
}
LOGS = {"tours2018": "tours, 2018", "tours2020": "tours, 2020", "clothes": "clothes"}
SHARES = ("auc", "cost", "sr30", "violates", "vr", "self_bleu4", "test_bleu4")
RANGES = {"ni": (1, 50), "nv": (0, None), "lambda": (0, None), **dict.fromkeys(SHARES, (0, 1))}
SCORE = "share of the clairvoyant's gain"


def use_style() -> None:
    plt.style.use("seaborn-v0_8-whitegrid")
    plt.rc("axes", prop_cycle=cycler(color=PALETTE), titlesize=11, labelsize=11)
    plt.rc("figure.constrained_layout", use=True)
    if shell := get_ipython():  # the layout leaves no margin to crop, and cropping draws each figure again
        shell.run_line_magic("config", "InlineBackend.print_figure_kwargs = {'bbox_inches': None}")


def panels(n: int, sharey: bool = False) -> list[Axes]:
    return list(plt.subplots(1, n, figsize=(min(9.5, 3 + 2.8 * n), 3.2), squeeze=False, sharey=sharey)[1][0])


def curves(
    frame: pd.DataFrame,
    x: tuple[str, str],
    ys: Mapping[str, str],
    bins: int = 20,
    hue: str = "method",
    names: Mapping[str, str] | None = None,
) -> list[Axes]:
    """A panel for each of `ys` (column: label), a line for each `hue`. Bands are 95% intervals.

    They are over seeds if the frame has that column, and otherwise over the rows of a bin. A run too short
    for five rows in a bin is drawn as it is, with no band.
    """
    axes = panels(len(ys))
    if frame.empty:  # no method that trains was asked for
        return axes
    name, label = x
    binned = frame
    if "seed" in frame or frame[name].nunique() >= 5 * bins:
        middles = frame.groupby(pd.cut(frame[name], bins), observed=True)[name].transform("mean")
        binned = frame.assign(**{name: middles})
    if "seed" in binned:
        binned = binned.groupby([hue, "seed", name], sort=False).mean(numeric_only=True).reset_index()
    lines = means(binned.filter([hue, name, *ys]), [hue, name])
    shades = dict(zip(frame[hue].unique(), _shades(frame[hue].nunique()), strict=True))
    colours = {"method": COLOURS, "arm": dict(zip(shades, cycle(PALETTE)))}.get(hue, shades)
    for ax, (y, y_label) in zip(axes, ys.items(), strict=True):
        if y in lines:
            for level, rows in lines.dropna(subset=y).groupby(hue, sort=False):
                _band(
                    ax,
                    rows,
                    name,
                    y,
                    color=colours.get(level, "black"),
                    label=(names or {}).get(level, level),
                )
        ax.set(xlabel=label, ylabel=y_label)
        ax.locator_params("x", nbins=4)
    _legend_above(axes[0])
    return axes


def _shades(n: int) -> np.ndarray:
    return plt.get_cmap("viridis")(np.arange(1, n + 1) / (n + 1))


def _band(ax: Axes, rows: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    """A line through the means, inside their intervals, which stop at what the quantity can be."""
    rows = rows.sort_values(x)
    ax.plot(rows[x], rows[y], **style)
    low, high = ((rows[y] + side * rows[f"{y}_ci"]).clip(*RANGES.get(y, ())) for side in (-1, 1))
    ax.fill_between(rows[x], low, high, color=style["color"], alpha=0.2, linewidth=0)


def _legend_above(ax: Axes) -> None:
    lines, labels = ax.get_legend_handles_labels()
    n_columns = np.clip(
        ax.figure.bbox.width / ax.figure.dpi // (0.6 + 0.07 * max(map(len, labels), default=0)), 1, 5
    )
    ax.figure.legend(lines, labels, loc="outside upper center", ncols=int(n_columns))


def roc_and_calibration(pairs: pd.DataFrame) -> None:
    """From the columns `method`, `cost` and `violates`. Intervals are over each `group` of sessions."""
    from sklearn.metrics import roc_curve  # slow to import, and only chapter 2 needs it

    roc, calibration = panels(2)
    for method, rows in pairs.groupby("method", sort=False):
        colour = COLOURS[method]
        roc.plot(*roc_curve(rows["violates"], rows["cost"])[:2], label=CONSTRAINTS[method], color=colour)
        tenth = (rows["cost"] * 10).clip(upper=9).astype(int).rename("tenth")
        by_group = rows.groupby([tenth, "group"])[["cost", "violates"]].mean().reset_index()
        enough = by_group.groupby("tenth").filter(lambda groups: len(groups) >= 5)
        _band(calibration, means(enough, ["tenth"]), "cost", "violates", color=colour, marker="o")
    _legend_above(roc)
    roc.set(xlabel="share of harmless shoes rejected", ylabel="share of violations rejected")
    calibration.set(xlabel="cost $C_\\phi$", ylabel="share that violates", ylim=(-0.05, 1.05))
    for ax in (roc, calibration):
        ax.plot([0, 1], [0, 1], ":", color="grey")


def gallery(pictures: pd.DataFrame) -> None:
    """From the columns `row` (a label), `image` (a file's bytes), `title` and `caption`."""
    rows = list(pictures.groupby("row", sort=False))
    if not rows:
        return
    n_columns = max(len(row) for _, row in rows)
    height = 7 / n_columns + (1.05 if pictures["caption"].any() else 0.35)
    _, grid = plt.subplots(len(rows), n_columns, figsize=(9.5, len(rows) * height), squeeze=False)
    for axes, (label, row) in zip(grid, rows, strict=True):
        for ax, picture in zip(axes, row.itertuples(), strict=False):
            ax.imshow(Image.open(io.BytesIO(picture.image)).convert("RGB"))
            ax.set(xticks=[], yticks=[])
            ax.set_title(picture.title, fontsize=9)
            lines = (textwrap.fill(line, 130 // n_columns) for line in picture.caption.splitlines())
            ax.set_xlabel("\n".join(lines), fontsize=8.5, parse_math=False)
        for ax in axes[len(row) :]:
            ax.set_axis_off()
        axes[0].set_ylabel(str(label), fontsize=9, parse_math=False)


def turns_saved(table: pd.DataFrame) -> None:
    """A panel for each `pair` of methods, and a row for each `reading` with `saved` and `saved_ci`."""
    pairs, n_rows = table.groupby("pair", sort=False), table["reading"].nunique()
    _, axes = plt.subplots(1, len(pairs), figsize=(9.5, 1 + 0.4 * n_rows), sharex=True, sharey=True)
    for ax, (pair, rows) in zip(axes, pairs, strict=True):
        ax.axvline(0, color="black", linewidth=0.8)
        ax.errorbar(rows["saved"], rows["reading"], xerr=rows["saved_ci"], fmt="o", color=BLUE, capsize=3)
        for row in rows.itertuples():
            place = max(row.saved + row.saved_ci, 0), row.reading
            ax.annotate(f"{row.saved:+.1f}", place, (5, 0), textcoords="offset points", va="center")
        ax.set(title=pair, xlabel="turns saved", ylim=(n_rows - 0.5, -0.5), xmargin=0.3)
        ax.grid(axis="y", visible=False)


def budget(table: pd.DataFrame) -> None:
    """A panel for each `learner`: each method's `ni` and `ni_ci` against its training `sessions`."""
    learners = table.groupby("learner", sort=False)
    _, (axes,) = plt.subplots(1, len(learners), figsize=(9.5, 4), sharey=True, squeeze=False)
    for ax, (learner, rows) in zip(axes, learners, strict=True):
        for (method, line), marker in zip(rows.groupby("method", sort=False), "osD^v", strict=False):
            style = {"color": COLOURS[method], "marker": marker, "markersize": 4}
            _band(ax, line, "sessions", "ni", label=RECOMMENDERS[method], **style)
        ax.set(title=learner, xlabel="training sessions", xscale="log", ylim=(0, 50))
        ax.set_xticks([2500, 10_000, 40_000, 100_000], ["2,500", "10,000", "40,000", "100,000"])
        ax.set_xticks([], minor=True)
    axes[0].set_ylabel("turns on unseen shoes (NI) ↓")
    _legend_above(axes[0])


def trade_off(table: pd.DataFrame, ys: Mapping[str, str]) -> None:
    """The violation rate against α, then each of `ys` against that rate. Rows with an `alpha` form lines."""
    first, *others = panels(1 + len(ys))
    for (method, rows), marker in zip(table.groupby("method", sort=False), "osd^vP*X", strict=False):
        rows = rows.sort_values("alpha")
        style: dict = {"color": COLOURS.get(method, "black"), "marker": marker, "capsize": 2, "markersize": 5}
        first.errorbar(rows["alpha"], rows["vr"], rows["vr_ci"], label=WRITERS[method], **style)
        for ax, y in zip(others, ys, strict=True):
            ax.errorbar(rows["vr"], rows[y], rows[f"{y}_ci"], elinewidth=0.7, **style)
    first.plot(*[[table["alpha"].min(), table["alpha"].max()]] * 2, ":", color="grey")
    first.set(xlabel="α", ylabel="violation rate", xscale="log", yscale="log")
    for ax, label in zip(others, ys.values(), strict=True):
        ax.set(xlabel="violation rate", ylabel=label, xscale="log")
    for axis in (first.xaxis, first.yaxis, *(ax.xaxis for ax in others)):
        axis.set_ticks([0.02, 0.05, 0.1, 0.3], ["2%", "5%", "10%", "30%"])
        axis.set_ticks([], minor=True)
    first.figure.legend(loc="outside upper center", ncols=3, frameon=False)


def headline(bars: pd.DataFrame) -> None:
    """A panel for each `measure`, and for each `method` the `paper`'s value beside `ours` and `ours_ci`."""
    figure, axes = plt.subplots(1, 3, figsize=(8.4, 2.9))
    for ax, (measure, rows) in zip(axes, bars.groupby("measure", sort=False), strict=True):
        places = np.arange(len(rows))
        theirs = ax.barh(places - 0.2, rows["paper"], 0.4, color=GREY, hatch="//")
        ours = ax.barh(places + 0.2, rows["ours"], 0.4, xerr=rows["ours_ci"], color=BLUE)
        for drawn in (theirs, ours):
            ax.bar_label(drawn, fmt="%.1f", padding=3)
        ax.set_yticks(places, rows["method"])
        ax.set_ylim(len(rows) - 0.5, -0.6)
        ax.set_title(measure)
        ax.margins(x=0.28)
        ax.grid(visible=False)
    labels = "the paper's", "ours, with its 95% interval"
    handles = Patch(facecolor=GREY, hatch="//"), Patch(facecolor=BLUE)
    figure.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)


def scores_by_method(table: pd.DataFrame) -> None:
    """A panel for each `log`: the mean score with its 95% interval, and below that each instance as a dot."""
    logs, methods = table.groupby("log", sort=False), list(table["method"].unique())
    size = min(9.5, 3.5 + 2.5 * len(logs)), 1.1 + 0.55 * len(methods)
    _, (axes,) = plt.subplots(1, len(logs), figsize=size, sharex=True, sharey=True, squeeze=False)
    for ax, (log, rows) in zip(axes, logs, strict=True):
        for mean in means(rows[["method", "score"]], ["method"]).itertuples():
            y, scores = methods.index(mean.method), rows["score"][rows["method"] == mean.method]
            ax.plot(scores, np.full(len(scores), y + 0.2), "|", color=COLOURS[mean.method], alpha=0.6)
            spread = [[mean.score_ci], [min(mean.score_ci, max(1 - mean.score, 0))]]  # no score is above 1
            ax.errorbar(mean.score, y - 0.12, xerr=spread, fmt="o", color=COLOURS[mean.method], capsize=3)
        ax.set_yticks(range(len(methods)), [RULES[method] for method in methods])
        ax.set(title=log, ylim=(len(methods) - 0.5, -0.5))
        ax.grid(axis="y", visible=False)
        ax.locator_params("x", nbins=4)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlim(left=max(ax.get_xlim()[0], -0.5))  # a wide interval would squash all the rest
    ax.figure.supxlabel(SCORE, size=11)


def dots(
    table: pd.DataFrame,
    columns: Mapping[str, tuple[str, str]],
    within: tuple[float, float] = (-np.inf, np.inf),
    papers: pd.DataFrame | None = None,
) -> None:
    """`columns` are as for `show`. The first names the rows, and each other gets a panel, with any `_ci`.

    `papers` has a paper's values for some of the rows, which are marked below ours.
    """
    (rows, _), *shown = columns.items()
    places = np.arange(len(table))
    size = min(9.5, 3.5 + 2.6 * len(shown)), 0.9 + 0.42 * len(table)
    series = [("our record", table, BLUE, "o", 0.0, 5)]  # label, rows, colour, marker, shift, label's offset
    if papers is not None:
        size = size[0], 1.3 + 0.62 * len(table)
        series.append(("the paper", papers.set_index(rows).reindex(table[rows]), "black", "D", 0.22, -13))
    _, (axes,) = plt.subplots(1, len(shown), figsize=size, sharey=True, squeeze=False)
    for ax, (name, (label, spec)) in zip(axes, shown, strict=True):
        for whose, values, colour, marker, shift, offset in series:
            mean, half = values[name].to_numpy(float), np.asarray(values.get(f"{name}_ci", np.nan), float)
            spread = abs(np.clip([mean - half, mean + half], *within) - mean)
            style: dict = {"color": colour, "markersize": 5, "capsize": 3, "label": whose}
            ax.errorbar(mean, places + shift, xerr=spread, fmt=marker, **style)
            for place in zip(mean, places + shift, strict=True):
                text = format(place[0], spec)
                ax.annotate(text, place, (0, offset), textcoords="offset points", ha="center", color=colour)
        ax.set_yticks(places, table[rows].astype(str))
        ax.set(xlabel=label, ylim=(len(table) - 0.6 + 2 * shift, -0.8), xmargin=0.2)
        ax.grid(axis="y", visible=False)
        ax.locator_params("x", nbins=4)
        if spec.endswith("%"):
            ax.axvline(0, color=GREY, linewidth=0.8)  # so that the axis reaches 0
            ax.xaxis.set_major_formatter(PercentFormatter(1))
    if papers is not None:
        _legend_above(axes[0])


def relevance_and_gain(table: pd.DataFrame, ax: Axes) -> None:
    """From `Calibration.trade_off`: a line through each multiplier's table, with item-kNN and the floor."""
    line, knn, chosen = (
        table.query("method == 'rules'"),
        table.query("method == 'item-kNN'"),
        table.query("chosen"),
    )
    ax.axhline(0, color="black", linewidth=0.8)
    if 0 < (floor := table["floor"].iloc[0]) < 1.5 * table["hit_rate"].max():
        ax.axvline(floor, color=GREY, linestyle="--", label="the floor")
    ax.plot(line["hit_rate"], line["gain"], "o-", color=PURPLE, markersize=4, label="tables of rules")
    ax.plot(chosen["hit_rate"], chosen["gain"], "*", color="black", markersize=13, label="the one chosen")
    ax.errorbar(knn["hit_rate"], knn["gain"], xerr=knn["hit_rate_ci"], fmt="s", color=GREEN, label="item-kNN")
    ax.set(xlabel="hit rate: next clicks that the rules hold", ylabel="gain, by held-out visits")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params(nbins=5)
    if not ax.figure.legends:
        _legend_above(ax)


def race(traces: pd.DataFrame) -> None:
    """From the columns `method`, `seconds`, `score` and `bound`."""
    axes = panels(2, sharey=True)
    for (method, rows), marker in zip(traces.groupby("method", sort=False), "s^vo", strict=False):
        for ax, y in zip(axes, ("score", "bound"), strict=True):
            style: dict = {"color": COLOURS[method], "marker": marker, "markevery": [-1], "where": "post"}
            label = RULES[method] + " (found no table)" * bool(rows["score"].isna().all())
            ax.step(rows["seconds"], rows[y], label=label, **style)
    for ax, label in zip(axes, ("score of the best table so far", "bound on all tables"), strict=True):
        ax.set(xscale="log", xlabel="seconds", ylabel="score", title=label)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend_above(axes[0])


def sensitivity(table: pd.DataFrame) -> None:
    """The lead over Static by κ_R and κ_N, the click rate that those imply, and the lead by contrast."""
    lead, clicks, line = panels(3)
    fitted = 100 * table[table["contrast"] == 1].pivot(
        index="kappa_r", columns="kappa_n", values=["lead", "click_rate"]
    )
    _heat_map(lead, fitted["lead"], ".0f")
    _heat_map(clicks, fitted["click_rate"], ".1f")
    lead.set(xlabel="$κ_N$", ylabel="$κ_R$", title="lead over Static, points")
    clicks.set(xlabel="$κ_N$", ylabel="$κ_R$", title="click rate, %")
    # The contrast is varied at one pair of κ, which is the usual one.
    varied = table.groupby(["kappa_r", "kappa_n"])["contrast"].transform("nunique") > 1
    usual = table[varied].sort_values("contrast")
    line.errorbar(
        usual["contrast"], 100 * usual["lead"], 100 * usual["lead_ci"], color=BLUE, marker="o", capsize=2
    )
    line.axhline(0, color="black", linewidth=0.8)
    line.set(xlabel="contrast of tastes (1 is as fitted)", title="lead over Static, points")


def _heat_map(ax: Axes, grid: pd.DataFrame, spec: str) -> None:
    ax.imshow(grid, cmap="cividis", origin="lower", aspect="auto")
    middle = (grid.min(axis=None) + grid.max(axis=None)) / 2
    for row, column in np.ndindex(grid.shape):
        value = grid.iloc[row, column]
        colour = "black" if value > middle else "white"
        ax.text(column, row, format(value, spec), ha="center", va="center", color=colour)
    ax.set_xticks(range(len(grid.columns)), map(str, grid.columns))
    ax.set_yticks(range(len(grid)), map(str, grid.index))
    ax.grid(visible=False)


def growth(times: pd.DataFrame) -> None:
    """From the columns `variables`, `method`, `seconds`, `status` and `satisfiable` (None if unknown).

    A solve that ran out of time is a cross. No line goes through its size, whose median is unknown.
    """
    kind = times["satisfiable"].map({True: "satisfiable", False: "not satisfiable"}).fillna("undecided")
    titles = ["satisfiable", "not satisfiable"] + ["undecided"] * bool((kind == "undecided").any())
    for ax, title in zip(panels(len(titles), sharey=True), titles, strict=True):
        for method, rows in times[kind == title].groupby("method", sort=False):
            colour, stopped = COLOURS[method], rows[rows["status"] != "optimal"]
            proved = rows[rows["status"] == "optimal"]
            medians = (
                proved.groupby("variables")["seconds"].median().drop(stopped["variables"], errors="ignore")
            )
            ax.plot(medians, color=colour, label=RULES[method])
            ax.plot(proved["variables"], proved["seconds"], "o", color=colour, markersize=4, alpha=0.6)
            if len(stopped):
                ax.plot(stopped["variables"], stopped["seconds"], "x", color=colour, label="no proof in time")
        ax.set(yscale="log", xlabel="variables", ylabel="seconds", title=title)
        ax.locator_params("x", integer=True)
        if ax.lines:
            ax.legend()
        else:
            ax.set(xticks=[], xlabel="", title=f"{title}: none drawn")
