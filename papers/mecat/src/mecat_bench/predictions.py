"""What one system said about each clip or question."""

from dataclasses import dataclass, field
from pathlib import Path

from mecat_bench.columns import TEXTS
from mecat_bench.records import files_in, read_records
from mecat_bench.tasks import ASPECTS, TEXT


@dataclass(frozen=True)
class Predictions:
    name: str
    texts: dict[str, dict[str, str]]
    """By key, then by aspect. A text under TEXT stands for every aspect."""
    duplicates: list[str] = field(default_factory=list)
    """The keys that came more than once with the same text."""

    def get(self, key: str, aspect: str) -> str | None:
        said = self.texts.get(key, {})
        return said.get(aspect) or said.get(TEXT) or None


def read_predictions(path: Path) -> Predictions:
    """Read a file, or a folder in which `long.csv`, `short.csv`… each hold one aspect."""
    predictions = Predictions(str(path), {})
    duplicates = {}
    for file in files_in(path):
        stem = file.name.partition(".")[0].lower()
        named = stem if path.is_dir() and stem in ASPECTS else TEXT
        for record in read_records(file, "prediction"):
            said = predictions.texts.setdefault(record.key, {})
            for column in TEXTS:
                if not (text := record.one(column)):
                    continue
                aspect = named if column == TEXT else column
                if aspect in said:
                    duplicates[record.key] = True
                if said.setdefault(aspect, text) != text:
                    raise record.error(f"the duplicate key {record.key} has a different prediction")
    predictions.duplicates.extend(duplicates)
    return predictions
