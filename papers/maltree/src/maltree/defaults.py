"""Names that the command's help needs, kept apart from the slow imports."""

VIEWS = ("structural", "behavioural", "image")
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_MODEL = "microsoft/resnet-50"

REVISIONS = {
    TEXT_MODEL: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    IMAGE_MODEL: "34c2154c194f829b11125337b98c8f5f9965ff19",
}
"""Pinned, so that features made months apart can go into one tree."""
