"""The `recbook` command. Each subcommand imports what it needs, so that `--help` is quick."""

import io
import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lib.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)

Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, help="Runs at once. [default: one for each core and 3 GB]"),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Column = Annotated[
    str | None, typer.Option(metavar="NAME", help="Or its number. [default: found by its name]")
]
Events = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Repeat for more. [default: usual names]")
]


class SolverName(StrEnum):
    best = "best"
    local = "local"
    tight = "tight"
    milp = "milp"


class DataSet(StrEnum):
    zappos = "zappos"
    yelp = "yelp"
    clicks = "clicks"
    phrases = "phrases"
    resnet = "resnet"
    siglip = "siglip"


def main() -> None:
    """Exit status: 1 if a run failed or a file could not be written, 2 for bad input, 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    try:
        app()
    except (InputError, OSError) as error:
        print(f"recbook: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


@app.command()
def sweep(
    notebook: Annotated[Path, typer.Argument(help="A chapter, or your copy of one.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Gets results.csv and runs/.")
    ],
    grid: Annotated[
        list[str] | None,
        typer.Option("--grid", "-g", metavar="NAME=A,B | FILE.yaml", help="Values to try. Repeat for more."),
    ] = None,
    jobs: Jobs = None,
    threads: Annotated[
        int | None,
        typer.Option(metavar="N", help="For each run's training; it changes results. [default: 1]"),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a chapter for every point of a grid.

    The same command again runs only what is missing or failed.
    """
    from lib.runs.grid import read_grid
    from lib.runs.pools import Pool, anchor_environment
    from lib.runs.sweep import sweep
    from lib.studies.plan import plan

    anchor_environment()
    pool, axes = Pool(jobs, scheduler), grid or []
    if threads is not None:
        axes.append(f"threads={threads}")
    runs = plan(notebook, read_grid(axes), remote=bool(scheduler))
    _report(sweep(runs, output, pool), output / "results.csv")


@app.command()
def collect(
    notebooks: Annotated[list[Path], typer.Argument(help="Output notebooks of papermill.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv")] = Path("results.csv"),
) -> None:
    """Make a sweep's table from notebooks that papermill ran."""
    from lib.runs.sweep import collect

    table = collect(notebooks, output)
    for column in ("code", "data_fingerprint"):
        if (kinds := table[column].nunique()) > 1:
            print(f"note: these runs have {kinds} different values in the column {column}", file=sys.stderr)
    _report(table, output)


@app.command()
def compare(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's, or any with executed notebooks.")],
    against: Annotated[
        str, typer.Option(metavar="METHOD", help="The method to compare with. It may go on with ,NAME=VALUE.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Gets the tables and the curves.")
    ] = None,
) -> None:
    """Means over seeds, and paired differences from one method."""
    from lib.studies.comparison import compare

    comparison = compare(folder, against)
    print(comparison.text(), flush=True)
    for note in comparison.notes:
        print(f"warning: {note}", file=sys.stderr)
    if output:
        print(f"Wrote {', '.join(path.name for path in comparison.write(output))} to {output}")


@app.command()
def reproduce(
    name: Annotated[
        str, typer.Argument(help="zappos, yelp, imdp, or one record. [default: all]", show_default=False)
    ] = "",
    check: Annotated[
        bool, typer.Option("--check", help="Rerun recorded runs, and print them beside the records.")
    ] = False,
    n_runs: Annotated[
        int | None, typer.Option("--runs", metavar="N", min=1, help="Check only the N quickest.")
    ] = None,
    project: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder with notebooks/ and data/.")
    ] = Path(),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Make the records of data/records/ that are missing, or check those that are there.

    Runs the grids of data/grids/ on the data in RECBOOK_DATA.
    """
    from lib.runs import reproduce as records
    from lib.runs.pools import Pool, anchor_environment
    from lib.studies.plan import plan

    if n_runs and not check:
        raise InputError("--runs goes with --check")
    anchor_environment()
    pool, plans = Pool(jobs, scheduler), []
    for recipe in records.recipes(project, name):
        notebook = project / "notebooks" / recipe.notebook
        runs = [run for case, grid in recipe.grids for run in plan(notebook, grid, bool(scheduler), case)]
        plans.append((recipe, runs))
    kept, scratch, errors = project / "data/records", project / "_build/reproduce", []
    if check:
        found = [one for recipe, runs in plans for one in records.recorded_runs(recipe, runs, kept)]
        if not found:
            raise InputError(f"{kept} has no record to check; without --check, this command makes them")
        chosen = sorted(found, key=lambda one: one.record.seconds)[:n_runs]
        for error, comparison in records.check(chosen, scratch, pool):
            errors += [error] if error else []
            print(comparison, flush=True)
        print(f"Reran {len(chosen) - len(errors)} of {len(found)} recorded runs. No record was changed.")
    else:
        skipped = 0
        for recipe, runs in plans:
            done = records.reproduce(recipe, runs, kept, scratch, pool)
            errors, skipped = errors + done.errors, skipped + done.skipped
            print(f"{done.table}: {done.made} run, {done.skipped} skipped, {len(done.errors)} failed")
            if done.comparison is not None:
                print(f"The record {recipe.name} is from other data than yours, and was left as it is.")
                print(records.as_text(done.comparison))
        if skipped:
            print("A run that already has a record is skipped. To run it again and compare, add --check.")
    _exit(errors)


@app.command()
def fetch(
    name: Annotated[DataSet | None, typer.Argument(help="[default: all but siglip]")] = None,
    data_dir: Annotated[
        Path | None,
        typer.Option(envvar="RECBOOK_DATA", metavar="DIR", help="[default: your user data folder]"),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accept the terms without being asked.")] = False,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Download from a served copy of a data folder.")
    ] = None,
) -> None:
    """Show a data set's terms, download it and check it."""
    from platformdirs import user_data_path

    from lib.dialog.resnet import weights_file
    from lib.dialog.siglip import model_folder
    from lib.sources import SOURCES, TERMS, fetch

    folder = (data_dir or user_data_path("recbook")).expanduser()
    names = [name] if name else [each for each in DataSet if each != DataSet.siglip]
    if name == DataSet.zappos:
        names.append(DataSet.resnet)
    print("\n\n".join(TERMS[name] for name in names), end="\n\n", flush=True)
    if not yes:
        typer.confirm(f"Accept these terms and download to {folder}?", abort=True)
    for source in SOURCES:
        if source.folder in names:
            print(fetch(source, folder, mirror), flush=True)
    if name == DataSet.siglip:
        print(f"The image-text model is in {model_folder()}")
    elif name != DataSet.resnet:
        print(f"To use the data, set RECBOOK_DATA to {folder.resolve()}", flush=True)
    if DataSet.resnet in names:
        try:
            print(f"The ResNet-50's weights are in {weights_file()}")
        except InputError as error:
            if not mirror or name == DataSet.resnet:
                raise
            print(f"note: a mirror has only the data, and {error}", file=sys.stderr)


@app.command()
def solve(
    file: Annotated[Path, typer.Argument(help="In Cassandra's format, or a table of an MDP's transitions.")],
    time_limit: Annotated[float, typer.Option(metavar="S", help="Seconds, reading included.")] = 60,
    discount: Annotated[float | None, typer.Option(metavar="G", help="[default: the file's]")] = None,
    method: Annotated[
        SolverName, typer.Option(help="milp is the paper's; tight adds to it.")
    ] = SolverName.best,
    nodes: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Of memory, for a controller.")] = 1,
    randomized: Annotated[bool, typer.Option("--randomized", help="Let the policy toss coins.")] = False,
    observations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a table: each state's. [default: the state]")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a table: where it starts. [default: anywhere]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the best simple policy for a POMDP or an MDP, with a bound."""
    from lib.imdp.clock import Clock

    clock = Clock(time_limit)  # the imports count too
    from lib.imdp.answers import Question, answer, in_words

    if not time_limit > 0:
        raise InputError(f"--time-limit is {time_limit}, and must be above 0")
    found = answer(Question(file, discount, method.value, nodes, randomized, observations, start), clock)
    print(json.dumps(found) if as_json else in_words(found))


@app.command()
def recommend(
    log: Annotated[
        Path,
        typer.Argument(metavar="LOG", help="CSV, Parquet or Excel, with a row for each view or purchase."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.csv")] = Path("rules.csv"),
    slate: Annotated[int, typer.Option(metavar="K", help="Recommendations on a page.")] = 1,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page for reviewing the rules.")
    ] = None,
    products: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Names, categories, margins, stock, exclusions and pinned rules."),
    ] = None,
    max_share: Annotated[
        float, typer.Option(metavar="S", help="Of the pages, that may show one product; 0.1 is a tenth.")
    ] = 1.0,
    relevance: Annotated[
        float, typer.Option(metavar="R", help="Scales the floor on the hit rate; 0 removes it.")
    ] = 1.0,
    lift: Annotated[
        float, typer.Option(metavar="L", help="A recommendation multiplies the odds of a click by this.")
    ] = 2.0,
    visitor_column: Column = None,
    product_column: Column = None,
    event_column: Column = None,
    time_column: Column = None,
    margin_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Maximise this, not conversion.")
    ] = None,
    view_event: Events = None,
    order_event: Events = None,
    segments: Annotated[int, typer.Option(metavar="N", help="Kinds of customer.")] = 10,
    min_views: Annotated[int, typer.Option(metavar="N", help="Leave out products with fewer.")] = 1,
    max_products: Annotated[int, typer.Option(metavar="N", help="Keep only the most viewed.")] = 1_000_000,
) -> None:
    """Make product-to-product rules from your own click log."""
    from lib.files import check_apart, check_replaceable, write_text
    from lib.shop.columns import Layout
    from lib.shop.recommend import COLUMNS, recommend
    from lib.tables import write_table

    check_apart({"the log": log, "--products": products, "-o": output, "--report": report})
    check_replaceable(output, "a table of rules", lambda names: names == COLUMNS)
    if report:
        from lib.report.review import MARK, review_page

        check_replaceable(report, "a report on rules", lambda words: MARK in words)
    columns = visitor_column, product_column, event_column, margin_column
    layout = Layout(*columns, view_event or (), order_event or (), time_column)
    aims = {"max_share": max_share, "relevance": relevance, "lift": lift}
    advice = recommend(log, slate, layout, segments, min_views, max_products, products=products, **aims)
    write_table(advice.rules, output)
    print(f"{advice.report}\n\nThe rules are in {output}")
    if report:
        write_text(report, review_page(advice.sections, advice.details, advice.tuning.trade_off))
        print(f"The page for reviewing them is {report}")


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the book's sources to a folder. Overwrites nothing."""
    from lib.project import init

    print(f"Wrote {init(folder)} files. To build the book, run this in {folder}: jupyter-book build book")


def _report(table: "pd.DataFrame", path: Path) -> None:
    failed = table[table["error"].notna()]
    print(f"{path}: {table['notebook'].nunique()} runs, of which {len(failed)} failed")
    _exit([f"{row.notebook}: {row.error}" for row in failed.itertuples()])


def _exit(errors: list[str]) -> None:
    for error in errors:
        print(f"failed: {error}", file=sys.stderr)
    raise typer.Exit(1 if errors else 0)
