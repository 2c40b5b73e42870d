"""The batched client against the plain, one-at-a-time use of the same weights."""

import numpy as np
import pytest

from icml26.errors import UserError
from icml26.hub import HubModel
from icml26.llm import Message, Sampling, load_model
from icml26.llm.chat import Request

peft = pytest.importorskip("peft")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
decoding = pytest.importorskip("icml26.llm.decoding")
packing = pytest.importorskip("icml26.llm.packing")
weights = pytest.importorskip("icml26.llm.weights")

PROMPTS = [f"Read this and then answer the question. {end}" for end in ("Why?", "Who barks here?")]
PROMPTS.append("Read this and then answer the question. Is the rain heavy or is it light today?")
PREFILLS = ["", "The dog", "It"]
OPTIONS = [" the", " rain is heavy today", "zq"]


@pytest.fixture(scope="module", params=["causal", "seq2seq"])
def plain(request, tmp_path_factory):
    return Plain(tmp_path_factory.mktemp(request.param), request.param)


class Plain:
    def __init__(self, folder, kind):
        from icml26.llm.miniature import save_miniature

        save_miniature(folder, PROMPTS * 2, kind)
        self.folder, self.causal = folder, kind == "causal"
        auto = "AutoModelForCausalLM" if self.causal else "AutoModelForSeq2SeqLM"
        self.model = getattr(transformers, auto).from_pretrained(folder).eval()
        for weight in self.model.parameters():  # so that the reply depends on the whole prompt
            if weight.ndim == 2:
                weight.data.normal_(0, 0.3, generator=torch.manual_seed(weight.numel()))
        self.model.save_pretrained(folder)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def next_token(self, prompt, prefill, written):
        encode = self.tokenizer.encode
        if self.causal:
            text = f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n{prefill}"
            inputs = {"input_ids": encode(text) + written}
        else:
            decoded = [0, *encode(prefill), *written]
            inputs = {"input_ids": encode(prompt), "decoder_input_ids": decoded}
        tensors = {name: torch.tensor([ids]) for name, ids in inputs.items()}
        return self.model(**tensors).logits[0, -1].log_softmax(-1).detach()

    def client(self, **options):
        return load_model(str(self.folder), "cpu", **{"cache": False} | options)


def test_a_batch_gives_the_replies_of_single_prompts(plain):
    replies = plain.client().generate(PROMPTS, Sampling(max_tokens=6), PREFILLS)
    for prompt, prefill, reply in zip(PROMPTS, PREFILLS, replies, strict=True):
        written = []
        for _ in range(6):
            written.append(int(plain.next_token(prompt, prefill, written).argmax()))
        end = written.index(2) if 2 in written else None
        assert reply.text == plain.tokenizer.decode(written[:end], skip_special_tokens=True)
        assert reply.finish == ("length" if end is None else "stop")
    assert len({reply.text for reply in replies}) > 1


def test_options_get_the_sum_of_their_tokens_log_probabilities(plain):
    expected = torch.zeros(len(PROMPTS), len(OPTIONS))
    for row, (prompt, prefill) in enumerate(zip(PROMPTS, PREFILLS, strict=True)):
        for column, tokens in enumerate(map(plain.tokenizer.encode, OPTIONS)):
            for at, token in enumerate(tokens):
                expected[row, column] += plain.next_token(prompt, prefill, tokens[:at])[token]
    scores = plain.client().score_options(PROMPTS, OPTIONS, PREFILLS)
    np.testing.assert_allclose(scores, expected.log_softmax(1), atol=1e-3)


def test_each_prompts_own_replies_get_their_mean_log_probability(plain):
    replies = [OPTIONS, OPTIONS[1:2], [" Who barks", "zq"]]
    found = plain.client().likelihood(PROMPTS, replies, "It")
    for prompt, own, scores in zip(PROMPTS, replies, found, strict=True):
        expected = [
            np.mean([plain.next_token(prompt, "It", ids[:at])[id] for at, id in enumerate(ids)])
            for ids in map(plain.tokenizer.encode, own)
        ]
        np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_packed_layers_give_the_plain_layers_scores(plain, monkeypatch):
    from icml26.llm.packing import PackedLinear, can_pack

    if not can_pack():
        pytest.skip("this build of torch has no oneDNN")
    scores = []
    for packed in (False, True):
        monkeypatch.setattr("icml26.llm.weights.packing_pays", lambda packed=packed: packed)
        client = plain.client()
        scores.append(client.score_options(PROMPTS, OPTIONS, PREFILLS))
        assert isinstance(client._network.model.lm_head, PackedLinear) == packed
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_samples_follow_the_tempered_distribution_whatever_the_batch(plain):
    sampling = Sampling(max_tokens=1, temperature=0.5)
    replies = plain.client(batch_size=500).generate(PROMPTS[:1] * 1000, sampling)
    shares = (plain.next_token(PROMPTS[0], "", []) / 0.5).softmax(-1)
    likeliest = plain.tokenizer.decode(shares.argmax())
    alike = [plain.tokenizer.decode(token) == likeliest for token in range(len(shares))]
    drawn = np.mean([reply.text == likeliest for reply in replies])
    assert drawn == pytest.approx(shares[alike].sum().item(), abs=0.05)
    assert plain.client(batch_size=2).generate(PROMPTS[:1] * 5, sampling) == replies[:5]


def test_a_reply_ends_before_its_stop_string(plain):
    (whole,) = plain.client().generate(PROMPTS[1:2], Sampling(max_tokens=8), PREFILLS[1])
    stop = whole.text[-1]
    (cut,) = plain.client().generate(PROMPTS[1:2], Sampling(max_tokens=8, stop=[stop]), PREFILLS[1])
    assert (cut.text, cut.finish) == (whole.text.partition(stop)[0], "stop")


def test_rows_that_finish_early_leave_the_others_unchanged(plain, monkeypatch):
    monkeypatch.setattr("icml26.llm.decoding.SPARE_TOKENS", 3)
    sampling = Sampling(max_tokens=30, temperature=2, stop=["e", "a"])
    together = plain.client().generate(PROMPTS * 4, sampling, PREFILLS * 4)
    assert together == plain.client(batch_size=1).generate(PROMPTS * 4, sampling, PREFILLS * 4)
    assert len({len(reply.text) for reply in together}) > 3


def test_a_model_with_windowed_attention_gives_the_librarys_greedy_reply(tmp_path):
    plain = Plain(tmp_path, "causal")
    sizes = {k: v for k, v in plain.model.config.to_dict().items() if k.startswith(("hid", "num"))}
    config = transformers.MistralConfig(**sizes, vocab_size=len(plain.tokenizer), sliding_window=8)
    torch.manual_seed(0)
    plain.model = transformers.MistralForCausalLM(config).eval()
    plain.model.save_pretrained(tmp_path)
    for prompt, reply in zip(PROMPTS, plain.client().generate(PROMPTS, Sampling(12)), strict=True):
        turns = [{"role": "user", "content": prompt}]
        inputs = plain.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )
        expected = plain.model.generate(**inputs, max_new_tokens=12)[0, inputs.input_ids.shape[1] :]
        assert reply.text == plain.tokenizer.decode(expected, skip_special_tokens=True)


def test_perplexity_is_the_exponent_of_the_models_loss(plain):
    if not plain.causal:
        with pytest.raises(UserError, match="needs a causal model"):
            plain.client().perplexity(PROMPTS)
        return
    ids = torch.tensor([[1, *plain.tokenizer.encode(PROMPTS[2])]])
    expected = plain.model(ids, labels=ids).loss.exp().item()
    assert plain.client().perplexity(PROMPTS)[2] == pytest.approx(expected, rel=1e-4)


def test_an_adapter_folder_changes_the_replies_and_the_cache_knows_it(tmp_path):
    plain, cache = Plain(tmp_path / "base", "causal"), tmp_path / "replies"
    before = plain.client(cache=cache).score_options(PROMPTS[:1], ["a", "b"])
    plain.model = peft.get_peft_model(plain.model, peft.LoraConfig(init_lora_weights=False))
    plain.model.save_pretrained(tmp_path / "adapter")
    tuned = load_model(str(tmp_path / "adapter"), "cpu", cache=cache)
    expected = plain.next_token(PROMPTS[0], "", [])[plain.tokenizer.convert_tokens_to_ids([*"ab"])]
    after = tuned.score_options(PROMPTS[:1], ["a", "b"])
    np.testing.assert_allclose(after[0], expected.log_softmax(0), atol=1e-3)
    assert not np.allclose(after, before, atol=1e-2)


def test_what_a_local_model_cannot_take_is_refused(tmp_path):
    model = Plain(tmp_path, "causal").client()
    with pytest.raises(UserError, match="past the model's context of 8,192"):
        model.generate(["x " * 9000])
    with pytest.raises(UserError, match="takes audio"):
        model.generate([[Message("user", "What?", b"RIFF")]])
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(UserError, match="cannot load the model"):
        load_model(str(tmp_path), cache=False).generate(["a"])


def test_model_names(tmp_path):
    assert HubModel.parse("owner/model@v2") == HubModel("owner/model", "v2")
    assert HubModel.parse(tmp_path).is_folder
    for name in ("", "./absent", str(tmp_path / "absent")):
        with pytest.raises(UserError, match="neither a model folder nor a hub id"):
            HubModel.parse(name)


@pytest.mark.skipif(not packing.can_pack(), reason="this torch cannot pack weights")
def test_packed_layers_pass_the_same_gradient_back():
    config = transformers.GPT2Config(vocab_size=30, n_embd=8, n_layer=1, n_head=2)
    model, found = transformers.GPT2LMHeadModel(config).eval().requires_grad_(False), []
    x = torch.randn(2, 5, 8, requires_grad=True)
    for _ in range(2):
        loss = model(inputs_embeds=x).logits[:, 2:].square().sum()
        found.append(torch.autograd.grad(loss, x)[0])
        packing.pack_linear_layers(model, two_way=True)
    assert sum(isinstance(layer, packing.TwoWayLinear) for layer in model.modules()) == 5
    assert torch.allclose(*found, atol=1e-5)


@pytest.mark.parametrize(("spread", "top_p"), [(0.1, 0.8), (5.0, 0.8), (2.0, 0.99), (5.0, 0.01)])
def test_the_nucleus_is_that_of_the_librarys_full_sort(spread, top_p):
    scores, noise = torch.randn(2, 200, 3000, generator=torch.Generator().manual_seed(0)).double()
    scores = spread * scores
    kept = transformers.TopPLogitsWarper(top_p)(scores, scores).isfinite()
    best = decoding.best_in_nucleus(noise, scores.softmax(dim=1), top_p)
    assert best.equal(noise.masked_fill(~kept, -torch.inf).argmax(dim=1))
    last_in = scores.masked_fill(~kept, torch.inf).argmin(dim=1, keepdim=True)
    first_out = scores.masked_fill(kept, -torch.inf).argmax(dim=1, keepdim=True)
    at_the_edge = noise.scatter(1, last_in, 50).scatter(1, first_out, 100)
    assert decoding.best_in_nucleus(at_the_edge, scores.softmax(dim=1), top_p).equal(last_in[:, 0])


def test_branching_writes_what_separate_rows_do(plain):
    network = weights.load_network(HubModel.parse(plain.folder), "cpu")
    requests = [Request((Message("user", p),), "", seed) for seed, p in enumerate(PROMPTS * 6)]
    batch, sampling = list(map(network.encode, requests)), Sampling(12, temperature=1, top_p=0.6)
    apart, shared = (
        network.write(batch, sampling, lambda tokens: tokens[-1] % 5 == 0, branching)
        for branching in (False, True)
    )
    assert apart == shared
    assert len(PROMPTS) < len(set(map(tuple, shared)))
