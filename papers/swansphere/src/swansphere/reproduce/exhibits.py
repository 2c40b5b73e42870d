"""The report's tables, pictures and sounds."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure as Canvas

from icml26.harness import Audio, Exhibit, Figure, NotRun, Runs, Table
from swansphere.ambisonics import angles
from swansphere.metrics import TRACKING
from swansphere.plots import as_panorama
from swansphere.reproduce import stages
from swansphere.reproduce.claims import values
from swansphere.reproduce.profiles import Config
from swansphere.reproduce.stages import BATCH_ONLY, NO_DPO, OURS, SCORE, SHORT, WHOLE_CLIP
from swansphere.reproduce.testing import NOISE, SHUFFLED, TRUTH
from swansphere.scoring import CEILING, COLUMNS, PROMPTS, TEXT, VIDEO


def exhibits(config: Config, runs: Runs) -> Iterator[Exhibit]:
    for make in (_listening, _paths, _main, _ablation, _hard_places, _latency):
        with suppress(NotRun):
            yield make(config, runs)


def _listening(config: Config, runs: Runs) -> Exhibit:
    """The rendered instruments' truth can be shared, and that of recordings may not be."""
    clips = []
    for model, arms in {SHORT: (TRUTH, VIDEO), OURS: (VIDEO, TEXT)}.items():
        with suppress(NotRun):
            run = runs.finished(SCORE, model)[0]
            for index, caption in enumerate(run.details["captions"]):
                for arm in arms:
                    label = f"{caption} {'The truth' if arm == TRUTH else f'{model}, from {arm}'}"
                    clips.append((label, run.folder / f"{arm}-{index}.ogg"))
    if not clips:
        raise NotRun("no model was scored")
    caption = "The first test scenes, not picked, for headphones. The codec shapes noise."
    return Audio("Listen", caption, clips)


def _paths(config: Config, runs: Runs) -> Exhibit:
    run = runs.finished(SCORE, SHORT)[0]
    frames = np.load(run.folder / "frames.npy")
    marks = {TRUTH: ("o", "black"), VIDEO: ("+", "tab:blue"), TEXT: ("x", "tab:orange")}

    def draw(canvas: Canvas) -> None:
        above, below = canvas.subplots(2, len(frames), squeeze=False, sharey=True)
        for index, caption in enumerate(run.details["captions"]):
            above[index].imshow(frames[index], extent=(180, -180, -90, 90))
            above[index].set_title(caption, size=9, parse_math=False)
            for arm, (mark, colour) in marks.items():
                path = angles(np.load(run.folder / f"{arm}-{index}.npy"))
                below[index].scatter(*path, 14, colour, marker=mark, label=None if index else arm)
            for axes in (above[index], below[index]):
                as_panorama(axes)
            above[index].grid(False)
        canvas.legend(loc="outside lower center", ncols=len(marks))

    caption = "The middle frame as the short run sees it, and where each sound comes from."
    return Figure("Where the sound goes", caption, draw, (10, 4.4))


def _table(title: str, runs: Runs, arms: list[tuple[str, str]]) -> Exhibit:
    rows = [
        [model, given, *(f"{runs.mean(SCORE, model, f'{given}: {name}'):.1f}" for name in COLUMNS)]
        for model, given in arms
    ]
    models = dict.fromkeys(model for model, _ in arms)
    guidance = ", ".join(f"{runs.mean(SCORE, each, 'guidance'):g} for {each}" for each in models)
    caption = f"In degrees, but for FD. Δangle is of the whole clip. The guidance is {guidance}."
    return Table(title, caption, ("Model", "From", *COLUMNS.values()), rows)


def _main(config: Config, runs: Runs) -> Exhibit:
    arms = [(model, given) for model in (OURS, NO_DPO, WHOLE_CLIP) for given in PROMPTS]
    arms += [(OURS, given) for given in (SHUFFLED, NOISE, CEILING)]
    return _table(f"Every arm on {config.world.sounds}", runs, arms)


def _ablation(config: Config, runs: Runs) -> Exhibit:
    arms = [(model, given) for model in (SHORT, BATCH_ONLY) for given in PROMPTS]
    return _table(f"SVAC's ablation on {config.embedded.sounds}", runs, [*arms, (SHORT, CEILING)])


def _hard_places(config: Config, runs: Runs) -> Exhibit:
    details = runs.finished(SCORE, OURS)[0].details
    seam, poles = np.array(details["seam"]), np.array(details["poles"])
    places = {"within 10° of the seam": seam, "within 30° of a pole": poles}
    errors = [values(runs, (OURS, given), TRACKING) for given in (VIDEO, TEXT)]
    rows = [
        [title, str(chosen.sum()), *(f"{each[chosen].mean():.1f}" for each in errors)]
        for title, chosen in (places | {"neither": ~seam & ~poles}).items()
        if chosen.any()
    ]
    header = ("The source comes", "Clips", "From video", "From text")
    return Table("The seam and the poles", "Tracking error in degrees.", header, rows)


def _latency(config: Config, runs: Runs) -> Exhibit:
    times = runs.finished(stages.LATENCY, OURS)[0].metrics
    rows = [[name, f"{1000 * seconds:.0f}"] for name, seconds in times.items()]
    return Table("Latency", "For ten seconds of video, on one core.", ("", "Milliseconds"), rows)
