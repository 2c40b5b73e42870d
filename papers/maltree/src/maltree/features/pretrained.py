"""Loading a model from the Hugging Face hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager

from icml26.errors import UserError, one_line
from maltree.defaults import REVISIONS


class ModelUnavailable(UserError):
    """A pretrained model cannot be loaded."""


@contextmanager
def loading(name: str) -> Iterator[str]:
    """Yield the revision to ask for. Keeps the library's chatter and its tracebacks away."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield REVISIONS.get(name, "main")
    except UserError:
        raise
    except Exception as error:
        raise ModelUnavailable(
            f"{name}: cannot load the model; go online or name a folder that holds it "
            f"({one_line(error)[:200]})"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
