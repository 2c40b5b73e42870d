import string

import pytest
import torch

from polyphonia import cli
from polyphonia.chorales import write_chorales
from polyphonia.commands.example import write_example
from polyphonia.model import Config, Model
from polyphonia.music import Music
from polyphonia.names import Preset
from polyphonia.presets import PRESETS


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "demo"
    write_example(folder, as_json=True)
    return folder


@pytest.fixture(scope="session")
def pieces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chorales")
    write_chorales(folder, 10)
    return Music.read([folder])[0].pieces


@pytest.fixture(scope="session")
def model(pieces):
    """Random weights, with none left at zero, so that every path moves the output."""
    torch.manual_seed(0)
    model = Model(Config(design=PRESETS[Preset.quick][0], labels=Music(pieces).labels))
    for weight in model.denoiser.parameters():
        if not weight.any():
            torch.nn.init.normal_(weight, std=0.05)
    return model.eval()


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "backbone"
    model.save(folder)
    return folder


@pytest.fixture(scope="session")
def clap(tmp_path_factory):
    """A folder with transformers' CLAP at a tiny size, with random weights."""
    import transformers as hf

    torch.manual_seed(0)
    text = {"vocab_size": 300, "hidden_size": 16, "intermediate_size": 16}
    text |= {"num_hidden_layers": 1, "num_attention_heads": 2, "projection_dim": 16}
    audio = {"hidden_size": 64, "patch_embeds_hidden_size": 8, "projection_dim": 16}
    audio |= {"depths": [1] * 4, "num_attention_heads": [1] * 4}
    folder = tmp_path_factory.mktemp("clap")
    config = hf.ClapConfig(text_config=text, audio_config=audio, projection_dim=16)
    hf.ClapModel(config).save_pretrained(folder)
    symbols = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *string.ascii_letters]
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    tokenizer = hf.RobertaTokenizer(numbers, [], model_max_length=64)
    hf.ClapProcessor(hf.ClapFeatureExtractor(truncation="rand_trunc"), tokenizer).save_pretrained(
        folder
    )
    return folder


@pytest.fixture(scope="session")
def pipeline(clap):
    """diffusers' AudioLDM2, with the published layout and hop but tiny, random weights."""
    import diffusers
    import transformers as hf

    torch.manual_seed(0)
    processor = hf.ClapProcessor.from_pretrained(clap)
    pieces = ["<pad>", "</s>", "<unk>", "▁", "▁vio", "lin", *string.ascii_letters]
    small = {"norm_num_groups": 4, "layers_per_block": 1}
    t5 = hf.T5Config(vocab_size=300, d_model=24, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    voice = hf.SpeechT5HifiGanConfig(
        model_in_dim=64,
        upsample_initial_channel=16,
        upsample_rates=[10, 4, 4],
        upsample_kernel_sizes=[20, 8, 8],
        resblock_kernel_sizes=[3],
        resblock_dilation_sizes=[[1]],
        normalize_before=False,
        initializer_range=0.2,
    )
    pipeline = diffusers.AudioLDM2Pipeline(
        vae=diffusers.AutoencoderKL(
            1, 1, ["DownEncoderBlock2D"] * 3, ["UpDecoderBlock2D"] * 3, [4] * 3, **small
        ),
        text_encoder=hf.ClapModel.from_pretrained(clap),
        text_encoder_2=hf.T5EncoderModel(t5),
        projection_model=diffusers.AudioLDM2ProjectionModel(16, 24, 20),
        language_model=hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=20, n_layer=1, n_head=2)),
        tokenizer=processor.tokenizer,
        tokenizer_2=hf.T5Tokenizer(
            [(each, -1.0) for each in pieces], extra_ids=0, model_max_length=128
        ),
        feature_extractor=processor.feature_extractor,
        unet=diffusers.AudioLDM2UNet2DConditionModel(
            down_block_types=("DownBlock2D", *["CrossAttnDownBlock2D"] * 2),
            up_block_types=(*["CrossAttnUpBlock2D"] * 2, "UpBlock2D"),
            block_out_channels=(8, 8, 8),
            cross_attention_dim=[[None, 20, 24]] * 3,
            attention_head_dim=1,
            **small,
        ),
        scheduler=diffusers.DDIMScheduler(
            beta_start=0.0015, beta_end=0.0195, beta_schedule="scaled_linear", clip_sample=False
        ),
        vocoder=hf.SpeechT5HifiGan(voice),
    )
    for part in pipeline.components.values():
        if isinstance(part, torch.nn.Module):
            part.eval()
    return pipeline


@pytest.fixture(scope="session")
def audioldm2(pipeline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audioldm2")
    pipeline.save_pretrained(folder)
    return folder


@pytest.fixture
def demucs(monkeypatch):
    """Demucs' own class at a tiny size, in place of the download."""
    from demucs import hf
    from demucs.apply import BagOfModels
    from demucs.htdemucs import HTDemucs

    torch.manual_seed(0)
    network = HTDemucs(["drums", "bass", "other", "vocals"], channels=8, t_layers=0, segment=2)
    monkeypatch.setattr(hf, "get_hf_model", lambda name: BagOfModels([network]))
    return network


@pytest.fixture
def app():
    return cli.app
