"""A question beside calling every tool, with the policies that `autagent reproduce` leaves."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from autagent import Agent, Clip, read_questions
from autagent.clip import RATE
from autagent.datasets import MUSIC
from autagent.sets.recordings import write_recordings
from icml26 import log
from icml26.costs import cost_of
from icml26.data import fetch
from icml26.data.common import COMMON_VOICE, ESC10

CLIPS = 40


def compare(name, folder):
    """One question a clip, so that no finding is reused. The first only warms up."""
    agent, questions = Agent.load(name, cache=False), read_questions(folder / "test.jsonl")
    tools = agent.outcomes.toolbox.tools.values()
    by_clip = {each.audio: each for each in np.random.default_rng(0).permutation(questions)}

    def ask(question):
        agent.ask(question.audio, question.text, question.choices)

    def every_tool(question):
        clip = Clip(question.audio)
        return [tool(clip) for tool in tools]

    def every_tool_apart(question):
        return [tool(Clip(question.audio)) for tool in tools]

    ways, seconds = (every_tool, every_tool_apart, ask), []
    for question in list(by_clip.values())[: CLIPS + 1]:
        for way in ways:
            start = time.perf_counter()
            way(question)
            seconds.append(time.perf_counter() - start)
    shared, apart, asked = 1000 * np.reshape(seconds, (-1, len(ways)))[1:].mean(axis=0)
    print(
        f"{name}: a question {asked:.0f} ms, {asked / shared:.0%} of every tool's {shared:.0f} ms; "
        f"sharing nothing, they take {apart:.0f} ms"
    )
    return agent.policy.design.kit


log.silence()
with TemporaryDirectory() as scratch:
    folder, music = Path(scratch), fetch(MUSIC).folder
    kit = compare("music", music)
    write_recordings(folder, fetch(ESC10).folder, fetch(COMMON_VOICE).folder)
    compare("recordings", folder)
    tune = Clip(music / "audio/test-0.flac").samples
    for seconds in (7, 70, 600):
        soundfile.write(folder / "long.flac", np.resize(tune, seconds * RATE), RATE)
        models = ("--whisper", kit.whisper, "--tagger", kit.tagger, "--no-cache")
        print(f"tools, {seconds} s: {cost_of('autagent', 'tools', folder / 'long.flac', *models)}")
