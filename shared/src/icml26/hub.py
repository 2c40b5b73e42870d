"""Naming and loading pretrained models, from the Hugging Face hub or a folder."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icml26.data.digest import folder_digest
from icml26.errors import UserError, one_line
from icml26.pinned import MINIATURE

MODEL_FILES = r".*\.(safetensors|json|jinja)"
# On a GPU, transformers would fetch compiled code from the hub whenever a model changes between
# training and evaluation. That fails on a node with no network.
OWN_KERNELS: dict[str, Any] = {"use_kernels": False}


class ModelUnavailable(UserError):
    """A pretrained model cannot be loaded, or its server does not answer."""


@dataclass(frozen=True)
class HubModel:
    name: str
    """A hub id, or the absolute path of a folder."""
    revision: str = "main"

    @classmethod
    def parse(cls, reference: str | Path) -> "HubModel":
        """Read `owner/model`, `owner/model@revision` or a folder's path."""
        folder = Path(reference).expanduser()
        if str(reference) and folder.is_dir():
            return cls(str(folder.resolve()))
        name, _, revision = str(reference).partition("@")
        if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name):
            raise ModelUnavailable(f"{reference}: neither a model folder nor a hub id")
        return cls(name, revision or "main")

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    def version(self) -> str:
        """The hub commit or the folder's digest. At most the model's config is downloaded."""
        if self.is_folder:
            try:
                return folder_digest(Path(self.name), MODEL_FILES)
            except UserError as error:
                raise ModelUnavailable(f"{self.name}: not a model folder") from error
        if re.fullmatch(r"[0-9a-f]{40}", self.revision):
            return self.revision
        from huggingface_hub import hf_hub_download

        with loading(self.name):
            config = hf_hub_download(self.name, "config.json", revision=self.revision)
        return Path(config).parent.name

    def load(self, kind: Any, **options: Any) -> Any:
        """Its config, tokenizer or processor: `kind` is a class of transformers."""
        with loading(self.name):
            return kind.from_pretrained(self.name, revision=self.revision, **options)

    def load_weights(self, kind: Any, **options: Any) -> Any:
        """The network, from safetensors alone."""
        self._refuse_pickles()
        if not kind.__module__.startswith("diffusers."):
            options = OWN_KERNELS | options
        return self.load(kind, use_safetensors=True, **options)

    def load_sentence_model(self, kind: Any, device: str) -> Any:
        """`kind` is sentence-transformers' `SentenceTransformer` or `CrossEncoder`."""
        self._refuse_pickles()
        options = {"use_safetensors": True, "dtype": "float32", **OWN_KERNELS}
        with loading(self.name):
            return kind(self.name, revision=self.revision, device=device, model_kwargs=options)

    def _refuse_pickles(self) -> None:
        """Adapters and sentence-transformers' extra layers would be unpickled whatever is asked."""
        if not self.is_folder:
            return
        for pattern in ("*_model*.bin", "[0-9]*/*_model*.bin"):
            for pickled in Path(self.name).glob(pattern):
                if not any(pickled.parent.glob(_safe_twin(pickled))):
                    raise ModelUnavailable(
                        f"{pickled}: pickled weights can run code; save the model as safetensors"
                    )


def _safe_twin(pickled: Path) -> str:
    """`pytorch_model.bin` gives way to `model.safetensors`, and an adapter to its own name."""
    return f"{pickled.name.removeprefix('pytorch_').partition('model')[0]}model*.safetensors"


def versions(references: Iterable[str]) -> dict[str, str]:
    """A unit's `models`: each revision or folder's digest, with no download.

    Servers and miniatures have none.
    """
    named = (each for each in references if each != MINIATURE and not each.startswith("openai:"))
    local = map(HubModel.parse, sorted(named))
    return {each.name: each.version() if each.is_folder else each.revision for each in local}


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep the libraries' chatter away, and turn whatever they raise into one line."""
    from huggingface_hub.errors import GatedRepoError
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:  # the hub's and the loaders' errors share no base class
        if any(isinstance(link, GatedRepoError) for link in (error, error.__cause__)):
            raise ModelUnavailable(
                f"{name}: a gated model; ask for access on its hub page and set HF_TOKEN"
            ) from error
        raise ModelUnavailable(
            f"{name}: cannot load the model; go online or name a folder that holds it "
            f"({one_line(error)[:200]})"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
