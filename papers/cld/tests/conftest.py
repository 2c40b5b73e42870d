import pytest

from cld.checkpoints import find_checkpoint
from cld.synthesiser import VOICES, write_speech
from icml26.miniature_whisper import write_miniature_whisper


@pytest.fixture(scope="session")
def speech(tmp_path_factory):
    """48 synthetic clips: 4 languages, 2 dialects of each, 6 voices."""
    folder = tmp_path_factory.mktemp("speech")
    write_speech(folder, VOICES[:6])
    return folder


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    return find_checkpoint(str(write_miniature_whisper(tmp_path_factory.mktemp("whisper"))))
