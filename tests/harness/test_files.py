import json

import pytest

from icml26 import UserError
from icml26.files import atomic_folder
from icml26.models import ModelStore, default_model_folder

STORE = ModelStore("toy", format=1)


def save(store, folder, config, weights):
    with store.saving(folder, config) as scratch:
        (scratch / "model.safetensors").write_bytes(weights)
        (scratch / "tokenizer").mkdir()


def test_a_failed_write_leaves_the_old_folder(tmp_path):
    save(STORE, tmp_path / "model", {"size": 1}, b"old")

    def fail_half_way():
        with atomic_folder(tmp_path / "model") as scratch:
            (scratch / "config.json").write_text("{")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_half_way()
    assert STORE.read_config(tmp_path / "model")["size"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_model_replaces_only_a_model_of_its_own_paper(tmp_path):
    save(STORE, tmp_path / "model", {"size": 1}, b"old")
    save(STORE, tmp_path / "model", {"size": 2}, b"new")
    assert (tmp_path / "model" / "model.safetensors").read_bytes() == b"new"
    with pytest.raises(UserError, match="made by other"):
        save(ModelStore("other", format=1), tmp_path / "model", {}, b"")
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="holds more than a model"):
        save(STORE, tmp_path / "model", {}, b"")
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"


def test_a_model_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"format": 2, "paper": "toy"}))
    with pytest.raises(UserError, match="upgrade toy"):
        STORE.read_config(tmp_path)


def test_a_default_model_is_found_by_name_or_the_error_says_how_to_get_it():
    with pytest.raises(UserError, match="`toy reproduce`"):
        STORE.find("best")
    save(STORE, default_model_folder("toy", "best"), {}, b"")
    assert STORE.find("best") == default_model_folder("toy", "best")
