"""The structural, behavioural and image views of a sample, and their fusion."""
