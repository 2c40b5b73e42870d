"""Naming and loading pretrained models."""

import pytest

from icml26.hub import HubModel, ModelUnavailable, versions

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


@pytest.fixture
def folder(tmp_path):
    config = transformers.BertConfig(
        vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
    )
    transformers.BertModel(config).save_pretrained(tmp_path)
    return tmp_path


def test_a_pickle_beside_safetensors_is_not_opened(folder):
    (folder / "pytorch_model.bin").write_text("not weights")
    assert HubModel.parse(folder).load_weights(transformers.AutoModel).config.hidden_size == 4


def test_no_compiled_code_is_fetched_for_a_model(folder):
    """transformers fetches it only on a GPU, but notes the wish on any device."""
    source = HubModel.parse(folder)
    assert not source.load_weights(transformers.AutoModel).train().use_kernels
    options = source.load_sentence_model(lambda name, **options: options["model_kwargs"], "cpu")
    assert not transformers.AutoModel.from_pretrained(folder, **options).use_kernels


@pytest.mark.parametrize(
    "name", ["pytorch_model.bin", "adapter_model.bin", "2_Dense/pytorch_model.bin"]
)
def test_weights_that_exist_only_as_a_pickle_are_refused(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    torch.save(transformers.AutoModel.from_pretrained(folder).state_dict(), folder / name)
    if name == "pytorch_model.bin":
        (folder / "model.safetensors").unlink()
    source = HubModel.parse(folder)
    with pytest.raises(ModelUnavailable, match=f"{name}: pickled"):
        source.load_weights(transformers.AutoModel)
    with pytest.raises(ModelUnavailable, match=f"{name}: pickled"):
        source.load_sentence_model(pytest.fail, "cpu")


def test_versions_follow_a_folders_content(folder):
    names = [str(folder), "owner/model@v2", "owner/other", "openai:served"]
    before = versions(names)
    assert before.pop(str(folder)) == HubModel.parse(folder).version()
    assert before == {"owner/model": "v2", "owner/other": "main"}
    digest = versions(names)[str(folder)]
    (folder / "config.json").write_text("{}")
    assert versions(names)[str(folder)] != digest
