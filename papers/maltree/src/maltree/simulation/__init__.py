"""Harmless Linux programs that evolve along a known tree."""
