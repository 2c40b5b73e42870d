"""The skeleton of every paper's command. Heavy imports wait until a command runs."""

import importlib.metadata
import io
import os
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from icml26.catalogue import load_reproduction
from icml26.errors import UserError, one_line


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"
    mps = "mps"


class ProfileName(StrEnum):
    smoke = "smoke"
    laptop = "laptop"
    full = "full"
    paper = "paper"


JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
DeviceOption = Annotated[Device, typer.Option(help="Where to compute.")]
SeedOption = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same numbers.")
]


def new_app(distribution: str, summary: str) -> typer.Typer:
    """A command with `--version` and the house settings."""
    app = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    def show_version(asked: bool) -> None:
        if asked:
            print(importlib.metadata.version(distribution))
            raise typer.Exit

    flag = typer.Option("--version", callback=show_version, is_eager=True, help="Show the version.")

    @app.callback()
    def options(version: Annotated[bool, flag] = False) -> None:
        pass

    return app


def paper_app(paper: str, summary: str) -> typer.Typer:
    """A paper's command, with `reproduce` in place. The paper adds its tool commands."""
    app = new_app(f"icml26-{paper}", summary)

    @app.command()
    def reproduce(
        profile: Annotated[ProfileName, typer.Option(help="The scale.")] = ProfileName.laptop,
        out: Annotated[
            Path | None,
            typer.Option("--out", "-o", help=f"Output folder.  [default: runs/{paper}/<profile>]"),
        ] = None,
        seeds: Annotated[int | None, typer.Option(min=1, help="How many seeds to run.")] = None,
        device: DeviceOption = Device.auto,
        assignments: Annotated[
            list[str] | None,
            typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable."),
        ] = None,
        jobs: Annotated[int | None, typer.Option(min=1, help="Units to run at a time.")] = None,
        partition: Annotated[
            str | None,
            typer.Option("--slurm", metavar="PARTITION", help="Send each unit there as a job."),
        ] = None,
        requests: Annotated[
            list[str] | None,
            typer.Option(
                "--slurm-set",
                metavar="KEY=VALUE",
                help="A job's minutes, cpus, gigabytes, account, qos or constraint; repeatable.",
            ),
        ] = None,
        strict: Annotated[
            bool, typer.Option("--strict", help="Fail if an experiment could not run.")
        ] = False,
        dry_run: Annotated[
            bool, typer.Option("--dry-run", help="List runs, downloads and parameter counts.")
        ] = False,
        as_json: JsonOption = False,
    ) -> None:
        """Test the paper's claims. Run it again to resume."""
        from icml26 import log
        from icml26.harness import runner, terminal
        from icml26.harness.cluster import slurm_request

        reproduction = load_reproduction(paper)
        overrides = [*(assignments or ()), *([f"seeds={seeds}"] if seeds else ())]
        if dry_run:
            config = reproduction.configure(profile.value, overrides)
            plan = terminal.describe_plan(runner.plan(reproduction, config))
            if as_json:
                log.print_json({"config": config.model_dump(mode="json"), **plan})
            else:
                terminal.print_plan(plan)
            return
        out = out or Path("runs", paper, profile.value)
        slurm = slurm_request(partition, requests or [])
        results = runner.reproduce(
            reproduction, profile.value, out, overrides, device.value, jobs, slurm
        )
        if as_json:
            print(results.to_json(), end="")
        else:
            terminal.print_verdicts(results)
        log.info(f"report: {out / 'report.html'}")
        if failed := sum(run.status == "failed" for run in results.runs):
            raise UserError(f"{failed} unit(s) failed; the same command tries only those again")
        if strict and results.not_run:
            raise UserError(f"--strict: {results.not_run[0].cause}")

    return app


def run(app: typer.Typer, arguments: Sequence[str] | None = None, name: str | None = None) -> None:
    """Run a command, turning bad input into one line and exit status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(args=arguments, prog_name=name)
    except (UserError, OSError, MemoryError) as error:
        if os.environ.get("ICML26_DEBUG"):
            raise
        from icml26 import log

        log.error(one_line(error))
        sys.exit(1)
