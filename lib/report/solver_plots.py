"""Figures on product rules and their solvers, from tidy frames."""

import pandas as pd
import seaborn as sns
from matplotlib.ticker import PercentFormatter

from lib.report.plots import BLUE, COLOURS, panels, student

SCORE = "share of the clairvoyant's gain"


def scores_by_method(table: pd.DataFrame) -> None:
    """A panel for each log: each instance as a dot, and the mean with its 95% interval."""
    logs = table.groupby("log", sort=False)
    for ax, (log, rows) in zip(panels(len(logs), sharey=True), logs, strict=True):
        sns.barplot(
            rows, x="method", y="score", hue="method", palette=COLOURS, alpha=0.6, errorbar=student, ax=ax
        )
        sns.stripplot(rows, x="method", y="score", color="black", alpha=0.4, jitter=False, size=3, ax=ax)
        ax.set(xlabel=None, ylabel=SCORE, title=log)
        ax.yaxis.set_major_formatter(PercentFormatter(1))


def race(traces: pd.DataFrame) -> None:
    """From the columns `method`, `seconds`, `score` and `bound`."""
    axes = panels(2, sharey=True)
    for (method, rows), marker in zip(traces.groupby("method", sort=False), "s^vo", strict=False):
        for ax, y in zip(axes, ("score", "bound"), strict=True):
            style = {"color": COLOURS[method], "marker": marker, "markevery": [-1], "where": "post"}
            ax.step(rows["seconds"], rows[y], label=method, **style)
    for ax, label in zip(axes, ("score of the best table so far", "bound on all tables"), strict=True):
        ax.set(xscale="log", xlabel="seconds", ylabel="score", title=label)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    axes[0].figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )


def sensitivity(table: pd.DataFrame) -> None:
    """The lead over Static by κ_R and κ_N, the click rate that those imply, and the lead by contrast."""
    *maps, line = panels(3)
    fitted = table[table["contrast"] == 1]
    for ax, (name, title) in zip(
        maps, {"lead": "lead over Static, points", "click_rate": "click rate, %"}.items(), strict=True
    ):
        grid = 100 * fitted.pivot(index="kappa_r", columns="kappa_n", values=name)[::-1]
        sns.heatmap(
            grid, annot=True, fmt=".0f" if name == "lead" else ".1f", cmap="cividis", cbar=False, ax=ax
        )
        ax.set(xlabel="$κ_N$", ylabel="$κ_R$", title=title)
    usual = table.query("kappa_r == 0.8 and kappa_n == 0.8").sort_values("contrast")
    line.errorbar(
        usual["contrast"], 100 * usual["lead"], 100 * usual["lead_ci"], color=BLUE, marker="o", capsize=2
    )
    line.axhline(0, color="black", linewidth=0.8)
    line.set(xlabel="contrast of tastes (1 is as fitted)", title="lead over Static, points")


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
            ax.plot(medians, color=colour, label=method)
            ax.plot(proved["variables"], proved["seconds"], "o", color=colour, markersize=4, alpha=0.6)
            if len(stopped):
                ax.plot(
                    stopped["variables"], stopped["seconds"], "x", color=colour, label=f"{method}, no proof"
                )
        ax.set(yscale="log", xlabel="variables", ylabel="seconds", title=title)
        ax.locator_params("x", integer=True)
        if ax.lines:
            ax.legend()
