"""The `maltree` command's arguments."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from icml26 import cli
from icml26.cli import Device, DeviceOption, JsonOption, SeedOption
from maltree.defaults import IMAGE_MODEL, TEXT_MODEL, VIEWS

TABLE_HELP = (
    "CSV or Parquet with id, optional family and first_seen, and numbers or a tlsh column; "
    "a list of TLSH digests; or the paper's embedding JSON."
)
TableArgument = Annotated[Path, Argument(metavar="TABLE", help=TABLE_HELP)]
TreeArgument = Annotated[Path, Argument(metavar="TREE", help="A Newick file with branch lengths.")]
LabelsArgument = Annotated[
    list[Path] | None, Argument(metavar="[TABLE]...", help="The leaves' id, family and first_seen.")
]
LabelsOption = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A table of id, family and first_seen; repeatable."),
]
DistancesOption = Annotated[
    bool, Option("--distances", help="TABLE is a PHYLIP or CSV distance matrix.")
]
NormaliseOption = Annotated[
    bool, Option("--normalise", help="Scale each row of features to unit length first.")
]
BalanceOption = Annotated[
    bool, Option("--balance", help="Scale the views so that each adds as much to the distances.")
]
TreeOut = Annotated[Path, Option("--out", "-o", metavar="TREE", help="The Newick file to write.")]
TableOut = Annotated[
    Path, Option("--out", "-o", metavar="TABLE", help="The .csv or .parquet file to write.")
]

app = cli.paper_app("maltree", "Build family trees of malware, and check them against dates.")


@app.command()
def features(
    out: TableOut,
    samples: Annotated[
        list[Path] | None, Argument(help="PE and ELF files or folders; read, never run.")
    ] = None,
    reports: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="CAPE, Cuckoo or VirusTotal JSON, or a folder; repeatable."),
    ] = None,
    views: Annotated[
        str | None, Option(help=f"Any of {','.join(VIEWS)}.  [default: all that have input]")
    ] = None,
    labels: LabelsOption = None,
    ids: Annotated[
        Literal["sha256", "name"], Option(help="Name samples by hash or by file.")
    ] = "sha256",
    text_model: Annotated[
        str, Option(help="A hub id, a folder, openai:<model>, or hashing (no model, fast).")
    ] = TEXT_MODEL,
    image_model: Annotated[str, Option(help="A ResNet's hub id or folder.")] = IMAGE_MODEL,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Turn samples and sandbox reports into a table of fused features."""
    given = {"structural": samples, "behavioural": reports, "image": samples}
    chosen = [view for view in VIEWS if given[view]]
    if views is not None:
        chosen = [view.strip().replace("behavioral", "behavioural") for view in views.split(",")]
    for view in chosen:
        if view not in VIEWS:
            raise typer.BadParameter(f"choose from {', '.join(VIEWS)}", param_hint="--views")
        if not given[view]:
            needs = "--reports" if view == "behavioural" else "SAMPLES"
            raise typer.BadParameter(f"the {view} view needs {needs}", param_hint="--views")
    if not chosen:
        raise typer.BadParameter("give SAMPLES, --reports or both")
    from maltree.commands import featuring

    featuring.features(
        samples or [], reports or [], chosen, labels or [], ids == "name", text_model, image_model,
        device.value, out, as_json,
    )  # fmt: skip


@app.command()
def train(
    table: TableArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to write.")],
    labels: LabelsOption = None,
    width: Annotated[int, Option(min=1, max=10_000, help="How many features to keep.")] = 1000,
    epochs: Annotated[int, Option(min=1, help="Passes over the samples.")] = 30,
    batch_size: Annotated[int, Option(min=1, help="Samples in a batch.")] = 64,
    learning_rate: Annotated[float, Option(help="AdamW's step size.")] = 1e-3,
    seed: SeedOption = 0,
    device: DeviceOption = Device.auto,
    as_json: JsonOption = False,
) -> None:
    """Train the network that shrinks fused features, on family labels."""
    from maltree.commands import featuring

    options = {"width": width, "epochs": epochs, "batch_size": batch_size}
    training = options | {"learning_rate": learning_rate}
    featuring.train(table, labels or [], training, seed, device.value, out, as_json)


@app.command()
def reduce(
    model: Annotated[Path, Argument(help="A folder from `maltree train`.")],
    table: TableArgument,
    out: TableOut,
    as_json: JsonOption = False,
) -> None:
    """Shrink a table's features with a trained network."""
    from maltree.commands import featuring

    featuring.reduce(model, table, out, as_json)


@app.command()
def build(
    table: TableArgument,
    out: TreeOut,
    method: Annotated[Literal["nj", "upgma"], Option(help="Neighbour joining or UPGMA.")] = "nj",
    root: Annotated[
        Literal["built", "midpoint", "earliest"],
        Option(help="Leave the root as built, or move it to the midpoint or the earliest sample."),
    ] = "built",
    remove_outliers: Annotated[
        bool, Option("--remove-outliers", help="Drop samples far from their family, and rebuild.")
    ] = False,
    distances: DistancesOption = False,
    labels: LabelsOption = None,
    normalise: NormaliseOption = False,
    balance: BalanceOption = False,
    memory: Annotated[
        float | None,
        Option(min=0, metavar="GB", help="Map a larger matrix from disk.  [default: 60% of RAM]"),
    ] = None,
    scratch: Annotated[
        Path | None, Option(help="The folder for that matrix.  [default: the tree's]")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Build a tree of the samples."""
    from maltree.commands import trees
    from maltree.commands.files import Source
    from maltree.triangle import Storage

    source = Source(table, distances, labels or [], normalise, balance)
    storage = Storage(memory, scratch or out.parent)
    trees.build(source, method, root, remove_outliers, storage, out, as_json)


@app.command()
def place(
    tree: TreeArgument,
    table: Annotated[Path, Argument(metavar="TABLE", help="What the tree was built from.")],
    out: TreeOut,
    new: Annotated[
        Path | None, Argument(metavar="[NEW]", help="The new samples, unless TABLE has them too.")
    ] = None,
    neighbours: Annotated[int, Option(min=2, help="How many nearest leaves to fit.")] = 25,
    distances: DistancesOption = False,
    labels: LabelsOption = None,
    normalise: NormaliseOption = False,
    balance: BalanceOption = False,
    as_json: JsonOption = False,
) -> None:
    """Attach new samples to a tree without rebuilding it."""
    from maltree.commands import trees
    from maltree.commands.files import Source

    trees.place(
        tree,
        Source(table, distances, labels or [], normalise, balance),
        new,
        neighbours,
        out,
        as_json,
    )


@app.command()
def validate(
    tree: TreeArgument,
    tables: LabelsArgument = None,
    virustotal: Annotated[
        bool, Option("--virustotal", help="Look up missing dates by hash, with VT_API_KEY.")
    ] = False,
    per_minute: Annotated[float, Option(min=0.01, help="VirusTotal requests a minute.")] = 4,
    save_dates: Annotated[
        Path | None, Option(metavar="CSV", help="Write the leaves' families and dates here.")
    ] = None,
    permutations: Annotated[int, Option(min=1, help="How often to shuffle the dates.")] = 1000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Test a tree against first-seen dates, with and without ties."""
    if not tables and not virustotal:
        raise typer.BadParameter("give a TABLE with first_seen dates, or --virustotal")
    from maltree.commands import analyses

    rate = per_minute if virustotal else None
    analyses.validate(tree, tables or [], rate, save_dates, permutations, seed, as_json)


@app.command()
def rates(
    table: TableArgument,
    out: Annotated[Path | None, Option("--out", "-o", metavar="CSV", help="Save them.")] = None,
    min_samples: Annotated[int, Option(min=3, help="Leave out smaller families.")] = 10,
    distances: DistancesOption = False,
    labels: LabelsOption = None,
    normalise: NormaliseOption = False,
    balance: BalanceOption = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Estimate how fast each family drifts."""
    from maltree.commands import analyses
    from maltree.commands.files import Source

    analyses.rates(
        Source(table, distances, labels or [], normalise, balance), min_samples, seed, out, as_json
    )


@app.command()
def lineage(
    tree: TreeArgument,
    tables: Annotated[list[Path], Argument(metavar="TABLE...", help="The leaves' id and family.")],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="GRAPHML", help="Save the graph.")
    ] = None,
    keep: Annotated[
        Literal["outgoing", "incoming", "all"],
        Option(help="Each family's lightest edge out (the paper), in (one parent), or all edges."),
    ] = "outgoing",
    min_samples: Annotated[int, Option(min=1, help="Leave out smaller families.")] = 10,
    family: Annotated[str | None, Option(help="Only the edges from and to this family.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Infer which family descends from which."""
    from maltree.commands import analyses

    analyses.lineage(tree, tables, keep, min_samples, family, out, as_json)


@app.command()
def view(
    tree: TreeArgument,
    out: Annotated[Path, Option("--out", "-o", metavar="HTML", help="The page to write.")],
    tables: LabelsArgument = None,
    as_json: JsonOption = False,
) -> None:
    """Write one offline page with a zoomable, searchable tree."""
    from maltree.commands import trees

    trees.view(tree, tables or [], out, as_json)


@app.command()
def compare(first: TreeArgument, second: TreeArgument, as_json: JsonOption = False) -> None:
    """Give the Robinson–Foulds distance of two trees, from 0 (the same) to 1."""
    from maltree.commands import trees

    trees.compare(first, second, as_json)


@app.command()
def example(
    folder: Annotated[Path, Argument(help="A new folder.")],
    families: Annotated[int, Option(min=1, max=50, help="How many families.")] = 4,
    per_family: Annotated[int, Option(min=1, max=200, help="Samples in each.")] = 10,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Write simulated harmless programs, with reports, labels and their true tree."""
    from maltree.commands import featuring

    featuring.example(folder, families, per_family, seed, as_json)


def main() -> None:
    cli.run(app, name="maltree")
