"""The `icml26` command: the papers and their data, in one place."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from icml26 import catalogue, cli, log
from icml26.errors import UserError

if TYPE_CHECKING:
    from icml26.data import Dataset, LocalData

app = cli.new_app("icml26", "ICML 2026 papers as Python packages.")
data_app = typer.Typer(help="List, fetch and verify data sets.", no_args_is_help=True)
app.add_typer(data_app, name="data")

NamesArgument = Annotated[
    list[str] | None, typer.Argument(help="Data sets, or papers for all theirs.")
]


@app.command("list")
def list_papers(as_json: cli.JsonOption = False) -> None:
    """Show the papers, and which are installed."""
    installed = catalogue.installed_papers()
    lines = {name: catalogue.install_line(name) for name in catalogue.PAPERS}
    if as_json:
        log.print_json(
            [
                {"name": name, "for": use, "installed": name in installed, "install": lines[name]}
                for name, use in catalogue.PAPERS.items()
            ]
        )
        return
    log.print_table(
        ("paper", "installed", "what it is for"),
        [
            (name, "yes" if name in installed else "no", use)
            for name, use in catalogue.PAPERS.items()
        ],
    )
    for name, line in lines.items():
        if name not in installed:
            print(f"to install {name}: {line}")


@app.command(context_settings={"allow_extra_args": True, "allow_interspersed_args": False})
def reproduce(context: typer.Context, paper: str) -> None:
    """Test a paper's claims. Takes the options of `PAPER reproduce`."""
    cli.run(cli.paper_app(paper, ""), ["reproduce", *context.args], name=paper)


@app.command()
def compare(
    run: Annotated[Path, typer.Argument(help="A folder that `reproduce` wrote.")],
    other: Annotated[Path | None, typer.Argument(help="[default: the recorded run]")] = None,
    as_json: cli.JsonOption = False,
) -> None:
    """Say whether two runs agree, claim by claim. Fails if any claim differs."""
    from icml26 import comparing

    first = comparing.read_run(run)
    second = comparing.read_run(other := other or comparing.recorded_like(first))
    comparisons, changed = comparing.compare(first, second), comparing.differences(first, second)
    if all(each.agreement == "not compared" for each in comparisons):
        raise UserError(f"{run}: it and {other} measured no claim in common")
    if as_json:
        log.print_json({"claims": [each.row() for each in comparisons], "changed": changed})
    else:
        log.print_table(("claim", "", "this run", "the other"), [c.cells() for c in comparisons])
        print(f"\n{comparing.tally(comparisons)}, against {log.shown(other)}")
        if changed:
            print(f"not the same in the two runs: {', '.join(changed)}")
    if any(each.agreement == "differs" for each in comparisons):
        raise typer.Exit(1)


def _datasets(names: list[str] | None) -> list["Dataset"]:
    papers = {name: catalogue.load_reproduction(name) for name in catalogue.installed_papers()}
    known = {dataset.name: dataset for paper in papers.values() for dataset in paper.datasets}
    chosen: list[Dataset] = []
    for name in names or known:
        # A name that is both a paper's and a data set's means all of the paper's.
        if name in known and not (names and name in papers):
            chosen.append(known[name])
        elif name in catalogue.PAPERS or name in papers:
            chosen += catalogue.load_reproduction(name).datasets
        else:
            raise UserError(f"no installed paper declares {name!r}; see `icml26 data list`")
    if not chosen:
        raise UserError("no paper is installed; `icml26 list` gives the install lines")
    return list(dict.fromkeys(chosen))


@data_app.command("list")
def list_data(names: NamesArgument = None, as_json: cli.JsonOption = False) -> None:
    """Show the data sets of the installed papers."""
    from icml26.data import cached_folder

    fields = ("name", "description", "origin", "size", "licence", "credit", "urls", "sha256")
    rows = [
        {**{key: getattr(item, key) for key in fields}, "cached": cached_folder(item).is_dir()}
        for item in _datasets(names)
    ]
    if as_json:
        log.print_json(rows)
    else:
        log.print_table(
            ("data set", "cached", "origin", "description"),
            [
                (r["name"], "yes" if r["cached"] else "no", r["origin"], r["description"])
                for r in rows
            ],
        )


@data_app.command("fetch")
def fetch_data(
    names: Annotated[list[str], typer.Argument(help="Data sets, or papers for all theirs.")],
    as_json: cli.JsonOption = False,
) -> None:
    """Put data sets into the cache, from a mirror or from their URLs."""
    from icml26.data import fetch

    _check_each(_datasets(names), fetch, as_json)


@data_app.command("verify")
def verify_data(names: NamesArgument = None, as_json: cli.JsonOption = False) -> None:
    """Check cached data sets against their checksums; by default, all that are cached."""
    from icml26.data import cached_folder, verify

    datasets = [item for item in _datasets(names) if names or cached_folder(item).is_dir()]
    if not datasets:
        log.info("the cache holds no data set")
    _check_each(datasets, verify, as_json)


def _check_each(
    datasets: list["Dataset"], check: Callable[["Dataset"], "LocalData"], as_json: bool
) -> None:
    reports = []
    for dataset in datasets:
        try:
            local = check(dataset)
        except UserError as error:
            reports.append({"name": dataset.name, "error": str(error)})
            log.error(f"{dataset.name}: {error}")
        else:
            reports.append(
                {"name": dataset.name, "folder": str(local.folder), "sha256": local.sha256}
            )
            if not as_json:
                print(f"{dataset.name}  {local.sha256}  {local.folder}")
    if as_json:
        log.print_json(reports)
    if any("error" in report for report in reports):
        raise typer.Exit(1)


def main() -> None:
    cli.run(app)
