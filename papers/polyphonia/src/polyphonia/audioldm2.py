"""AudioLDM2, the paper's backbone, through the parts of diffusers' pipeline."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from icml26 import UserError
from icml26.hub import HubModel
from polyphonia.backbone import Backbone, Conditions, Layer, phrase_span
from polyphonia.names import Method
from polyphonia.options import Editing
from polyphonia.spectra import Mel

SECONDS, FFT, LOA_TOKENS = 10.24, 1024, 8
BASELINE_STARTS = {Method.sdedit: 0.5, Method.ddim: 0.8, Method.ddpm: 0.8, Method.remix: 0.8}


class AudioLDM2(Backbone):
    batch = 1

    def __init__(self, pipeline: Any, name: str = "AudioLDM2", seconds: float = SECONDS) -> None:
        if pipeline.text_encoder_2.config.model_type != "t5":
            raise UserError(f"{name}: a speech model; the editor needs T5's text attention")
        if (kind := pipeline.scheduler.config.prediction_type) != "epsilon":
            raise UserError(f"{name}: predicts {kind}, and not the noise")
        self.pipeline, self.name, self.device = pipeline, name, str(pipeline.device)
        voice, self._scale = pipeline.vocoder.config, pipeline.vae_scale_factor
        hop = math.prod(voice.upsample_rates)
        self.mel = Mel(rate=voice.sampling_rate, fft=FFT, hop=hop, bands=voice.model_in_dim)
        self.frames = self._scale * round(seconds * self.mel.rate / hop / self._scale)
        self.alphas = pipeline.scheduler.alphas_cumprod
        self._encoded = lru_cache(64)(self._encode_prompt)

    @classmethod
    def load(cls, reference: str, device: str = "cpu") -> Self:
        from diffusers.pipelines.audioldm2.pipeline_audioldm2 import AudioLDM2Pipeline
        from diffusers.utils import logging

        logging.disable_progress_bar()
        logging.set_verbosity_error()
        return cls(HubModel.parse(reference).load_weights(AudioLDM2Pipeline).to(device), reference)

    def defaults(self, method: Method) -> Editing:
        if method == Method.polyphonia:
            return Editing()
        return Editing(method=method, start=BASELINE_STARTS[method], source_guidance=1)

    def level(self, sound: Tensor) -> Tensor:
        """It learnt from sound that peaks at 0.5."""
        return 2 * sound.abs().amax(-1, keepdim=True).clamp(min=1e-4)

    def log_mel(self, sound: Tensor) -> Tensor:
        return self.mel.spectrogram(sound).clamp(min=1e-5).log()

    def encode(self, log_mel: Tensor) -> Tensor:
        vae = self.pipeline.vae
        return vae.encode(log_mel[:, None]).latent_dist.mode() * vae.config.scaling_factor

    def decode(self, latents: Tensor) -> Tensor:
        vae = self.pipeline.vae
        return vae.decode(latents / vae.config.scaling_factor).sample[:, 0]

    def vocode(self, log_mel: Tensor) -> Tensor:
        return self.pipeline.vocoder(log_mel)[:, : self.samples]

    def condition(self, prompts: Sequence[str], phrases: Sequence[str]) -> Conditions:
        pairs = zip(prompts, phrases, strict=True)
        texts, marks, sounds = zip(*(self._encoded(*pair) for pair in pairs), strict=True)
        real = [torch.ones_like(each) for each in marks]
        text, mask, phrase = (pad_sequence(list(each), True) for each in (texts, real, marks))
        return Conditions(text, mask, phrase, torch.stack(sounds))

    @torch.no_grad()
    def _encode_prompt(self, prompt: str, phrase: str) -> tuple[Tensor, Tensor, Tensor]:
        """T5's states, the phrase's tokens, and the language of audio.

        GPT-2 is stepped here, since the pipeline's own loop calls private methods of transformers
        that the published checkpoint's class no longer has.
        """
        parts, span = self.pipeline, phrase_span(prompt, phrase)
        brief = parts.tokenizer(prompt, truncation=True, return_tensors="pt").to(self.device)
        summary = parts.text_encoder.get_text_features(brief.input_ids, brief.attention_mask)
        full = parts.tokenizer_2(prompt, return_offsets_mapping=True)
        if len(full.input_ids) > (most := parts.tokenizer_2.model_max_length):
            raise UserError(f"{prompt[:30]}…: a prompt is limited to {most} tokens")
        marks = [first < span.stop and last > span.start for first, last in full.offset_mapping]
        text = parts.text_encoder_2(torch.tensor([full.input_ids], device=self.device))[0]
        sequence = parts.projection_model(summary.pooler_output[:, None], text).hidden_states
        for _ in range(LOA_TOKENS):
            states = parts.language_model.base_model(inputs_embeds=sequence, use_cache=False)
            sequence = torch.cat([sequence, states.last_hidden_state[:, -1:]], 1)
        return text[0], torch.tensor(marks, device=self.device), sequence[0, -LOA_TOKENS:]

    def noise(self, latents: Tensor, time: int, conditions: Conditions) -> Tensor:
        return self.pipeline.unet(
            latents,
            time,
            encoder_hidden_states=conditions.language_of_audio,
            encoder_hidden_states_1=conditions.text,
            encoder_attention_mask_1=conditions.real,
        ).sample

    def layers(self) -> Iterator[Layer]:
        """A block cycles through its conditions. Places 0 and 1 read the language of audio."""
        unet = self.pipeline.unet
        for block in (*unet.down_blocks, unet.mid_block, *unet.up_blocks):
            down = any(block is each for each in unet.down_blocks)
            for index, transformer in enumerate(getattr(block, "attentions", ())):
                reads_text = index % len(block.cross_attention_dim) > 1
                for inner in transformer.transformer_blocks:
                    for attention in (inner.attn1, inner.attn2):
                        if not attention.is_cross_attention:
                            yield Layer(attention, "self", down)
                        else:
                            kind: Any = "text" if reads_text else "language of audio"
                            yield Layer(attention, kind, down)

    def grid(self, queries: int) -> tuple[int, int]:
        rows, columns = self.frames // self._scale, self.mel.bands // self._scale
        while rows * columns > queries:
            rows, columns = -(-rows // 2), -(-columns // 2)
        return rows, columns
