"""The baseline that trains Whisper itself to give the right language token."""

import math
import time

import numpy as np
import torch
from torch import Tensor, nn

from cld.encoders import SAMPLES_A_FRAME, Whisper
from cld.languages import whisper_code
from cld.reproduce.pool import Pool, Rows, Split, checkpoint_of
from cld.reproduce.profiles import FineTuning
from cld.speech import RATE, read_speech
from icml26.harness import Context, Outcome
from icml26.launching import accelerator_on
from icml26.settings import Settings

BATCH = 4


class FineTuningTrial(Settings):
    encoder: str
    split: Split
    recipe: FineTuning


class LanguageWhisper(nn.Module):
    """Whisper with a shorter window, scoring only the given languages."""

    def __init__(self, whisper: Whisper, languages: list[str], seconds: float) -> None:
        super().__init__()
        self.whisper, self.model = whisper, whisper.model.requires_grad_(True)
        self.model.proj_out.requires_grad_(False)  # few of its rows would get a gradient
        encoder = self.model.model.encoder
        positions = encoder.embed_positions.weight[: int(seconds * RATE) // SAMPLES_A_FRAME]
        encoder.embed_positions = nn.Embedding.from_pretrained(positions.detach())
        encoder.config.max_source_positions = len(positions)
        self.mel_frames = 2 * len(positions)
        known = list(whisper.language_tokens)
        self.columns = [known.index(str(whisper_code(label, known))) for label in languages]

    def forward(self, spectrograms: Tensor) -> Tensor:
        """(batch, mels, mel_frames) → (batch, languages)."""
        states = self.model.model.encoder(spectrograms).last_hidden_state
        return self.whisper.language_logits(states)[:, self.columns]


def train(
    model: LanguageWhisper, spectrograms: Tensor, codes: Tensor, learning_rate: float, epochs: int
) -> None:
    """AdamW on the cross-entropy, with a rate that falls linearly to zero."""
    accelerator = accelerator_on(model.whisper.device)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, learning_rate, fused=True)
    steps = epochs * math.ceil(len(codes) / BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    prepared, optimiser = accelerator.prepare(model.train(), optimiser)
    for _ in range(epochs):
        for rows in torch.randperm(len(codes)).split(BATCH):
            logits = prepared(spectrograms[rows])
            accelerator.backward(nn.functional.cross_entropy(logits, codes[rows].to(logits.device)))
            accelerator.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    model.eval()


def fine_tune(trial: FineTuningTrial, context: Context) -> Outcome:
    (folder,) = context.data.values()
    pool, recipe = Pool.of(context.needs[0], folder), trial.recipe
    languages, codes = np.unique(pool.column("language"), return_inverse=True)
    training, validation, test = pool.split(trial.split, context.seed)
    checkpoint = checkpoint_of(trial.encoder, context)

    def hear(model: LanguageWhisper, rows: Rows) -> Tensor:
        whole = (model.whisper.spectrogram(read_speech(pool.clips[row].path)[0]) for row in rows)
        return torch.stack([frames[:, : model.mel_frames].clone() for frames in whole])

    @torch.no_grad()
    def predict(model: LanguageWhisper, rows: Rows) -> Rows:
        logits = [model(batch) for batch in hear(model, rows).split(BATCH)]
        return torch.cat(logits).argmax(dim=1).cpu().numpy()

    def attempt(rate: float) -> tuple[LanguageWhisper, dict[str, float]]:
        torch.manual_seed(context.seed)
        whisper = Whisper(checkpoint, context.device)
        model = LanguageWhisper(whisper, languages.tolist(), recipe.seconds)
        start = time.perf_counter()
        train(model, hear(model, training), torch.tensor(codes[training]), rate, recipe.epochs)
        seconds = time.perf_counter() - start
        score = 100 * np.mean(predict(model, validation) == codes[validation])
        return model, {"validation_accuracy": score, "learning_rate": rate, "seconds": seconds}

    attempts = map(attempt, recipe.learning_rates)
    model, metrics = max(attempts, key=lambda pair: pair[1]["validation_accuracy"])
    predicted = predict(model, test)
    metrics["accuracy"] = 100 * np.mean(predicted == codes[test])
    return Outcome(metrics, {"rows": test, "predicted": languages[predicted]})
