import base64
import io

import numpy as np
import soundfile
import torch
import transformers
from chat_server import chat_server, completion

from autagent import Clip, Question
from autagent.defaults import Hearing
from autagent.outcomes import Outcomes
from autagent.reasoners import Case, LocalListener, load_reasoner
from autagent.strategies import by_prompt
from autagent.tools.toolbox import Toolbox, kept_outcomes
from icml26.llm.miniature import save_miniature
from icml26.pinned import FLAN_SMALL

TEMPLATE = (
    "{% for part in messages[0]['content'] %}{% if part['type'] == 'audio' %}"
    "<|audio_bos|><|AUDIO|><|audio_eos|>{% else %}{{ part['text'] }}{% endif %}{% endfor %}"
)


def test_a_server_is_sent_the_sound_and_each_outcome_is_asked_for_once(kit, demo, copier):
    def outcomes():
        toolbox = Toolbox(kit, (), kept_outcomes())
        return Outcomes(toolbox, load_reasoner("openai:x", toolbox))

    question = Question(demo / "audio/test-0.flac", "What?", ("The tempo", "The key"), "The key")
    trials = [(question, subset) for subset in ((), ("key",), ("tempo",), ("key",))]
    assert outcomes().correct(trials).tolist() == [False, True, False, True]
    again = outcomes()
    assert (again.answers(trials)[:2], again.asked, len(copier)) == (["no", "The key"], 0, 3)
    sent = copier[0]["messages"][0]["content"][0]["input_audio"]["data"]
    samples, _ = soundfile.read(io.BytesIO(base64.b64decode(sent)))
    np.testing.assert_allclose(samples, Clip(question.audio).samples, atol=1e-4)


def test_a_cut_off_answer_is_no_answer(kit, demo, monkeypatch):
    with chat_server(monkeypatch, lambda body: completion("The key, or", "length")):
        reasoner = load_reasoner("openai:x", Toolbox(kit), Hearing.described)
        assert reasoner.answer([Case(demo / "audio/test-0.flac", "What?")]) == [""]


def test_a_prompted_model_names_tools_until_it_wants_no_more(kit, demo, monkeypatch):
    def respond(body):
        again = "Already measured" in body["messages"][0]["content"][-1]["text"]
        return completion("Nothing more is needed" if again else "The key of music")

    toolbox, question = Toolbox(kit), Question(demo / "audio/test-0.flac", "Which key?")
    with chat_server(monkeypatch, respond):
        selector = Outcomes(toolbox, load_reasoner("openai:x", toolbox))
        assert by_prompt([question], list(toolbox.tools), 3, selector) == [("key",)]


def test_a_real_language_model_follows_the_evidence(kit, demo):
    choices = tuple(f"{bpm} beats per minute" for bpm in (80, 110, 140))
    cases = [
        Case(demo / "audio/test-0.flac", "What is the tempo?", choices, (f"The tempo is {each}.",))
        for each in choices
    ]
    assert tuple(load_reasoner(FLAN_SMALL, Toolbox(kit), device="cpu").answer(cases)) == choices


def test_an_audio_language_model_is_given_the_sound(kit, demo, tmp_path, monkeypatch):
    save_miniature(tmp_path / "text", ["What is it?"])
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "text")
    tokenizer.add_tokens(["<|AUDIO|>", "<|audio_bos|>", "<|audio_eos|>"], special_tokens=True)
    text = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    text |= {"num_attention_heads": 1, "num_key_value_heads": 1, "vocab_size": len(tokenizer)}
    audio = {
        "d_model": 16,
        "encoder_layers": 1,
        "encoder_attention_heads": 1,
        "encoder_ffn_dim": 16,
    }
    place = tokenizer.convert_tokens_to_ids("<|AUDIO|>")
    config = transformers.Qwen2AudioConfig(
        audio_config=audio, text_config={"model_type": "qwen2", **text}, audio_token_index=place
    )
    torch.manual_seed(0)
    transformers.Qwen2AudioForConditionalGeneration(config).save_pretrained(tmp_path / "model")
    extractor = transformers.WhisperFeatureExtractor(feature_size=128)
    processor = transformers.Qwen2AudioProcessor(extractor, tokenizer, chat_template=TEMPLATE)
    processor.save_pretrained(tmp_path / "model")

    reasoner, heard = load_reasoner(str(tmp_path / "model"), Toolbox(kit), device="cpu"), []
    assert isinstance(reasoner, LocalListener)
    encoder = transformers.Qwen2AudioEncoder
    original = encoder.forward
    monkeypatch.setattr(
        encoder, "forward", lambda self, x, **kw: heard.append(x) or original(self, x, **kw)
    )
    reasoner.answer([Case(path := demo / "audio/test-0.flac", "What is it?")])
    expected = extractor(Clip(path).samples, sampling_rate=16_000, return_tensors="pt")
    torch.testing.assert_close(heard, [expected.input_features])
